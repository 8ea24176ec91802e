"""Streaming bytes as blocks and lines of text."""

import codecs
import io
import itertools
import logging
import re
from collections.abc import Iterable, Iterator

import chardet

from shaped_tf.common.errors import ShapedError
from shaped_tf.records import files
from shaped_tf.records.record import MAX_RECORD_CHARACTERS, too_long

_BLOCK = 2**14
_SAMPLE = 2**17
_ERAS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
_LINE_BEYOND_ASCII = re.compile(rb"(?<![^\r\n])[^\r\n\x80-\xff]*[\x80-\xff][^\r\n]*")
logger = logging.getLogger(__name__)


def read_blocks(stream: io.BufferedReader, name: str, encoding: str = "") -> Iterator[str]:
    """Streams text in blocks. Lines end in LF.

    A NUL, or a byte that cannot be decoded, becomes a lone surrogate and spoils only its record.

    Args:
        encoding: Applies unless the file has a byte order mark.
    """
    newlines, line = io.IncrementalNewlineDecoder(None, translate=True), 1
    with files.explained(name):
        try:
            for text in itertools.chain(_decoded(stream, name, encoding), [""]):
                block = newlines.decode(text, final=not text)
                if line == 1 and "\0" in block.partition("\n")[0]:
                    raise ShapedError(
                        f"{name}, line 1: holds a NUL byte. Save the file as UTF-8 text, "
                        "or if it is UTF-16, pass --encoding=utf-16-le."
                    )
                block = block.replace("\0", "\udc00")
                if block:
                    # Joining files with `cat` leaves byte order marks at the start of inner lines.
                    yield block.removeprefix("\ufeff").replace("\n\ufeff", "\n")
                line += block.count("\n")
        except UnicodeError as error:
            raise ShapedError(f"{name}, after line {line}: cannot be decoded ({error}).") from error


def _decoded(stream: io.BufferedReader, name: str, named: str) -> Iterator[str]:
    """Decodes a stream. Its encoding does not matter until the first byte beyond ASCII."""
    chunks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
    line = 1
    for chunk in chunks:
        if named or not chunk.isascii():
            chunk += stream.read(_SAMPLE)
            encoding = _encoding(chunk, named, name, line)
            rest = itertools.chain([chunk], chunks)
            yield from codecs.iterdecode(rest, encoding, "surrogateescape")
            return
        yield chunk.decode("ascii")
        line += chunk.count(b"\n")


def _encoding(chunk: bytes, named: str, name: str, first_line: int) -> str:
    """Asks chardet. Other alphabets' encodings look too alike, so the user must name those."""
    if not (found := _LINE_BEYOND_ASCII.search(chunk)):
        return named
    # In UTF-8, one line is proof enough, and a stray byte further on must not undo it.
    is_proof = found[0].decode(errors="ignore").encode() == found[0]
    sample = found[0] if is_proof else chunk
    guess = chardet.detect(sample, encoding_era=_ERAS, max_bytes=_SAMPLE, prefer_superset=True)
    encoding = codecs.lookup(guess["encoding"] or "utf-8").name
    has_byte_order_mark = bool("".encode(encoding))
    if has_byte_order_mark:
        return encoding
    if named or encoding == "utf-8":
        return named or encoding
    line = first_line + chunk.count(b"\n", 0, found.start())
    if sample.decode(encoding, "replace") != sample.decode("cp1252", "replace"):
        raise ShapedError(
            f"{name}, line {line}: not UTF-8 or Windows-1252. Save the file as UTF-8, "
            f"or name its encoding, which looks like --encoding={encoding}."
        )
    accent = re.search(r".{0,12}[^\0-\x7f].{0,12}", found[0].decode("cp1252", "replace"))
    logger.warning(
        "%s, line %d: not UTF-8, so read as Windows-1252: %r. If that is wrong, pass --encoding.",
        *(name, line, accent and accent[0]),
    )
    return "cp1252"


def split_lines(blocks: Iterable[str], name: str) -> Iterator[str]:
    """Yields the lines of `blocks`, without their endings."""
    parts: list[str] = []
    size, number = 0, 1
    for block in blocks:
        first, *others = block.split("\n")
        parts.append(first)
        size += len(first)
        if size > MAX_RECORD_CHARACTERS:
            raise too_long(f"{name}, line {number}")
        if others:
            yield "".join(parts)
            yield from others[:-1]
            parts, size, number = others[-1:], len(others[-1]), number + len(others)
    if size:
        yield "".join(parts)
