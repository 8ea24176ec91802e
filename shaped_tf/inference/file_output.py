"""Headlining all of a file's records into another file, a part at a time."""

import hashlib
import json
import logging
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import tqdm

from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference import streaming
from shaped_tf.inference.headliner import Headliner, Result, Style
from shaped_tf.records.record import Record
from shaped_tf.records.writing.output import OutputFile

_BATCHES_IN_A_PART = 8
_OCCASIONAL = ("draft", "unmet", "truncated", "unfamiliar", "target_log_prob", "error")
logger = logging.getLogger(__name__)


def title(
    model: Headliner,
    records: Iterable[Record],
    file: OutputFile,
    style: Style,
    score_targets: bool,
    **options: Any,
) -> list[tuple[Record, Result]]:
    """Writes the file, with whatever parts a run of the same model and options left of it."""
    settings = model.options.for_request(**DecodeOptions.pick(options))
    rows = list(records)  # A bad record is better reported now than after an hour.
    start(file, rows, settings)
    others = {name: options.get(name) for name in ("prefix", "attention", "verifier")}
    recipe = [model.card, settings.to_dict(), others, style, score_targets]
    results: list[Result] = []
    resumed = 0
    with tqdm.tqdm(total=len(rows), unit=" rows", disable=None, file=sys.stderr) as bar:
        for part in streaming.chunks(rows, options.get("batch_size"), _BATCHES_IN_A_PART):
            key = _digest([recipe, [(r.text, r.target, r.style) for r in part]])
            if kept := file.read_part(key):
                results += map(Result.from_dict, kept)
                resumed += len(kept)
            else:
                found = streaming.headline_chunk(model, part, style, score_targets, **options)
                file.keep_part(key, [result.to_dict() for result in found])
                results += found
                if bar.disable:
                    logger.info("Headlined %s of %s rows.", f"{len(results):,}", f"{len(rows):,}")
            bar.update(len(part))
    if resumed:
        logger.info("Resumed: an earlier run had done %s rows.", f"{resumed:,}")
    streaming.warn_truncated(model, sum(result.truncated for result in results))
    streaming.warn_withheld(sum(bool(result.draft) for result in results))

    pairs = list(zip(rows, results, strict=True))
    write(file, pairs, settings)
    logger.info("Wrote %s rows to %s.", f"{len(rows):,}", file.path)
    return pairs


def start(file: OutputFile, rows: Sequence[Record], settings: DecodeOptions) -> None:
    """Refuses, before any headline is written, rows that the file could not hold with them."""
    file.start(rows, list(_all_columns([], settings.headlines)))


def write(
    file: OutputFile, pairs: Sequence[tuple[Record, Result]], settings: DecodeOptions
) -> None:
    """Writes each record with its result, to a file that has been started."""
    if file.suffix == ".jsonl":
        several = settings.headlines > 1
        file.write_objects(record.with_results(result.to_dict(several)) for record, result in pairs)
    else:
        file.write_table([record for record, _ in pairs], _columns(pairs, settings.headlines))


def _digest(recipe: Any) -> str:
    return hashlib.sha256(json.dumps(recipe, sort_keys=True, default=dict).encode()).hexdigest()


def _columns(pairs: Sequence[tuple[Record, Result]], headlines: int) -> dict[str, list[Any]]:
    """Lays results out. A column of warnings is there only if some row has one."""
    columns = _all_columns(pairs, headlines).items()
    return {name: values for name, values in columns if name not in _OCCASIONAL or any(values)}


def _all_columns(pairs: Sequence[tuple[Record, Result]], headlines: int) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for rank in range(headlines):
        found = [
            result.alternatives[rank] if record.source and result.alternatives[rank:] else None
            for record, result in pairs
        ]
        suffix = f"_{rank + 1}" if rank else ""
        columns[f"suggestion{suffix}" if rank else "headline"] = [
            each.headline if each else "" for each in found
        ]
        columns[f"confidence{suffix}"] = [each and round(each.confidence, 3) for each in found]
        columns[f"unsupported{suffix}"] = [
            "; ".join(each.unsupported) if each else "" for each in found
        ]
    return columns | {
        "draft": [result.draft for _, result in pairs],
        "unmet": ["; ".join(result.unmet) if record.source else "" for record, result in pairs],
        "truncated": [result.truncated for _, result in pairs],
        "unfamiliar": [result.unfamiliar for _, result in pairs],
        "target_log_prob": [result.target_log_prob for _, result in pairs],
        "error": [record.error for record, _ in pairs],
    }
