"""An experiment's training data and test sets, plain and with tags in place of content."""

import itertools
import logging
from typing import Any, NamedTuple

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data import pipeline, prepared, samples, steps
from shaped_tf.data.config import PrepareOptions
from shaped_tf.records import tagging
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import ROLES, Fields, Record, name_key

logger = logging.getLogger(__name__)


class Corpus(NamedTuple):
    """Prepared data, and test pairs in its own styles (`seen`) and in others (`unseen`)."""

    data: prepared.PreparedData
    seen: list[Record]
    unseen: list[Record]

    @classmethod
    def open(cls, data_dir: str, tests: list[Record]) -> "Corpus":
        """Sorts `tests` by style. Without any, it takes the samples that `prepare` drew."""
        data = prepared.PreparedData.open(data_dir)
        if not tests and data.stats["tests"]:
            tests = _read([storage.join(data_dir, name) for name in data.stats["tests"]])
        spellings = {name_key(style): style for style in data.styles}
        trained = set(spellings)
        tests = [r.as_pair(spellings.setdefault(name_key(r.style), r.style)) for r in tests]
        seen = [record for record in tests if name_key(record.style) in trained]
        if len(data.styles) < 2:
            raise ShapedError(f"{data_dir} has one style, and an experiment needs two or more.")
        if len(seen) < 2:
            raise ShapedError(f"Give --test files with pairs in {', '.join(data.styles)}.")
        return cls(data, seen, [r for r in tests if name_key(r.style) not in trained])


def read_tests(paths: list[str], fields: Fields) -> list[Record]:
    """Reads the test pairs, each of which must have a style."""
    records = [record for record in read_records(paths, fields, ROLES) if not record.blank]
    for record, role in itertools.product(records, ROLES):
        if not getattr(record, role):
            raise ShapedError(f"{record.where}: a test pair has no {role}.")
    return records


def tagged(corpus: Corpus, folder: str, tagger: Any, most_pairs: int) -> Corpus:
    """Makes the tagged copy of a corpus in `folder`, as far as that is not done."""
    storage.makedirs(folder)
    parts = {
        "train": itertools.islice(pipeline.records(corpus.data, "train"), most_pairs or None),
        "valid": pipeline.records(corpus.data, "valid"),
        "test": iter(corpus.seen + corpus.unseen),
    }
    paths = {name: storage.join(folder, f"{name}.jsonl") for name in parts}
    for name, records in parts.items():
        if not storage.exists(paths[name]):
            logger.info("Tagging the %s pairs.", name)
            storage.write_bytes(paths[name], samples.to_jsonl(tagging.tagged(records, tagger)))
    data_dir = storage.join(folder, "data")
    if not prepared.KIND.is_at(data_dir):
        # Tags make many pairs alike, and dropping those would change the mix of styles.
        options = PrepareOptions(vocab_size=max(corpus.data.vocabulary.size, 400))
        valid = [paths["valid"]] if corpus.data.pairs("valid") else []
        limits = corpus.data.stats["limits"]
        options = options.replace(keep_duplicates=True)
        steps.prepare([paths["train"]], data_dir, valid, options, limits, unwrap=False)
    return Corpus.open(data_dir, _read([paths["test"]]))


def _read(paths: list[str]) -> list[Record]:
    return list(read_records(paths, required=ROLES))
