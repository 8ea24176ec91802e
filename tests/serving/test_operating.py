"""The embedded server as an operator meets it: slow clients, versions, metrics and the token."""

import contextlib
import json
import signal
import socket

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.requests import Request

from shaped_tf import ShapedError
from shaped_tf.client import Client, ServerError
from shaped_tf.serving import access, model_config
from shaped_tf.serving.config import TOKEN_VARIABLE, ServeOptions
from shaped_tf.serving.origins import Origins
from shaped_tf.serving.protocol import RequestError

TOKEN = "s3cret"
PROXY = "desk.example"
MEGABYTE = 2**20
PLATFORM = 'model_platform: "tensorflow"'


def publish(folder, version, content=""):
    (folder / str(version)).mkdir(parents=True)
    (folder / f"{version}/saved_model.pb").write_text(content)


def configure(folder, **models):
    entries = [
        f'config {{ name: "{name}" base_path: "/models/{name}" {PLATFORM} {more} }}'
        for name, more in models.items()
    ]
    (folder / "staged").write_text(f"model_config_list {{ {' '.join(entries)} }}")
    (folder / "staged").rename(folder / "models.config")


class Server:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.port = int(process.says(r"Listening on http://\S+:(\d+)/")[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def get(self, path, token=TOKEN):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.get(self.url + path, headers=headers, trust_env=False)

    def ask(self, model="steady", text="A lead.", **which):
        client = Client(self.url, model, **{"token": TOKEN} | which)
        (row,) = client.predict("serving_default", [text])
        return row["headline"].removeprefix(f"{self.folder}/")

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/monitoring/prometheus/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 120)

    def send(self, body, length=None):
        """Opens a connection, and sends a request or the start of one."""
        head = (
            f"POST /v1/models/steady:predict HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n"
            f"Content-Length: {length or len(body)}\r\n\r\n"
        )
        connection = self.connect()
        connection.sendall(head.encode() + body)
        return connection

    def send_row(self, marker, padding=0):
        return self.send(json.dumps({"instances": [str(marker)]}).encode() + b" " * padding)

    @contextlib.contextmanager
    def busy(self, marker):
        """Keeps the one worker running a row, and yields that row's connection."""
        hold = marker.with_suffix(".hold")
        hold.touch()
        with self.send_row(marker) as connection:
            try:
                self.process.until(marker.exists, "the row to start")
                yield connection
            finally:
                hold.unlink()


@pytest.fixture(scope="module")
def start(process, tmp_path_factory):
    @contextlib.contextmanager
    def start(token=TOKEN, **flags):
        folder = tmp_path_factory.mktemp("models")
        publish(folder / "steady", 1)
        configure(folder, steady="")
        flags |= {"model_config_file": folder / "models.config", "rest_api_port": 0}
        flags |= {"model_config_file_poll_wait_seconds": 0.1, "file_system_poll_wait_seconds": 0.1}
        environment = {TOKEN_VARIABLE: token} if token else {}
        with process("tests.stand_in_server", environment, **flags) as running:
            yield Server(running, folder)

    return start


@pytest.fixture(scope="module")
def server(start):
    with start(read_timeout_seconds=3, max_held_bytes=4 * MEGABYTE, allowed_hosts=PROXY) as server:
        yield server


def status_of(connection):
    with connection:
        return int(connection.recv(4096).split()[1])


def test_a_stalled_client_is_timed_out_at_every_stage(server):
    with server.connect() as silent, server.connect() as head, server.send_row("x") as second:
        head.sendall(b"POST /v1/mod")
        assert second.recv(4096).startswith(b"HTTP/1.1 200")
        second.sendall(b"POST /v1/mod")
        assert status_of(server.send(b"{", length=100)) == 408
        for connection in (silent, head, second):
            assert b"HTTP" not in connection.makefile("rb").read()  # It ends when that is closed.


def test_an_endless_head_is_cut_off(server):
    with server.connect() as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET / HTTP/1.1\r\nX: " + b"x" * (64 * MEGABYTE))


def test_large_bodies_are_bounded_together_and_shut_out_no_small_one(server, tmp_path):
    with server.busy(tmp_path / "first"):
        large = server.send_row("x", padding=4 * MEGABYTE - 100)
        server.process.until(lambda: server.metric("shaped_tf_queued_rows") == 1, "it to queue")
        assert status_of(server.send_row("x", padding=MEGABYTE)) == 503
        small = server.send_row("x", padding=50_000)
        server.process.until(lambda: server.metric("shaped_tf_queued_rows") == 2, "it to queue")
        assert server.metric("shaped_tf_held_bytes") > 3 * MEGABYTE
    assert [status_of(large), status_of(small)] == [200, 200]
    assert server.metric("shaped_tf_held_bytes") == 0


def test_the_rows_of_a_client_that_has_gone_never_run(server, tmp_path):
    with server.busy(tmp_path / "first"):
        with server.send_row(tmp_path / "abandoned"):
            server.process.until(lambda: server.metric("shaped_tf_queued_rows") == 1, "it to queue")
        server.process.until(lambda: server.metric("shaped_tf_queued_rows") == 0, "it to go")
    server.ask(text=str(tmp_path / "next"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "next"]
    assert "Traceback" not in server.process.log


def test_a_canary_its_promotion_and_a_rollback(server):
    def label(stable, canary, versions):
        labels = {"stable": stable, "canary": canary}
        lines = [f'version_labels {{ key: "{k}" value: {v} }}' for k, v in labels.items()]
        policy = f"model_version_policy {{ specific {{ versions: {versions} }} }}"
        configure(server.folder, steady="", news=" ".join([policy, *lines]))

    def wait_for_labels(stable, canary):
        def answers():
            with contextlib.suppress(ServerError):
                return [server.ask("news", label=name) for name in ("stable", "canary")]

        server.process.until(lambda: answers() == [f"news/{stable}", f"news/{canary}"], "labels")

    for version, content in ((1, ""), (2, ""), (3, "broken")):
        publish(server.folder / "news", version, content)
    label(1, 2, [1, 2])
    wait_for_labels(1, 2)
    assert [server.ask("news"), server.ask("news", version=1)] == ["news/2", "news/1"]
    assert (
        server.get("/v1/models/news/labels/stable/metadata").json()["model_spec"]["version"] == "1"
    )
    assert server.get("/v1/models/news/labels/absent/metadata").status_code == 400
    assert server.get("/v1/models/news/labels/stable").text == server.get("/v1/models/news").text

    label(2, 3, [2, 3])
    server.process.says("'canary' cannot move to version 3, which is not in service")
    label(2, 2, [2, 3])
    server.process.says("Version 3 of .* does not load. The last configuration stays")
    wait_for_labels(1, 2)
    (server.folder / "news/3/saved_model.pb").write_text("")
    wait_for_labels(2, 2)
    assert server.get("/v1/models/news/versions/1/metadata").status_code == 404
    label(2, 3, [1, 2, 3])
    wait_for_labels(2, 3)
    label(1, 1, [1])
    wait_for_labels(1, 1)
    assert [server.ask("news"), server.ask()] == ["news/1", "steady/1"]


def test_the_newest_versions_are_served_once_they_are_whole(server):
    def states():
        statuses = server.get("/v1/models/wire").json().get("model_version_status", [])
        return {int(status["version"]): status["state"] for status in statuses}

    for version in (1, 2, 3):
        publish(server.folder / "wire", version)
    (server.folder / "wire/4/variables").mkdir(parents=True)
    configure(server.folder, steady="", wire="model_version_policy { latest { num_versions: 2 } }")
    server.process.until(lambda: states() == {3: "AVAILABLE", 2: "AVAILABLE"}, "two versions")
    (server.folder / "wire/4/saved_model.pb").touch()
    server.process.until(lambda: states() == {4: "AVAILABLE", 3: "AVAILABLE", 2: "END"}, "4")
    configure(server.folder, steady="", wire="model_version_policy { all {} }")
    server.process.until(lambda: states() == dict.fromkeys([1, 2, 3, 4], "AVAILABLE"), "all")


def test_metrics_count_calls_latency_and_confidence_by_style(server):
    def figures():
        return [
            server.metric(":tensorflow:serving:request_count", model_name="steady", status="OK"),
            server.metric(":tensorflow:serving:request_latency_count"),
            server.metric(":tensorflow:serving:request_count", model_name="", status="NOT_FOUND"),
            server.metric("shaped_tf_confidence_bucket", style="wire", version="1", le="0.7"),
            server.metric("shaped_tf_confidence_bucket", style="wire", version="1", le="0.8"),
        ]

    before = figures()
    Client(server.url, "steady", token=TOKEN).predict("serving_default", ["a", "b", "c"])
    with pytest.raises(ServerError):
        server.ask("made-up")
    assert [now - then for now, then in zip(figures(), before, strict=True)] == [1, 1, 1, 0, 3]
    latency = 'request_latency_count{API="predict",entrypoint="REST",model_name="steady"}'
    assert latency in server.get("/monitoring/prometheus/metrics").text


def test_only_the_pages_files_are_open_without_the_token(server):
    for token in (None, "wrong"):
        with pytest.raises(ServerError, match="access token") as caught:
            server.ask(token=token)
        assert caught.value.status == 401
    for path in ("/v1/models/steady", "/page.json", "/monitoring/prometheus/metrics"):
        assert [server.get(path, token).status_code for token in ("wrong", TOKEN)] == [401, 200]
    assert server.get("/", "wrong").status_code == 200
    assert TOKEN not in server.process.log


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "LOCALHOST:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:8501"}, 200),
        ({"Host": PROXY, "Origin": f"https://{PROXY}"}, 200),
        ({"Origin": f"https://{PROXY}"}, 200),
        ({"Origin": "https://unlisted.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.other.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "https://other.example", "Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "localhost:8501", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
    ids=str,
)
def test_other_hosts_and_other_origins_pages_are_refused(server, tmp_path, headers, status):
    response = httpx.post(
        f"{server.url}/v1/models/steady:predict",
        json={"instances": [str(tmp_path / "ran")]},
        headers={"Authorization": f"Bearer {TOKEN}", **headers},
        trust_env=False,
    )
    assert (response.status_code, (tmp_path / "ran").exists()) == (status, status == 200)
    assert ("--allowed_hosts" in response.text) == (status == 403)


@pytest.mark.parametrize(
    ("is_loopback", "listed", "answers"),
    [
        (True, "", False),
        (True, "*", True),
        (True, "a.example, https://Headlines:8443/", True),
        (False, "", True),
        (False, "a.example", False),
    ],
)
def test_the_names_that_a_server_answers_to(is_loopback, listed, answers):
    def is_answered(method, **headers):
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        with contextlib.suppress(RequestError):
            origins.check(Request({"type": "http", "method": method, "headers": encoded}))
            return True
        return False

    origins = Origins(ServeOptions(allowed_hosts=listed), is_loopback)
    assert is_answered("GET", host="headlines:8501") == answers
    assert not is_answered("POST", host="localhost", origin="https://other.example")


def test_an_unknown_route_and_a_wrong_method_are_named(server):
    unknown, wrong = server.get("/v1/model/steady"), server.get("/v1/models/steady:predict")
    assert unknown.status_code == 404
    assert unknown.json()["error"].startswith("There is no route /v1/model/steady. Use POST")
    assert (wrong.status_code, wrong.headers["Allow"]) == (405, "POST")
    assert wrong.json()["error"] == "/v1/models/steady:predict takes POST, not GET."


def test_a_token_file_as_an_editor_saves_it_and_an_empty_one(tmp_path, monkeypatch):
    options = ServeOptions(auth_token_file=str(tmp_path / "token"))
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    assert access.read_token(options) == TOKEN
    (tmp_path / "token").write_text("\n")
    monkeypatch.setenv(TOKEN_VARIABLE, "")
    for given in (options, ServeOptions()):
        with pytest.raises(ShapedError, match="must hold one token"):
            access.read_token(given)


@pytest.mark.system
def test_listening_beyond_loopback_with_no_token_warns(network, process, tmp_path):
    host = network.hosts[0]
    flags = {"model_base_path": tmp_path, "host": host}
    with process("serve", None, network.on(host), **flags) as server:
        assert server.says(f"warning: Anyone who can reach {host}")


@pytest.mark.system
@pytest.mark.parametrize(("seconds", "signals"), [(2, 1), (3600, 2)])
def test_shutdown_answers_what_it_can_and_waits_no_longer(start, tmp_path, seconds, signals):
    def refuses():
        with contextlib.suppress(ConnectionError), server.connect():
            return False
        return True

    with start(None, shutdown_seconds=seconds, read_timeout_seconds=3600) as server:
        assert "Anyone" not in server.process.log
        with server.send(b"{", length=100), server.send(b"{", length=20) as late:
            server.ask()
            server.process.terminate()
            server.process.until(refuses, "the port to close")
            if signals == 2:
                late.sendall(b'"instances": ["a"]}')
                assert status_of(late) == 200
                server.process.terminate()
            assert server.process.wait(60) == -signal.SIGTERM
        assert "Traceback" not in server.process.log


WHOLE = f'name: "a" base_path: "/a" {PLATFORM}'
LABEL = 'version_labels { key: "stable" value: 1 }'


def listing(*models):
    return "model_config_list {" + "".join(f"config {{ {model} }}" for model in models) + "}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no model"),
        ('model_config_list {\n config { nmae: "a" } }', 'line 2: .*no field named "nmae"'),
        ('model_config_list { config { name: "a" } }', "needs a base_path"),
        (listing(WHOLE, WHOLE), "twice"),
        (listing('name: "a" base_path: "/a"'), "needs model_platform"),
        (listing('name: "a" base_path: "/a" model_platform: "x"'), "needs model_platform"),
        (listing(f'name: "a" base_path: "./a" {PLATFORM}'), 'write "/models/a"'),
        (listing(f"{WHOLE} {LABEL}"), "'stable' needs version 1"),
        (
            listing(f"{WHOLE} {LABEL} model_version_policy {{ specific {{ versions: 2 }} }}"),
            "'stable' needs version 1",
        ),
    ],
)
def test_a_bad_configuration_is_explained(tmp_path, text, message):
    (tmp_path / "models.config").write_text(text)
    with pytest.raises(ShapedError, match=f"models.config.*{message}"):
        model_config.read(str(tmp_path / "models.config"))
