"""Loading only the functions of an export that are called.

`tf.saved_model.load` rebuilds every operation of every function in Python, and a plain search has
under a third of them.
"""

import functools
import pathlib
import tempfile
import threading
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from shaped_tf.common import storage
from shaped_tf.inference import versions


class Functions:
    """Stands for an export's `inference`. Each function that is used reads the weights again."""

    def __init__(self, export: str) -> None:
        with versions.damage_explained(export):
            stored = storage.read_bytes(storage.join(export, versions.GRAPH))
            graph = saved_model_pb2.SavedModel.FromString(stored).meta_graphs[0]
            inference = _children(graph, graph.object_graph_def.nodes[0], "user_object")[
                "inference"
            ]
        for name in _children(graph, inference, "function"):
            setattr(self, name, _Function(name, functools.partial(_load, export, stored, name)))


class _Function:
    """A `tf.function` that is loaded once, by the first thread that needs it."""

    def __init__(self, name: str, load: Callable[[], Any]) -> None:
        self._name, self._load, self._lock = name, functools.cache(load), threading.Lock()

    def _loaded(self) -> Any:
        with self._lock:
            return getattr(self._load().inference, self._name)

    @property
    def input_signature(self) -> Any:
        return self._loaded().input_signature

    def __call__(self, *arguments: Any) -> Any:
        return self._loaded()(*arguments)


def _load(export: str, stored: bytes, name: str) -> Any:
    """Loads the export as if its `inference` had one function, and it had no signatures."""
    model = saved_model_pb2.SavedModel.FromString(stored)
    _keep_only(name, model.meta_graphs[0])
    with versions.damage_explained(export), tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, versions.GRAPH).write_bytes(model.SerializeToString())
        no_weights = tf.saved_model.LoadOptions(experimental_skip_checkpoint=True)
        loaded = tf.saved_model.load(folder, options=no_weights)
        weights = storage.join(export, "variables", "variables")
        tf.train.Checkpoint(root=loaded).read(weights).assert_existing_objects_matched()
    return loaded


def _keep_only(name: str, graph: Any) -> None:
    objects, library = graph.object_graph_def, graph.graph_def.library
    root = objects.nodes[0]
    modules = _children(graph, root, "user_object")
    others = _children(graph, modules["inference"], "function")
    del others[name]
    signatures = _children(graph, modules["signatures"], "bare_concrete_function")
    for node in [
        *others.values(),
        *signatures.values(),
        *_children(graph, root, "function").values(),
    ]:
        traces = _children(graph, node, "bare_concrete_function")
        for part in (node, *traces.values()):
            part.user_object.identifier = "_generic_user_object"  # This takes the function's place.
    wanted = [traced for node in objects.nodes for traced in node.function.concrete_functions]
    wanted += [node.bare_concrete_function.concrete_function_name for node in objects.nodes]
    kept = _reachable(wanted, {function.signature.name: function for function in library.function})
    for place in reversed(range(len(library.function))):
        if (unused := library.function[place].signature.name) not in kept:
            del library.function[place]
            objects.concrete_functions.pop(unused, None)


def _reachable(names: list[str], functions: dict[str, Any]) -> set[str]:
    """Gives some functions' names, and those of all that they call."""
    found, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) in functions and name not in found:
            found.add(name)
            for operation in functions[name].node_def:
                for value in operation.attr.values():
                    waiting += [called.name for called in (value.func, *value.list.func)]
    return found


def _children(graph: Any, node: Any, kind: str) -> dict[str, Any]:
    """Names those of a node's children that are of one kind."""
    nodes = graph.object_graph_def.nodes
    named = {child.local_name: nodes[child.node_id] for child in node.children}
    return {name: child for name, child in named.items() if child.HasField(kind)}
