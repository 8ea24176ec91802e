"""With HF_HUB_OFFLINE=1, a checkpoint is read from the hub's cache in whichever form it has."""

import json

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save_file

from shaped_tf.common.errors import ShapedError
from shaped_tf.pretrained import subwords, tensors
from shaped_tf.pretrained.checkpoint import Checkpoint

NAME = "some/t5"
SIZES = {"num_layers": 1, "num_heads": 1, "d_model": 2, "d_ff": 2, "d_kv": 2}


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    """The folder of a cached model that has only its configuration."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository, commit = tmp_path / "models--some--t5", "a" * 40
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(commit)
    (folder := repository / "snapshots" / commit).mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps({"model_type": "t5", **SIZES}))
    return folder


def test_shards_are_read(snapshot):
    shards = {"first": "1.safetensors", "second": "2.safetensors"}
    for value, (weight, file) in enumerate(shards.items()):
        save_file({weight: np.full(2, value, np.float32)}, snapshot / file)
    (snapshot / tensors.INDEX).write_text(json.dumps({"weight_map": shards}))
    read = Checkpoint(NAME).reader()
    assert [read(weight).tolist() for weight in shards] == [[0, 0], [1, 1]]

    (snapshot / "2.safetensors").unlink()
    with pytest.raises(ShapedError, match=r"its 2\.safetensors could not be downloaded"):
        Checkpoint(NAME).reader()


def test_tokenizer_json_is_read(snapshot):
    pieces = [[piece, -1.0] for piece in ("<pad>", "</s>", "<unk>", "\u2581", "a", "b")]
    tokenizer = {"model": {"type": "Unigram", "vocab": pieces}}
    (snapshot / "tokenizer.json").write_text(json.dumps(tokenizer))
    assert subwords.convert(Checkpoint(NAME)).rows[-3:].tolist() == [3, 4, 5]


def test_what_was_never_downloaded_is_not_said_to_be_absent(snapshot):
    with pytest.raises(ShapedError, match=r"its model\.safetensors could not be downloaded"):
        Checkpoint(NAME).reader()
