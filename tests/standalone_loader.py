"""Runs an export as a stranger would, without shaped_tf: standalone_loader.py EXPORT < CALLS.

CALLS is JSON: a list of [signature, inputs], with each string's bytes spelled as Latin-1. The
output has the results through `tf.saved_model.load`, and through the Session that TF Serving uses.
Grappler takes half a minute over a search, so it runs only for signatures that cover the others.
"""

import json
import sys

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401

OPTIMIZED = {"python": {"styled"}, "session": {"suggest"}}


def as_array(values):
    if isinstance(values[0], str):
        return np.array([value.encode("latin-1") for value in values], object)
    return np.array(values, np.int32 if type(values[0]) is int else np.float32)


def through_python(export, calls):
    loaded = tf.saved_model.load(export)
    for name, inputs in calls:
        skipped = name not in OPTIMIZED["python"]
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": skipped})
        outputs = loaded.signatures[name](
            **{k: tf.constant(as_array(v)) for k, v in inputs.items()}
        )
        yield {key: value.numpy().tolist() for key, value in outputs.items()}


def through_session(export, calls):
    results = {}
    for optimizes in (False, True):
        chosen = [call for call in calls if (call[0] in OPTIMIZED["session"]) == optimizes]
        results |= in_session(export, chosen, optimizes) if chosen else {}
    return [results[name] for name, _ in calls]


def in_session(export, calls, optimizes):
    config, results = tf.compat.v1.ConfigProto(), {}
    config.graph_options.rewrite_options.disable_meta_optimizer = not optimizes
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        graph = tf.compat.v1.saved_model.loader.load(session, ["serve"], export)
        for name, inputs in calls:
            signature = graph.signature_def[name]
            fetches = {key: info.name for key, info in signature.outputs.items()}
            feeds = {signature.inputs[k].name: as_array(v) for k, v in inputs.items()}
            results[name] = {k: value.tolist() for k, value in session.run(fetches, feeds).items()}
    return results


if __name__ == "__main__":
    calls = json.load(sys.stdin)
    results = [list(way(sys.argv[1], calls)) for way in (through_python, through_session)]
    assert "shaped_tf" not in sys.modules
    # Strict decoding fails on any output that is not UTF-8.
    print(json.dumps({"tensorflow": tf.__version__, "results": results}, default=bytes.decode))
