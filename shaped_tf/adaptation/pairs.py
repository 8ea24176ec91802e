"""Choosing the pairs to learn from in the user's files."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from shaped_tf.common.errors import ShapedError
from shaped_tf.records.files import Files, expand
from shaped_tf.records.formats import aligned
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Fields, Record, name_key

MIN_PAIRS = 20
_PROSE_WORDS = 12
logger = logging.getLogger(__name__)


def read(files: Files, fields: Fields, style: str) -> list[Record]:
    """Gives the distinct pairs of `style`: all, unless the records' own styles differ.

    If the files hold only titles, the pairs have no sources.
    """
    records = _pairs_or_titles(files, fields)
    has_sources = any(record.source for record in records)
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

    def is_whole(record: Record) -> bool:
        return bool(record.target and (record.source or not has_sources))

    if lacking := [record for record in records if not is_whole(record)]:
        logger.warning(
            "Skipped %d records with no source or no target, the first at %s.",
            *(len(lacking), lacking[0].where),
        )
    pairs = {(r.source, r.target): r.as_pair(style) for r in records if is_whole(r)}
    if len(pairs) < MIN_PAIRS:
        raise ShapedError(
            f"Too few {'pairs' if has_sources else 'titles'}: {files} has {len(pairs)} distinct "
            f"ones for {style!r}. "
            f"A style needs at least {MIN_PAIRS}, and learns well from a few hundred."
        )
    return list(pairs.values())


def _pairs_or_titles(files: Files, fields: Fields) -> list[Record]:
    paths = expand(files)
    is_paired = fields.source_field or any(map(aligned.target_file, paths))
    required = ("source", "target") if is_paired else ("target",)
    records = [record for record in read_records(paths, fields, required) if not record.blank]
    if not any(record.source for record in records):
        for record in records:
            for name, value in record.fields.items():
                is_prose = isinstance(value, str) and len(value.split()) >= _PROSE_WORDS
                if is_prose and len(value) > 1.5 * len(record.target) and len(record.fields) > 1:
                    raise ShapedError(
                        f"{record.where}: no source column, but {name!r} holds a text. Name it "
                        "with --source_field, or leave it out to learn from the titles alone."
                    )
    return records


class Lessons(NamedTuple):
    """What `update` learns from, in the model's spelling of each style.

    Attributes:
        accepted: Those among the `pairs` that the model wrote, and an editor took as they were.
        rejected: The model's headlines that the `corrections` replaced, where those are known.
    """

    pairs: list[Record]
    corrections: list[Record]
    accepted: Sequence[Record] = ()
    rejected: Sequence[Record] = ()


def read_lessons(
    pairs: Files | None, corrections: Files | None, fields: Fields, styles: Sequence[str]
) -> Lessons:
    """Reads both. The last title for a text and a style stands, and a correction over a pair.

    A record of `corrections` whose `corrected` is false was only accepted, and counts as a pair.
    """
    if not (pairs or corrections):
        raise ShapedError("Give --input, --corrections or both.")
    spellings = {name_key(style): style for style in styles}
    latest: dict[tuple[str, str], tuple[Record, bool]] = {}
    accepted, rejected = [], []
    for files, columns, corrects in ((pairs, fields, False), (corrections, Fields(), True)):
        for record in read_records(files, columns, ("source", "target")) if files else ():
            if not (record.source and record.target):
                if not record.blank:
                    logger.warning("%s: skipped, no source or no target.", record.where)
                continue
            style = spellings.get(name_key(record.style or (styles[0] if not styles[1:] else "")))
            if style is None and not record.style and record.fields.get("blend"):
                logger.warning("%s: skipped, a blend that is filed under no style.", record.where)
                continue
            if style is None:
                raise ShapedError(
                    f"{record.where}: the model has no style {record.style!r}, only "
                    f"{_some(styles)}. Name the column with --style_field, or use add_style first."
                )
            is_accepted = str(record.fields.get("corrected")).lower() == "false"
            pair = record.as_pair(style)
            latest[pair.source, style] = pair, corrects and not is_accepted
            if corrects and is_accepted:
                accepted.append(pair)
            elif corrects and (suggested := record.fields.get("suggested")):
                rejected.append(Record(record.text, str(suggested), style))
    if not latest:
        raise ShapedError(f"{pairs or corrections}: no pair to learn from.")
    plain, corrected = ([r for r, its in latest.values() if its == kind] for kind in (False, True))
    return Lessons(plain, corrected, accepted, rejected)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (", ..." if names[8:] else "")
