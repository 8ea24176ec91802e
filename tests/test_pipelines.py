import pytest
import yaml

from shaped_tf import train
from shaped_tf.training.cluster.tf_config import Cluster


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
