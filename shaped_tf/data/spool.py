"""Pairs that are parsed once and kept on disk for the passes that follow."""

import array
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np

from shaped_tf.records.record import Record

MAX_CHARACTERS = 16_384
"""Text past this many characters is never read by a model, so it is not stored."""

_CHUNK_BYTES = 2**21


class Pair(NamedTuple):
    """A record in UTF-8, with its style as a number."""

    source: bytes
    target: bytes
    where: bytes
    style: int


class Index(NamedTuple):
    """All that memory holds of each pair: 18 bytes. Every array is `[pairs]`.

    Attributes:
        source: A hash of the source, whatever its case.
        whole: A hash of the source, the target and the style.
        valid: Whether it came as a validation pair.
    """

    source: np.ndarray
    whole: np.ndarray
    style: np.ndarray
    valid: np.ndarray


class Spool:
    """Pairs in a temporary file, one on a line. All are added before any is read.

    Args:
        limit: The characters of a text that are stored.

    Attributes:
        size: The bytes stored.
    """

    def __init__(self, file: IO[bytes], limit: int = MAX_CHARACTERS) -> None:
        self._file, self._limit, self.size = file, limit, 0
        self._longest = 0
        self._hashes = bytearray(), bytearray()
        self._styles, self._valid = array.array("B"), array.array("B")

    def add(self, record: Record, style: int, split: str) -> Pair:
        """Stores a record, whose target must be tidy. A source's lines are ended by CR."""
        source = record.text[: self._limit].replace("\t", " ")
        source = source.replace("\r\n", "\r").replace("\n", "\r")
        target = record.target[:MAX_CHARACTERS]
        where = record.where.replace("\n", " ").encode(errors="backslashreplace")
        pair = Pair(source.encode(), target.encode(), where, style)
        content = b"%d\t%b\t%b" % (style, pair.source, pair.target)
        self.size += self._file.write(b"%b\t%b\n" % (content, where))
        for hashes, text in zip(self._hashes, (source.lower().encode(), content), strict=True):
            hashes += hashlib.blake2b(text, digest_size=8).digest()
        self._longest = max(self._longest, len(source))
        self._styles.append(style)
        self._valid.append(split == "valid")
        return pair

    def has_long(self) -> bool:
        """Tells whether a source is longer than `MAX_CHARACTERS`."""
        return self._longest > MAX_CHARACTERS

    def index(self) -> Index:
        """Describes the pairs, in order."""
        source, whole = (np.frombuffer(hashes, "<u8") for hashes in self._hashes)
        return Index(source, whole, np.array(self._styles), np.array(self._valid, bool))

    def select(self, wanted: np.ndarray) -> Iterator[Pair]:
        """Yields the pairs at which `wanted` is true."""
        self._file.seek(0)
        for line in itertools.compress(self._file, wanted.tobytes()):
            style, source, target, where = line[:-1].split(b"\t", 3)
            yield Pair(source, target, where, int(style))


def chunks(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    """Groups pairs so that each group has about as much text, however long they are."""
    chunk: list[Pair] = []
    size = 0
    for pair in pairs:
        chunk.append(pair)
        size += len(pair.source) + len(pair.target) + 32
        if size >= _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
