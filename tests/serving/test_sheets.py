"""The server's side of a spreadsheet that is dropped on the page. The model is a stand-in."""

import asyncio
import base64
import gzip
import io
import tempfile
import threading
import types
import zipfile

import httpx
import pytest

from shaped_tf.common import runtime
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference.result import Alternative, Result
from shaped_tf.serving import sheets
from shaped_tf.serving.app import make_app
from shaped_tf.serving.config import TOKEN_VARIABLE, ServeOptions
from shaped_tf.serving.protocol import Input

CSV = b"text\nThe bridge will reopen.\n"


class Model:
    """Stands in for a catalogue, its servable and its model. Its first batch waits for `go_on`."""

    def __init__(self):
        self.card = types.SimpleNamespace(decoding=DecodeOptions(), style_column="")
        self.managers, self.version = {"test": None}, 1
        self.inputs = {"serving_default": {"text": Input("string")}}
        self.batches, self.go_on = [], threading.Event()
        self.go_on.set()

    def find(self, *_):
        return self

    def headliner(self):
        return self

    def generate(self, texts, _, **__):
        self.batches.append("sheet")
        assert self.go_on.wait(60)
        return [
            Result(text.upper(), 0.0, 0.0, {}, "", False, [Alternative(text.upper(), 0.0, 0.0)])
            for text in texts
        ]

    def run(self, _, arrays):
        self.batches.append("other")
        return arrays


def client(model, **options):
    transport = httpx.ASGITransport(make_app(model, ServeOptions(**options)))
    return httpx.AsyncClient(transport=transport, base_url="http://localhost")


def post(action, body, headers=None, **options):
    async def call():
        async with client(Model(), **options) as http:
            return await http.post(f"/page/models/test:{action}", json=body, headers=headers)

    return asyncio.run(call())


def upload(content=CSV, name="desk.csv", **more):
    return {"name": name, "content": base64.b64encode(content).decode(), **more}


def zipped(size):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * size)
    return content.getvalue()


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Whatever happens, no file is left."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield
    assert not list(tmp_path.iterdir())


def test_a_name_is_only_shown_and_the_file_comes_back_titled():
    sheet = upload(b"text\n=shout\n#N/A\n", "../[a],b.CSV")
    rows = post("rows", sheet).json()["rows"]
    assert [row["where"] for row in rows] == ["../[a],b.CSV, line 2", "../[a],b.CSV, line 3"]
    results = [each["stored"] for each in post("headlines", {"rows": rows}).json()["results"]]
    titled = post("file", sheet | {"results": results}).content.decode("utf-8-sig").splitlines()
    assert titled[1].startswith('"\'=shout","\'=SHOUT"')
    assert "../[a],b.CSV, line 3: spreadsheet error" in titled[2]


@pytest.mark.parametrize(
    ("action", "body", "cause"),
    [
        ("rows", upload(name="desk.pdf"), "desk.pdf: save it as one of .xlsx"),
        ("rows", upload(b""), "desk.csv has no text"),
        ("rows", upload(b"a,b\n1,2\n"), "desk.csv, line 2: no source column"),
        ("rows", upload(b"PK\x03\x04", "desk.xlsx"), "Cannot read desk.xlsx as a workbook"),
        ("rows", upload(b"x" * 2001), "desk.csv is over 2,000 bytes"),
        ("rows", upload(b"text\n" + b"a\n" * 11), "desk.csv has over 10 rows"),
        ("rows", upload(zipped(5001), "desk.xlsx"), "desk.xlsx unpacks to over 5,000 bytes"),
        ("rows", upload(gzip.compress(b"text,b\na," + b"b" * 5001)), "desk.csv unpacks to over"),
        ("rows", upload(fields={"entity_tags": "x"}), "not 'entity_tags'"),
        ("rows", upload(controls={"max_chars": -1}), "max_chars must be at least 0"),
        ("rows", {"name": "desk.csv", "content": "é"}, "base64"),
        ("headlines", {"rows": [{"text": 1}]}, "'text' must be a string"),
        ("headlines", {"rows": [{}] * 257}, "from 1 to 256 rows"),
        ("headlines", {"rows": [{}], "controls": {"verifier": "x"}}, "not 'verifier'"),
        ("file", upload(results=[]), "desk.csv has 1 rows, not 0"),
        ("file", upload(results=["{}"]), "not this server's"),
        ("file", upload(corrections=[{"row": 3}]), "A correction's 'row'"),
    ],
)
def test_what_cannot_be_titled_is_refused_with_its_cause(action, body, cause, monkeypatch):
    monkeypatch.setattr(sheets, "MOST_ROWS", 10)
    monkeypatch.setattr(sheets, "MOST_UNPACKED", 5000)
    response = post(action, body, max_body_bytes=2000)
    assert response.status_code in (400, 413)
    assert cause in response.json()["error"]


@pytest.mark.parametrize("action", ["rows", "headlines", "file"])
def test_the_servers_guards_hold(action, monkeypatch):
    assert post(action, upload(), {"Origin": "http://other.example"}).status_code == 403
    assert post(action, upload(), {"Host": "other.example"}).status_code == 403
    large = upload(b"x" * 3000)
    assert post(action, large, max_body_bytes=3000, max_held_bytes=3500).status_code == 413
    monkeypatch.setenv(TOKEN_VARIABLE, "s3cret")
    assert post(action, upload()).status_code == 401


def test_another_caller_does_not_wait_for_all_of_a_sheets_rows(monkeypatch):
    monkeypatch.setattr(runtime, "concurrent_batches", lambda: 1)
    model = Model()
    model.go_on.clear()

    async def both():
        async with client(model) as http, asyncio.timeout(60), asyncio.TaskGroup() as tasks:
            rows = {"rows": [{"text": "a"}] * 100}
            tasks.create_task(http.post("/page/models/test:headlines", json=rows))
            while not model.batches:
                await asyncio.sleep(0.01)
            tasks.create_task(http.post("/v1/models/test:predict", json={"instances": ["b"]}))
            while "queued_rows 97" not in (await http.get("/monitoring/prometheus/metrics")).text:
                await asyncio.sleep(0.01)
            model.go_on.set()

    asyncio.run(both())
    assert model.batches[:3] == ["sheet", "other", "sheet"]
