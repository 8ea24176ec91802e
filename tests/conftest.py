import shutil

import hypothesis
import pytest

from shaped_tf import api, synthetic
from shaped_tf.common import runtime
from tests.helpers import Process, made_once

runtime.configure()
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A folder with train.jsonl and test.jsonl, both synthetic."""

    def make(folder):
        synthetic.write(folder / "train.jsonl", 2000, seed=0)
        synthetic.write(folder / "test.jsonl", 120, seed=1)

    return made_once(tmp_path_factory, "corpus", make)


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory, corpus):
    def make(folder):
        api.prepare(corpus / "train.jsonl", folder, vocab_size=500, pairs_per_shard=700)

    return made_once(tmp_path_factory, "data", make)


@pytest.fixture(scope="session")
def model_dir(tmp_path_factory, data_dir):
    def make(folder):
        # In a fresh process, so that the weights do not depend on which tests ran before.
        flags = {"preset": "tiny", "max_steps": 400, "valid_steps": 200}
        with Process("train", data_dir=data_dir, model_dir=folder, **flags) as run:
            run.summary()

    return made_once(tmp_path_factory, "model", make)


@pytest.fixture(scope="session")
def headliner(model_dir):
    return api.load(model_dir)


@pytest.fixture(scope="session")
def export_dir(tmp_path_factory, model_dir):
    """A base path with version 1, moved away from a model directory that is then deleted."""

    def make(folder):
        scratch = tmp_path_factory.mktemp("scratch")
        api.export(shutil.copytree(model_dir, scratch / "model"), scratch / "base")
        shutil.move(scratch / "base", folder)
        shutil.rmtree(scratch)

    return made_once(tmp_path_factory, "export", make)


@pytest.fixture(scope="session")
def records():
    return list(synthetic.records(120, seed=1))
