"""Pairs of plain-text files, line for line, such as `bbc.source` and `bbc.target`."""

import itertools
import os
import re
from collections.abc import Iterator

from shaped_tf.common import filesystem
from shaped_tf.common.errors import ShapedError
from shaped_tf.records import files, lines
from shaped_tf.records.record import Fields, Row

_TARGET_WORDS = {"source": "target", "src": "tgt", "article": "title"}
_SOURCE_NAME = re.compile(rf"(.*[._-]|)({'|'.join(_TARGET_WORDS)})(s?(?:\.txt)?)(?:\.gz)?")
_SPLIT_WORD = re.compile(r"(?:^|[._-])(?:train|valid|validation|val|dev|test)(?=$|[._-])")


def target_file(path: str) -> str | None:
    """Finds the file of headlines that lies beside a file of sources."""
    folder, name = os.path.split(path)
    if not (match := _SOURCE_NAME.fullmatch(name)):
        return None
    partner = os.path.join(folder, match[1] + _TARGET_WORDS[match[2]] + match[3])
    return next(filter(filesystem.exists, (partner, partner + ".gz")), None)


def without_targets(paths: list[str]) -> list[str]:
    """Leaves out the files that are read along with another of `paths`."""
    partners = {os.path.abspath(partner) for partner in map(target_file, paths) if partner}
    return [path for path in paths if os.path.abspath(path) not in partners]


def _style(path: str) -> str:
    """Gives "bbc" for `bbc.source`, `train.bbc.source` or `bbc/train.source`."""
    folder, name = os.path.split(os.path.abspath(path))
    stem = _SOURCE_NAME.sub(r"\1", name, count=1)
    return _SPLIT_WORD.sub("", stem).strip("._-") or os.path.basename(folder)


def read(blocks: Iterator[str], path: str, partner: str, fields: Fields) -> Iterator[Row]:
    """Pairs the lines in `blocks`, which come from `path`, with those of `partner`."""
    style = _style(path)
    with files.open_bytes(partner) as stream:
        targets = lines.split_lines(lines.read_blocks(stream, partner, fields.encoding), partner)
        pairs = itertools.zip_longest(lines.split_lines(blocks, path), targets)
        for number, (source, target) in enumerate(pairs, 1):
            where = f"{path}, line {number}"
            if not f"{source or ''}{target or ''}".strip():
                if source is not None:
                    yield Row(where, {})
            elif source is None or target is None:
                longer, shorter = (partner, path) if source is None else (path, partner)
                raise ShapedError(
                    f"{longer}, line {number}: {shorter} has ended. They must match line for line."
                )
            else:
                yield Row(where, {"source": source, "target": target, "style": style})
