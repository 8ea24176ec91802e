"""The requests that TF Serving runs before it takes traffic."""

from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from shaped_tf.serving.messages import Field, message_class

_SAMPLE = "The council said on Monday that the new bridge will open in March."
_MESSAGES = {
    "ModelSpec": [Field("signature_name", 3, "string")],
    "Input": [Field("key", 1, "string"), Field("value", 2, "bytes")],
    "PredictRequest": [
        Field("model_spec", 1, "ModelSpec"),
        Field("inputs", 2, "Input", repeated=True),
    ],
    "PredictLog": [Field("request", 1, "PredictRequest")],
    "PredictionLog": [Field("predict_log", 6, "PredictLog")],
}


def sample_inputs(specs: Iterable[tf.TensorSpec]) -> dict[str, tf.Tensor]:
    """Makes two valid rows for a signature: a lead, and the default for everything else."""
    inputs = {}
    for spec in specs:
        shape, is_text = [2, *spec.shape[1:]], spec.name in ("text", "headline")
        inputs[spec.name] = tf.fill(shape, _SAMPLE) if is_text else tf.zeros(shape, spec.dtype)
    return inputs


def write(path: str, signatures: Mapping[str, Any]) -> None:
    """Writes one `PredictionLog` for each signature, as an uncompressed TFRecord."""
    log_class = message_class("PredictionLog", _MESSAGES)
    with tf.io.TFRecordWriter(path) as writer:
        for name, signature in signatures.items():
            log = log_class()
            request = log.predict_log.request
            request.model_spec.signature_name = name
            for key, value in sample_inputs(signature.input_signature).items():
                request.inputs.add(key=key, value=tf.make_tensor_proto(value).SerializeToString())
            writer.write(log.SerializeToString())
