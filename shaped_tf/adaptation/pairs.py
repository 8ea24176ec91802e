"""Choosing the new style's pairs from the user's files."""

import logging
from collections.abc import Sequence

from shaped_tf.common.errors import ShapedError
from shaped_tf.records.files import Files
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Fields, Record, name_key

MIN_PAIRS = 20
logger = logging.getLogger(__name__)


def read(files: Files, fields: Fields, style: str) -> list[Record]:
    """Gives the distinct pairs of `style`: all, unless the records' own styles differ."""
    records = [r for r in read_records(files, fields, ("source", "target")) if not r.blank]
    labels = {name_key(record.style): record.style for record in records if record.style}
    if len(labels) > 1:
        if name_key(style) not in labels:
            raise ShapedError(
                f"{files} has several styles ({_some(sorted(labels.values()))}), and none is "
                f"{style!r}. Name one of them, or give a file with only the new style's pairs."
            )
        chosen = [record for record in records if name_key(record.style) == name_key(style)]
        logger.info(
            "Using the %d of %d records whose style is %s.", len(chosen), len(records), style
        )
        records = chosen
    if lacking := [record for record in records if not (record.source and record.target)]:
        logger.warning(
            "Skipped %d records with no source or no target, the first at %s.",
            *(len(lacking), lacking[0].where),
        )
    pairs = dict.fromkeys((r.source, r.target) for r in records if r.source and r.target)
    if len(pairs) < MIN_PAIRS:
        raise ShapedError(
            f"Too few pairs: {files} has {len(pairs)} distinct ones for {style!r}. "
            f"A style needs at least {MIN_PAIRS}, and learns well from a few hundred."
        )
    return [Record(source, target, style) for source, target in pairs]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (", ..." if names[8:] else "")
