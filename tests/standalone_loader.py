"""Runs an export as a stranger would, without shaped_tf: standalone_loader.py EXPORT < CALLS.

CALLS is JSON: a list of [signature, inputs], with each string's bytes spelled as Latin-1. The
output has the results through `tf.saved_model.load`, and through the Session that TF Serving uses.
"""

import json
import sys

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401


def as_array(values):
    if isinstance(values[0], str):
        return np.array([value.encode("latin-1") for value in values], object)
    return np.array(values, np.int32 if type(values[0]) is int else np.float32)


def through_python(export, calls):
    loaded = tf.saved_model.load(export)
    for name, inputs in calls:
        outputs = loaded.signatures[name](
            **{k: tf.constant(as_array(v)) for k, v in inputs.items()}
        )
        yield {key: value.numpy().tolist() for key, value in outputs.items()}


def through_session(export, calls):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        graph = tf.compat.v1.saved_model.loader.load(session, ["serve"], export)
        for name, inputs in calls:
            signature = graph.signature_def[name]
            fetches = {key: info.name for key, info in signature.outputs.items()}
            feeds = {signature.inputs[k].name: as_array(v) for k, v in inputs.items()}
            yield {key: value.tolist() for key, value in session.run(fetches, feeds).items()}


if __name__ == "__main__":
    calls = json.load(sys.stdin)
    results = [list(way(sys.argv[1], calls)) for way in (through_python, through_session)]
    assert "shaped_tf" not in sys.modules
    # Strict decoding fails on any output that is not UTF-8.
    print(json.dumps({"tensorflow": tf.__version__, "results": results}, default=bytes.decode))
