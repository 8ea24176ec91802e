"""What the commands share: flags made from option classes, logging and error reporting."""

import atexit
import dataclasses
import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from absl import flags

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.options import Options, Phrases, field_types

_DEFINERS: dict[type, Callable[..., Any]] = {
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_boolean,
}
Values = dict[str, Any]


class Flag(NamedTuple):
    """A flag as `--help` describes it."""

    usage: str
    help: str
    default: Any
    required: bool


class Command:
    """A command's flags. They live here, not in absl's global registry.

    Attributes:
        sections: The flags under each title, in order.
    """

    def __init__(self, name: str, summary: str | None) -> None:
        self._name, self._summary = name, summary
        self._flags = flags.FlagValues()
        self._flags.set_gnu_getopt(True)
        self._required: list[str] = []
        self._described: dict[str, Flag] = {}
        self._example = ""
        self._common: list[Flag] = []
        self.sections: dict[str, list[Flag]] = {"": []}

    def flag(
        self,
        name: str,
        help: str,
        kind: type = str,
        *,
        default: Any = None,
        choices: Sequence[str] | None = None,
        required: bool = False,
    ) -> None:
        """Adds a flag. `default` is only shown: a flag that is not given has no value."""
        if choices:
            flags.DEFINE_enum(name, None, list(choices), help, flag_values=self._flags)
        else:
            _DEFINERS[kind](name, None, help, flag_values=self._flags)
        self._required += [name] * required
        usage = (
            f"--[no]{name}"
            if kind is bool
            else f"--{name}={'|'.join(choices or [kind.__name__.upper()])}"
        )
        self._described[name] = Flag(usage, help, default, required)
        last_section = list(self.sections.values())[-1]
        last_section.append(self._described[name])

    def options(self, title: str, cls: type[Options], *, without: Sequence[str] = ()) -> None:
        """Adds a flag for each field of an option class."""
        self.sections[title] = []
        kinds = field_types(cls)
        for field in dataclasses.fields(cls):
            if field.metadata and field.name not in without:
                help, choices = field.metadata["help"], field.metadata["choices"]
                kind, default = kinds[field.name], field.default
                if kind == Phrases:
                    kind, default = str, None
                self.flag(field.name, help, kind, default=default, choices=choices)

    def short_help(self, example: str, common: str = "") -> None:
        """Sets what `--help` shows. `--helpfull` shows every flag.

        Args:
            example: The flags of a typical call.
            common: The names of the flags that most people use, with spaces. By default, all.
        """
        self._example = f"shaped-tf {self._name} {example}".strip()
        self._common = [self._described[name] for name in common.split()]

    def parse(self, argv: Sequence[str]) -> Values:
        """Returns the flags that were given."""
        try:
            _, *rest = self._flags([self._name, *argv])
        except flags.UnrecognizedFlagError as error:
            raise ShapedError(f"{str(error).rstrip('.')}. See --helpfull.") from error
        except (flags.Error, UnicodeError) as error:
            raise ShapedError(str(error).removeprefix("ERROR:: ")) from error
        if rest:
            raise ShapedError(
                f"Unexpected argument {rest[0]!r}. Flags look like --name=value, and a pattern "
                "for several files needs quotes."
            )
        values = {name: flag.value for name in self._flags if (flag := self._flags[name]).present}
        if missing := [name for name in self._required if not values.get(name)]:
            raise ShapedError(f"--{missing[0]} is required. See --help.")
        return values

    def _help(self, is_full: bool) -> str:
        program = f"python {self._name}" if ".py" in self._name else f"shaped-tf {self._name}"
        lines = [f"{program} [--flagfile=FILE] [FLAGS]", "", self._summary or ""]
        if self._example:
            lines += ["", "Example:", f"  {self._example}"]
        is_short = bool(self._common) and not is_full
        for title, section in (
            {"Common flags:": self._common} if is_short else self.sections
        ).items():
            lines += ["", title] if title else [""]
            for usage, help, default, required in section:
                note = (
                    " Required." if required else "" if default in (None, "") else f" [{default}]"
                )
                lines += [f"  {usage}", flags.text_wrap(help + note, 100, "      ")]
        if is_short:
            lines += ["", f"--helpfull lists all {len(self._described)} flags."]
        return "\n".join(lines)

    def run(self, action: Callable[[Values], int | None], argv: Sequence[str] | None) -> int:
        """Calls `action` with the flags, and returns the exit status."""
        argv = sys.argv[1:] if argv is None else argv
        if isinstance(sys.stdout, io.TextIOWrapper):  # Output is UTF-8, as input is, in any locale.
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        atexit.register(gc.freeze)  # Or exiting spends a second on TensorFlow's objects.
        logger = logging.getLogger("shaped_tf")
        handler = logging.StreamHandler()
        handler.setFormatter(_Formatter())
        before = logger.level, logger.propagate
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
        try:
            if {"--help", "-h", "--helpfull"} & set(argv):
                print_text(self._help(is_full="--helpfull" in argv))
                return 0
            return action(self.parse(argv)) or 0
        except ShapedError as error:
            logger.error("%s", error)
            return error.exit_status
        except KeyboardInterrupt:
            return 130
        except BrokenPipeError:  # The reader has gone, as `head` does.
            return 141
        finally:
            logger.removeHandler(handler)
            logger.setLevel(before[0])
            logger.propagate = before[1]


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        label = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return label + super().format(record)


def print_text(text: str) -> None:
    """Writes a line or more of results to standard output."""
    try:
        print(text, flush=True)
    except OSError as error:
        # Python would try again as it exits, and report that too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise ShapedError(f"Cannot write to standard output: {error.strerror}.") from error


def print_json(value: Any) -> None:
    """Writes one line of JSON."""
    print_text(storage.json_line(value))
