import os
import re
import subprocess

import pytest
import yaml
from kubeflow.training import models

from shaped_tf import train
from shaped_tf.training.cluster.tf_config import Cluster
from shaped_tf.training.cluster.watchdog import Watchdog


@pytest.mark.parametrize(("strategy", "workers"), [("multi_worker", 4), ("parameter_server", 40)])
def test_manifests_give_every_task_a_command_that_fits_the_cluster(
    strategy, workers, monkeypatch, root
):
    job, _ = yaml.safe_load_all((root / f"pipelines/kubeflow/{strategy}.yaml").read_text())
    specs = job["spec"]["tfReplicaSpecs"]
    cluster = Cluster({kind.lower(): ["host:1"] * spec["replicas"] for kind, spec in specs.items()})
    assert len(cluster.jobs["worker"]) == workers

    def run_task(data_dir, model_dir, model_options, options, started):
        assert cluster.choose_strategy(options.strategy) == strategy
        return {"stopped_by": "max_steps"}

    monkeypatch.chdir(root)
    monkeypatch.setattr("shaped_tf.training.cluster.roles.run_task", run_task)
    for spec in specs.values():
        module, *flags = spec["template"]["spec"]["containers"][0]["args"]
        assert (module, train.main(flags)) == (train.__name__, 0)


def check_schema(value, kind):
    """Walks a value beside the operator's own models, which are generated from its schema."""
    if container := re.fullmatch(r"list\[(.+)\]|dict\(str, (.+)\)", kind):
        assert isinstance(value, list if container[1] else dict), value
        for inner in value if container[1] else value.values():
            check_schema(inner, container[1] or container[2])
    elif model := getattr(models, kind, None):
        kinds = {key: model.openapi_types[name] for name, key in model.attribute_map.items()}
        assert value.keys() <= kinds.keys(), kind
        for key, inner in value.items():
            check_schema(inner, kinds[key])
        model(**{name: value.get(key) for name, key in model.attribute_map.items()})  # Required.
    else:
        assert type(value).__name__ == kind, value


@pytest.mark.parametrize("strategy", ["multi_worker", "parameter_server"])
def test_manifests_fit_the_operators_schema_and_a_kubeflow_namespace(strategy, root):
    job, policy = yaml.safe_load_all((root / f"pipelines/kubeflow/{strategy}.yaml").read_text())
    check_schema(job, "KubeflowOrgV1TFJob")
    check_schema(policy, "V1NetworkPolicy")
    user = int(re.findall(r"^USER (\d+)", (root / "pipelines/Dockerfile").read_text(), re.M)[0])
    for spec in job["spec"]["tfReplicaSpecs"].values():
        assert spec["restartPolicy"] == "ExitCode"
        assert spec["template"]["metadata"]["annotations"] == {"sidecar.istio.io/inject": "false"}
        assert spec["template"]["spec"]["securityContext"]["fsGroup"] == user
    for wrong in ({"backofLimit": 3}, {"backoffLimit": "3"}):
        with pytest.raises(AssertionError):
            check_schema({**job, "spec": {**job["spec"], "runPolicy": wrong}}, "KubeflowOrgV1TFJob")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
@pytest.mark.parametrize("strategy", ["multi_worker", "parameter_server"])
def test_tasks_get_their_model_directory_on_a_volume_that_root_owns(strategy, root, tmp_path):
    text = (root / f"pipelines/kubeflow/{strategy}.yaml").read_text()
    job, _ = yaml.safe_load_all(text.replace("/shared", str(tmp_path)))
    for spec in job["spec"]["tfReplicaSpecs"].values():
        pod = spec["template"]["spec"]
        (first,), (task,) = pod["initContainers"], pod["containers"]
        assert first["securityContext"]["runAsUser"] == 0
        assert first["volumeMounts"] == task["volumeMounts"]
        subprocess.run(first["command"], check=True)
        flags = dict(flag.split("=") for flag in task["args"][1:])
        assert os.stat(flags["--model_dir"]).st_uid == pod["securityContext"]["runAsUser"]


def test_a_bad_flag_is_permanent_and_a_lost_peer_is_retried(monkeypatch, run):
    def lose_a_peer(*_):
        raise Watchdog({}, {}, 1, 1).explain("Socket closed.")

    monkeypatch.setattr("shaped_tf.training.cluster.roles.run_task", lose_a_peer)
    assert run("train", data_dir="data", model_dir="model", batch_size=0)[0] == 1
    assert run("train", data_dir="data", model_dir="model")[0] >= 128
