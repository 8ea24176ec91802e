"""One loaded version of an export."""

import concurrent.futures
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf
from google.protobuf import json_format
from tensorflow.core.protobuf import saved_model_pb2

from shaped_tf.common import storage
from shaped_tf.inference import loading, old_exports, versions
from shaped_tf.inference.headliner import Headliner
from shaped_tf.inference.request import Tensors
from shaped_tf.models.card import ModelCard
from shaped_tf.serving import warmup
from shaped_tf.serving.protocol import Arrays, Input
from shaped_tf.serving.signatures import Signatures

_OWN_GRAPHS = ("classify", "score", "check")
"""The signatures that do not search, and so can be prepared while search is."""


class Servable:
    """Loads a version folder and runs each signature once, so that a broken one fails here.

    Attributes:
        card: What is known of the model.
        inputs: The inputs of each signature.
        signature_defs: The signatures as TF Serving's metadata route gives them.
    """

    def __init__(self, version: int, path: str) -> None:
        self.version = version
        self._loaded, self.card = loading.load_export(path)
        self._functions = _functions(self._loaded, self.card)
        self.inputs: dict[str, dict[str, Input]] = {}
        samples = {}
        for name, signature in self._loaded.signatures.items():
            specs = signature.structured_input_signature[1].values()
            self.inputs[name] = {s.name: Input(s.dtype.name, *s.shape[1:]) for s in specs}
            samples[name] = warmup.sample_inputs(specs)
        self._warm_up(samples)
        self.signature_defs = _signature_defs(path)

    def _warm_up(self, samples: Mapping[str, Tensors]) -> None:
        """Runs each signature on its sample, with those that search on a thread of their own."""

        def run(names: list[str]) -> None:
            for name in names:
                self._functions[name](**samples[name])

        searching = [name for name in samples if name not in _OWN_GRAPHS]
        others = [name for name in samples if name in _OWN_GRAPHS]
        with concurrent.futures.ThreadPoolExecutor() as pool:
            list(pool.map(run, [searching, others]))

    def headliner(self) -> Headliner:
        """Gives the model as `predict` has it."""
        return Headliner(old_exports.adapted(self._loaded.inference), self.card, owner=self._loaded)

    def run(self, signature: str, arrays: Arrays) -> Arrays:
        """Runs one batch."""
        tensors = {key: tf.constant(values) for key, values in arrays.items()}
        outputs = self._functions[signature](**tensors)
        return {key: values.numpy() for key, values in outputs.items()}


def _functions(loaded: Any, card: ModelCard) -> Mapping[str, Callable[..., Tensors]]:
    """Gives a function for each signature.

    TensorFlow would prepare its own copy of search for each stored signature, at ten seconds and
    hundreds of megabytes apiece. So the code that they were traced from calls the one search.
    """
    if old_exports.is_old(loaded.inference):
        return loaded.signatures
    options = card.decoding
    if options.suggestions == 1:
        offered = loaded.signatures["alternatives"].structured_outputs["headlines"]
        options = options.replace(n_best=offered.shape[1])
    signatures = Signatures(loaded.inference, card, options)
    return {name: getattr(signatures, name) for name in loaded.signatures}


def _signature_defs(path: str) -> dict[str, Any]:
    content = storage.read_bytes(storage.join(path, versions.GRAPH))
    (graph,) = saved_model_pb2.SavedModel.FromString(content).meta_graphs
    return {
        name: json_format.MessageToDict(
            definition, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        for name, definition in graph.signature_def.items()
    }
