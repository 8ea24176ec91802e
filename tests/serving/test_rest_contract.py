"""TF Serving's REST protocol, against the embedded server and the real one if it is on PATH."""

import base64
import re
import shutil
import subprocess

import httpx
import pytest

from shaped_tf.client import Client, ServerError
from shaped_tf.training.cluster.launcher import loopback_cluster


@pytest.fixture(scope="module", params=["embedded", "tensorflow_model_server"])
def url(request, export_dir, tmp_path_factory, root, wait_for, serving):
    if request.param == "embedded":
        with serving(export_dir) as address:
            yield address
        return
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not on PATH")
    (address,) = loopback_cluster({"rest": 1})["rest"]
    flags = {
        "model_name": "test",
        "model_base_path": export_dir,
        "rest_api_port": address.partition(":")[2],
        "port": 0,
        "grpc_socket_path": tmp_path_factory.mktemp("grpc") / "socket",
        "enable_batching": "true",
        "batching_parameters_file": root / "saved_models/batching.config",
    }

    def ready():
        try:
            return Client(f"http://{address}", "test").status()[0]["state"] == "AVAILABLE"
        except ServerError:
            return False

    with subprocess.Popen([request.param, *(f"--{k}={v}" for k, v in flags.items())]) as server:
        try:
            wait_for(ready, request.param)
            yield f"http://{address}"
        finally:
            server.kill()


def post(url, body, model="test"):
    return httpx.post(f"{url}/v1/models/{model}:predict", json=body, timeout=120, trust_env=False)


def get(url, path):
    return httpx.get(f"{url}/v1/models/{path}", trust_env=False)


def test_row_and_columnar_bodies_agree(url, lead):
    b64 = {"b64": base64.b64encode(lead.encode()).decode()}
    (row,) = post(url, {"instances": [lead]}).json()["predictions"]
    assert row.keys() >= {"headline", "score", "style_probs"}
    for body in (
        {"instances": [{"text": lead}]},
        {"instances": [b64]},
        {"instances": [{"text": b64}]},
    ):
        assert post(url, body).json() == {"predictions": [row]}
    for body in (
        {"inputs": [lead]},
        {"inputs": {"text": [b64]}, "signature_name": "serving_default"},
    ):
        assert post(url, body).json() == {"outputs": {key: [value] for key, value in row.items()}}
    assert post(url, {"instances": [lead]}, "test/versions/1").json() == {"predictions": [row]}


def test_named_signature_with_several_inputs(url, lead, written):
    inputs = {"text": [lead, "", lead], "style": ["wire", "wire", "tabloid"]}
    outputs = post(url, {"signature_name": "styled", "inputs": inputs}).json()["outputs"]
    assert outputs["headline"] == [written["wire"], "", written["tabloid"]]


@pytest.mark.parametrize(
    "body",
    [
        {},
        [],
        {"instances": []},
        {"instances": ["A lead."], "inputs": ["A lead."]},
        {"instances": [7]},
        {"instances": [{"b64": "!"}]},
        {"instances": [{"text": "A lead.", "style": "wire"}]},
        {"instances": ["A lead."], "signature_name": "absent"},
        {"instances": ["A lead."], "signature_name": "styled"},
        {"instances": [{"text": "A lead."}], "signature_name": "styled"},
        {"inputs": {"text": ["A lead."]}, "signature_name": "styled"},
        {"inputs": {"text": ["A lead."], "style": ["", ""]}, "signature_name": "styled"},
        {"inputs": {"text": ["A lead."], "style_weights": [[1, 2]]}, "signature_name": "blend"},
    ],
    ids=str,
)
def test_a_bad_request_is_a_400(url, body):
    response = post(url, body)
    assert (response.status_code, list(response.json())) == (400, ["error"])


@pytest.mark.parametrize("model", ["absent", "test/versions/9"])
def test_an_unknown_model_or_version_is_a_404(url, model, lead):
    for response in (
        post(url, {"instances": [lead]}, model),
        get(url, model),
        get(url, f"{model}/metadata"),
    ):
        assert (response.status_code, list(response.json())) == (404, ["error"])


@pytest.mark.parametrize("model", ["test", "test/versions/1"])
def test_status_and_metadata(url, model):
    status = {"error_code": "OK", "error_message": ""}
    expected = [{"version": "1", "state": "AVAILABLE", "status": status}]
    assert get(url, model).json() == {"model_version_status": expected}
    metadata = get(url, f"{model}/metadata").json()
    assert metadata["model_spec"] == {"name": "test", "signature_name": "", "version": "1"}
    weights = metadata["metadata"]["signature_def"]["signature_def"]["blend"]["inputs"][
        "style_weights"
    ]
    assert weights["dtype"] == "DT_FLOAT"
    assert [dim["size"] for dim in weights["tensor_shape"]["dim"]] == ["-1", "3"]


def test_the_client(url, lead, written):
    client = Client(url, "test")
    assert client.styles() == sorted(written)
    assert {row["headline"] for row in client.generate([lead] * 40, "wire")} == {written["wire"]}
    assert len(client.generate(lead, "wire", max_chars=20)["headline"]) <= 20
    assert client.blend(lead, {"tabloid": 1})["headline"] == written["tabloid"]
    assert client.alternatives(lead, "wire")["headlines"][0] == written["wire"]
    suggested = client.suggest(lead, "wire", suggestions=5, max_chars=12)
    assert all(suggested["found"])
    spelled = ["".join(tokens).strip().lower() for tokens in suggested["headline_tokens"]]
    assert spelled == [headline.lower() for headline in suggested["headlines"]]
    assert client.score(lead, written["wire"], "wire") > client.score(
        lead, written["wire"], "tabloid"
    )
    with pytest.raises(ServerError) as caught:
        Client(url, "test", version=9).generate(lead)
    assert caught.value.status == 404


def test_the_curl_examples_in_the_docs_work(url, root):
    examples = re.findall(
        r"```sh\n(curl .*?)```", (root / "docs/serving.md").read_text(), re.DOTALL
    )
    assert len(examples) >= 3
    for example in examples:
        command = example.replace("http://127.0.0.1:8501/v1/models/demo", f"{url}/v1/models/test")
        assert url in command
        command = command.replace("curl ", "curl --noproxy '*' --fail ")
        done = subprocess.run(["sh", "-ec", command], capture_output=True, text=True, check=True)
        assert re.match(r'{\s*"(predictions|outputs|model_version_status)"', done.stdout)
