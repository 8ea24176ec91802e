"""The embedded server: the application on uvicorn, with a thread that looks for new versions."""

import ipaddress
import logging
import socket
import threading
import types

import uvicorn

from shaped_tf.common import devices, storage
from shaped_tf.serving import access, model_config
from shaped_tf.serving.app import make_app
from shaped_tf.serving.catalogue import Catalogue
from shaped_tf.serving.config import TOKEN_VARIABLE, ServeOptions
from shaped_tf.serving.connections import impatient_protocol

logger = logging.getLogger(__name__)


def run(base_path: str, options: ServeOptions) -> None:
    """Serves until SIGINT or SIGTERM, and then gives the requests under way some time to end."""
    entries = {options.model_name: model_config.Entry(base_path)}
    if options.model_config_file:
        entries = model_config.read(options.model_config_file)
    token = access.read_token(options)
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with storage.explained(f"listen on {options.host}:{options.rest_api_port}"):
            listener.bind((options.host, options.rest_api_port))
        address, port, *_ = listener.getsockname()
        is_loopback = ipaddress.ip_address(address).is_loopback
        if token is None and not is_loopback:
            logger.warning(
                "Anyone who can reach %s can call the models. Set --auth_token_file or %s.",
                *(address, TOKEN_VARIABLE),
            )
        models = Catalogue({})
        models.apply(entries)
        devices.report()
        config = uvicorn.Config(
            make_app(models, options, is_loopback),
            http=impatient_protocol(options.read_timeout_seconds),
            timeout_graceful_shutdown=options.shutdown_seconds,
            log_level="warning",
            lifespan="off",
        )
        stop = threading.Event()
        threading.Thread(target=models.follow, args=(options, stop), daemon=True).start()
        listener.listen(config.backlog)
        host = f"[{options.host}]" if family == socket.AF_INET6 else options.host
        logger.info("Listening on http://%s:%d/", host, port)
        try:
            _Server(config).run([listener])
        finally:
            stop.set()


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: types.FrameType | None) -> None:
        """Lets a second signal of either kind end the wait."""
        self.force_exit = self.should_exit
        super().handle_exit(sig, frame)
