"""A prepared data directory: its manifest, its vocabulary and its TFRecord shards."""

import collections
import contextlib
import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from shaped_tf.common import destination, lock, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.records.record import name_key
from shaped_tf.text.reading import reader
from shaped_tf.text.spelling import KnownWords
from shaped_tf.text.vocabulary import Vocabulary, fingerprint

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
STATS = "stats.json"
VOCABULARY = "vocabulary.model"
HEADLINES = "headlines.npz"
DROPPED = "dropped.csv"


def _shards_and_samples(directory: storage.PathLike) -> list[str]:
    splits = storage.read_json(storage.join(directory, MANIFEST))["splits"]
    names = [name for split in splits.values() for name in split["shards"]]
    with contextlib.suppress(ShapedError):  # A test.jsonl that is not listed here is the user's.
        names += storage.read_json(storage.join(directory, STATS)).get("tests", ())
    return names


KIND = destination.FolderKind(
    marker=MANIFEST,
    keys=("format_version", "vocabulary", "splits"),
    names=(STATS, VOCABULARY, HEADLINES, DROPPED, reader.FILE),
    listed=_shards_and_samples,
)


def read_vocabulary(directory: storage.PathLike, expected: str) -> Vocabulary:
    """Reads the vocabulary in `directory`, which must have the fingerprint `expected`."""
    path = storage.join(directory, VOCABULARY)
    proto = storage.read_bytes(path)
    if fingerprint(proto) != expected:
        raise ShapedError(f"{path} is not the vocabulary that {directory} was made with.")
    return Vocabulary(proto)


@dataclasses.dataclass(frozen=True)
class PreparedData:
    """What `prepare` wrote.

    Attributes:
        styles: The styles to read. A batch gives each pair's style as an index into them.
    """

    directory: str
    manifest: dict[str, Any]
    stats: dict[str, Any]
    vocabulary: Vocabulary
    styles: tuple[str, ...]

    @classmethod
    def open(cls, directory: storage.PathLike) -> "PreparedData":
        """Reads a data directory, and checks that every shard is there, whole."""
        path = storage.join(directory, MANIFEST)
        if not storage.exists(path):
            raise ShapedError(
                f"{directory} holds no prepared data: it has no {MANIFEST}. "
                "Make it with `python -m shaped_tf.prepare`."
            )
        manifest = storage.read_json(path)
        storage.check_version(manifest, FORMAT_VERSION, path)
        for split in manifest["splits"].values():
            for name, size in split["shards"].items():
                shard = storage.join(directory, name)
                if not storage.exists(shard) or storage.size(shard) != size:
                    raise ShapedError(f"{shard} is missing or cut short. Run prepare again.")
        return cls(
            os.fspath(directory),
            manifest,
            storage.read_json(storage.join(directory, STATS)),
            read_vocabulary(directory, manifest["vocabulary"]),
            tuple(manifest["styles"]),
        )

    @classmethod
    @contextlib.contextmanager
    def held(cls, directory: storage.PathLike) -> Iterator["PreparedData"]:
        """Opens a data directory, and keeps `prepare` from replacing it during the block."""
        with lock.reading(directory, MANIFEST):
            yield cls.open(directory)

    def check_unchanged(self) -> None:
        """Raises if the directory has been removed or replaced, which a lock cannot always stop."""
        path = storage.join(self.directory, MANIFEST)
        if not storage.exists(path) or storage.read_json(path) != self.manifest:
            raise ShapedError(
                f"{self.directory} changed while it was being read, so training has stopped. "
                "Nothing that was learned from the new files was saved."
            )

    def reading(self) -> reader.Reading:
        """Gives what was done to the raw texts, which in format 1 is nothing."""
        if self.manifest["format_version"] == 1:
            return reader.Reading()
        return reader.Reading.read(self.directory)

    def with_styles(self, styles: Iterable[str]) -> "PreparedData":
        """Numbers the styles as a model does, and leaves out the pairs of any others."""
        return dataclasses.replace(self, styles=tuple(styles))

    def style_numbers(self) -> list[int]:
        """Maps the number that a stored pair has to an index into `styles`, or to -1."""
        index = {name_key(style): i for i, style in enumerate(self.styles)}
        return [index.get(name_key(style), -1) for style in self.manifest["styles"]]

    def style_pairs(self, split: str) -> dict[str, int]:
        """Counts the pairs of each of `styles` in "train" or "valid"."""
        counts = {name_key(name): n for name, n in self.stats[split]["styles"].items()}
        return {style: counts.get(name_key(style), 0) for style in self.styles}

    def pairs(self, split: str) -> int:
        """Counts the pairs of "train" or "valid"."""
        return sum(self.style_pairs(split).values())

    def cases(self, earlier: Mapping[str, str]) -> dict[str, str]:
        """Gives the case of each of `styles` that has one. One with no pairs keeps `earlier`'s."""
        learned = {name_key(name): case for name, case in self.stats.get("cases", {}).items()}
        found = {
            style: learned.get(name_key(style)) if pairs else earlier.get(style)
            for style, pairs in self.style_pairs("train").items()
        }
        return {style: case for style, case in found.items() if case}

    def shards(self, split: str) -> list[str]:
        """Lists the TFRecord files of "train" or "valid"."""
        names = self.manifest["splits"][split]["shards"]
        return [storage.join(self.directory, name) for name in names]

    def target_token_counts(self) -> np.ndarray:
        """Counts each token in the training headlines. `[pieces, forms]`."""
        return storage.read_arrays(storage.join(self.directory, HEADLINES))["token_counts"]

    def known_words(self) -> KnownWords:
        """Gives the training headlines' words."""
        return KnownWords.of(storage.read_arrays(storage.join(self.directory, HEADLINES))["words"])

    def damage(self, split: str) -> ShapedError:
        """Makes the error for a split that failed to read, naming the shard at fault."""
        self.check_unchanged()
        for shard in self.shards(split):
            try:
                collections.deque(tf.data.TFRecordDataset(shard).batch(4096), maxlen=0)
            except (tf.errors.DataLossError, tf.errors.NotFoundError):
                return ShapedError(f"{shard} is damaged. Run prepare again.")
        return ShapedError(f"Reading {self.directory} failed.")
