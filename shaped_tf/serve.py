"""Serves exports over TF Serving's REST protocol, with a page to try it at /."""

import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.common import cli, runtime
from shaped_tf.serving.config import ServeOptions


@runtime.without_graph_optimizer()
def _serve(values: cli.Values) -> None:
    api.serve(**values)


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("serve", __doc__)
    command.flag(
        "model_base_path", "The folder that holds the version folders.", default="the ready model's"
    )
    command.options("Server:", ServeOptions)
    command.short_help(
        example="",
        common="model_base_path model_name model_config_file rest_api_port host allowed_hosts "
        "auth_token_file",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_serve, argv)


if __name__ == "__main__":
    sys.exit(main())
