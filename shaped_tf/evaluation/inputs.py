"""Reading what `evaluate` scores."""

import dataclasses
import logging

from shaped_tf.common.errors import ShapedError
from shaped_tf.records.files import Files, expand
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Fields, Record

logger = logging.getLogger(__name__)


def read_pairs(
    files: Files, fields: Fields, others: Files | None = None, style_column: str = ""
) -> list[Record]:
    """Reads the records that have a source and a target."""
    records = list(read_records(files, fields, ("source", "target"), style_column=style_column))
    records = _with_others(records, files, others, fields)
    return [records[i] for i in _scorable(records, files)]


def read_aligned(
    predictions: Files, references: Files, fields: Fields, others: Files | None = None
) -> tuple[list[str], list[Record]]:
    """Reads headlines, as `predict` writes them, and the reference on the same line as each."""
    as_written = Fields(target_field="headline")
    written = list(read_records(predictions, as_written, ("target",), optional=()))
    records = list(read_records(references, fields, ("target",)))
    _match(written, predictions, records, references)
    records = _with_others(records, references, others, fields)
    rows = _scorable(records, references)
    return [written[i].target for i in rows], [records[i] for i in rows]


def _match(headlines: list[Record], path: Files, records: list[Record], files: Files) -> None:
    """Makes two lists equally long by dropping blank lines from an end, or raises."""
    for longer, shorter in ((headlines, records), (records, headlines)):
        while len(longer) > len(shorter) and longer[-1].blank:
            longer.pop()
    if len(headlines) != len(records):
        raise ShapedError(f"{path} has {len(headlines)} headlines, but {files} has {len(records)}.")


def _with_others(
    records: list[Record], files: Files, others: Files | None, fields: Fields
) -> list[Record]:
    """Gives each record the reference, if any, on its line of each of the `others`."""
    for path in expand(others) if others else ():
        more = list(read_records(path, fields, ("target",), optional=()))
        _match(more, path, records, files)
        records = [
            dataclasses.replace(record, other_targets=(*record.other_targets, other.target))
            if other.target
            else record
            for record, other in zip(records, more, strict=True)
        ]
    return records


def _scorable(records: list[Record], files: Files) -> list[int]:
    rows = [i for i, record in enumerate(records) if record.target]
    if not rows:
        raise ShapedError(f"{files}: no record has a reference headline.")
    if lacking := [record for record in records if not record.target and not record.blank]:
        logger.warning(
            "Skipped %d records with no reference headline, the first at %s.",
            *(len(lacking), lacking[0].where),
        )
    return rows
