"""What the embedded server promises beyond the protocol."""

import concurrent.futures
import gzip
import shutil
import threading

import httpx
import pytest

from shaped_tf.client import Client
from shaped_tf.serving import model_config


@pytest.mark.system
def test_versions_swap_under_load_and_limits_refuse(
    export_dir, tmp_path, wait_for, serving, lead, written
):
    base = shutil.copytree(export_dir, tmp_path / "base")

    def publish(version, broken=False):
        staged = shutil.copytree(export_dir / "1", tmp_path / "staged")
        if broken:
            (staged / "variables/variables.index").write_bytes(b"")
        staged.rename(base / str(version))

    limits = {"max_body_bytes": 5000, "max_request_rows": 3, "file_system_poll_wait_seconds": 0.1}
    with serving(base, **limits) as url, concurrent.futures.ThreadPoolExecutor() as pool:
        assert url.startswith("http://127.0.0.1:")
        client, stop = Client(url, "test"), threading.Event()

        def states():
            return {s["version"]: (s["state"], s["status"]["error_code"]) for s in client.status()}

        def keep_asking(style):
            answers = set()
            while not stop.wait(0.1):
                answers.add(client.generate(lead, style)["headline"])
            return answers

        asking = {style: pool.submit(keep_asking, style) for style in written}
        try:
            publish(2, broken=True)
            wait_for(lambda: states().get("2") == ("END", "UNKNOWN"), "version 2 to fail")
            assert states()["1"] == ("AVAILABLE", "OK")
            shutil.copy(base / "1/variables/variables.index", base / "2/variables")
            wait_for(lambda: states() == {"1": ("END", "OK"), "2": ("AVAILABLE", "OK")}, "the swap")
            assert Client(url, "test", version=2).styles() == sorted(written)
        finally:
            stop.set()
        assert {s: f.result() for s, f in asking.items()} == {s: {h} for s, h in written.items()}

        def post(**request):
            response = httpx.post(f"{url}/v1/models/test:predict", trust_env=False, **request)
            return response.status_code, response.json().get("error", "")

        too_large = (413, "The body is over the limit of 5000 bytes.")
        zipped = {"Content-Encoding": "gzip"}
        assert post(content=b" " * 5001) == post(content=iter([b" " * 3000] * 2)) == too_large
        assert post(content=gzip.compress(b" " * 10**6), headers=zipped) == too_large
        assert post(content=gzip.compress(b'{"instances": ["\\ud800"]}'), headers=zipped) == (
            200,
            "",
        )
        assert post(json={"instances": [""] * 4}) == (
            400,
            "The request has 4 rows, and the limit is 3.",
        )
        assert post(content=b"[" * 5000)[0] == post(content=b"\xff")[0] == 400


@pytest.mark.parametrize("name", ["models", "batching", "monitoring"])
def test_the_compose_file_names_the_configs(name, pytestconfig):
    folder = pytestconfig.rootpath / "saved_models"
    assert (folder / f"{name}.config").exists()
    assert f"=/models/{name}.config" in (folder / "compose.yaml").read_text()


@pytest.mark.system
def test_the_clones_own_config_serves_every_model_that_it_lists(process, root):
    path = root / "saved_models/models.config"
    lead = "The Acme Forms plugin for WordPress is vulnerable to SQL Injection up to 2.4.1."
    with process("serve", model_config_file=path, rest_api_port=0) as server:
        url = server.says(r"Listening on (http://\S+)/")[1]
        for name in model_config.read(str(path)):
            client = Client(url, name)
            assert "Acme Forms" in client.generate(lead, "nuclei")["headline"]
            assert "Acme Forms" in client.generate(lead + "\u0316\u0301" * 30_000)["headline"]
        metrics = httpx.get(f"{url}/monitoring/prometheus/metrics", trust_env=False).text
    assert 'confidence_count{model_name="advisories",style="nuclei",version="3"} 1.0' in metrics
