"""The `shaped-tf` command, which lists the others and runs them."""

import importlib
import sys
from collections.abc import Sequence

import shaped_tf
from shaped_tf.common import cli

COMMANDS = (
    "demo",
    "prepare",
    "train",
    "evaluate",
    "predict",
    "check",
    "export",
    "serve",
    "add_style",
    "update",
    "distill",
    "experiment",
    "segment",
)


def _usage() -> str:
    lines = ["shaped-tf COMMAND [--flagfile=FILE] [FLAGS]", ""]
    for name in COMMANDS:
        summary = importlib.import_module(f"shaped_tf.{name}").__doc__ or ""
        lines.append(f"  {name:<10} " + summary.partition("\n")[0])
    return "\n".join(
        [*lines, "", "`shaped-tf COMMAND --help` gives an example and the common flags."]
    )


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command that the first argument names."""
    name, *flags = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name == "help":
        name, flags = flags[0] if flags else "--help", ["--help"]
    if name in COMMANDS:
        return importlib.import_module(f"shaped_tf.{name}").main(flags)
    if name in ("--help", "-h", "--version"):
        text = f"shaped-tf {shaped_tf.__version__}" if name == "--version" else _usage()
        return cli.Command("", None).run(lambda _: cli.print_text(text), [])
    print(f"error: No command {name!r}. The commands are: {', '.join(COMMANDS)}.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
