"""The embedded server: the application on uvicorn, with a thread that looks for new versions."""

import contextlib
import logging
import socket
import threading
from collections.abc import Iterator

import tensorflow as tf
import uvicorn

from shaped_tf.common import storage
from shaped_tf.serving.app import make_app
from shaped_tf.serving.config import ServeOptions
from shaped_tf.serving.manager import Manager

logger = logging.getLogger(__name__)


def run(base_path: str, options: ServeOptions) -> None:
    """Serves until SIGINT or SIGTERM, and then answers the requests under way."""
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    with (
        _graphs_as_stored(),
        socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener,
    ):
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with storage.explained(f"listen on {options.host}:{options.rest_api_port}"):
            listener.bind((options.host, options.rest_api_port))
        manager = Manager(base_path)
        config = uvicorn.Config(make_app(manager, options), log_level="warning", lifespan="off")
        stop = threading.Event()
        arguments = (options.file_system_poll_wait_seconds, stop)
        threading.Thread(target=manager.follow, args=arguments, daemon=True).start()
        listener.listen(config.backlog)
        host = f"[{options.host}]" if family == socket.AF_INET6 else options.host
        logger.info("Listening on http://%s:%d/", host, listener.getsockname()[1])
        try:
            uvicorn.Server(config).run([listener])
        finally:
            stop.set()


@contextlib.contextmanager
def _graphs_as_stored() -> Iterator[None]:
    """Turns off Grappler, which would take most of a swap's time and makes search no faster."""
    before = tf.config.optimizer.get_experimental_options()["disable_meta_optimizer"]
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": before})
