"""The options of `export` and `serve`."""

import dataclasses

from shaped_tf.common.options import Options, option
from shaped_tf.decoding.config import PRECISION_HELP, PRECISIONS

TOKEN_VARIABLE = "SHAPED_TF_AUTH_TOKEN"


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    """How weights are stored and multiplied."""

    weights: str = option(
        "float32",
        "int8 stores the matrices in a quarter of the space.",
        choices=("float32", "int8"),
    )
    precision: str = option("float32", PRECISION_HELP, choices=PRECISIONS)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ServeOptions(Options):
    """Where the server listens, and its limits. Flags that TF Serving has keep its spelling."""

    model_name: str = option("default", "The NAME in /v1/models/NAME.")
    model_config_file: str = option(
        "", "TF Serving's list of models, versions and labels, in place of one base path and name."
    )
    model_config_file_poll_wait_seconds: float = option(
        1.0, "How often to read that file again. 0: never.", least=0
    )
    rest_api_port: int = option(8501, "The port. 0 picks a free one.", least=0, most=65535)
    host: str = option("127.0.0.1", "The address to listen on.")
    allowed_hosts: str = option(
        "",
        "The names that callers use for this server, such as a proxy's, with commas. localhost and "
        "IP addresses need no listing. * allows any.",
    )
    auth_token_file: str = option(
        "",
        "A file with the bearer token that callers must send. Without it, the token is in "
        f"{TOKEN_VARIABLE}, or there is none.",
    )
    file_system_poll_wait_seconds: float = option(
        1.0, "How often to look for a new version. 0: never.", least=0
    )
    max_body_bytes: int = option(4 * 2**20, "The largest request body.", least=1)
    max_request_rows: int = option(256, "The most rows in a request.", least=1)
    max_batch_size: int = option(32, "The most rows that run together.", least=1)
    max_queued_rows: int = option(2048, "The most rows that may wait.", least=1)
    max_held_bytes: int = option(
        64 * 2**20, "The most bytes in all unanswered bodies, past each one's 64 KiB.", least=1
    )
    read_timeout_seconds: float = option(
        15.0, "The time allowed for a request's head to arrive, and then for its body.", least=0.1
    )
    shutdown_seconds: int = option(
        10, "After SIGTERM or SIGINT, the time allowed for the requests under way.", least=1
    )
