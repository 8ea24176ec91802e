"""Choosing, call by call, whether TensorFlow's graph optimizer runs.

It makes a search a quarter or more faster, but adds seconds to its first call.
"""

import contextlib
from collections.abc import Iterator

import tensorflow as tf
from tensorflow.python.eager import context

_FEW_LEADS = 100
"""So few headlines never win those seconds back."""


def is_enabled() -> bool:
    """Tells whether it runs for this thread's calls."""
    return not _config().graph_options.rewrite_options.disable_meta_optimizer


@contextlib.contextmanager
def enabled(wanted: bool) -> Iterator[None]:
    """Sets it for this thread's calls. `tf.config` can only set it for all threads."""
    if wanted == is_enabled():
        yield
        return
    runtime, config = context.context(), _config()
    before = runtime.function_call_options
    config.graph_options.rewrite_options.disable_meta_optimizer = not wanted
    runtime.function_call_options = context.FunctionCallOptions(config_proto=config)
    try:
        yield
    finally:
        runtime.function_call_options = before


def skipped_if_few(leads: int, are_all: bool) -> contextlib.AbstractContextManager[None]:
    """Turns it off for a few leads, if they are all that a model will ever be given."""
    return enabled(is_enabled() and not (are_all and leads <= _FEW_LEADS))


def _config() -> tf.compat.v1.ConfigProto:
    options = context.context().function_call_options
    return tf.compat.v1.ConfigProto.FromString(options.config_proto_serialized)
