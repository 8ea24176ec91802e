"""Headlining a stream of records of any length."""

import dataclasses
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from shaped_tf.inference.headliner import BATCH_SIZE, Headliner, Result, Style, Verdict
from shaped_tf.records.record import Record

_BATCHES_AT_A_TIME = 16
_CHARACTERS_AT_A_TIME = 2**24
logger = logging.getLogger(__name__)


def headline_records(
    model: Headliner,
    records: Iterable[Record],
    style: Style,
    score_targets: bool,
    **options: Any,
) -> Iterator[tuple[Record, Result]]:
    """Yields each record with its result, in order. A `style` overrides the records' own."""
    truncated = withheld = 0
    for chunk in chunks(records, options.get("batch_size")):
        results = headline_chunk(model, chunk, style, score_targets, **options)
        withheld += sum(bool(result.draft) for result in results)
        truncated += sum(result.truncated for result in results)
        yield from zip(chunk, results, strict=True)
    warn_truncated(model, truncated)
    warn_withheld(withheld)


def headline_chunk(
    model: Headliner, chunk: list[Record], style: Style, score_targets: bool, **options: Any
) -> list[Result]:
    """Gives some records' results."""
    leads = [record.text for record in chunk]
    styles = [record.style if style is None else style for record in chunk]
    results = model.generate(leads, styles, **options)
    for record, result in zip(chunk, results, strict=True):
        if result.unmet and record.source:
            logger.warning("%s: the headline lacks %s.", record.where, ", ".join(result.unmet))
    if not score_targets:
        return results
    targets, least = [record.target for record in chunk], options.get("min_style_weight")
    scores = model.score(leads, targets, styles, options.get("batch_size"), min_style_weight=least)
    return [
        dataclasses.replace(result, target_log_prob=score)
        for result, score in zip(results, scores, strict=True)
    ]


def check_records(
    model: Headliner, records: Iterable[Record], style: Style, **options: Any
) -> Iterator[tuple[Record, Verdict]]:
    """Yields each record with the verdict on its target, in order."""
    for chunk in chunks(records, options.get("batch_size")):
        leads, targets = [record.text for record in chunk], [record.target for record in chunk]
        styles = [record.style if style is None else style for record in chunk]
        yield from zip(chunk, model.check(leads, targets, styles, **options), strict=True)


def chunks(
    records: Iterable[Record], batch_size: int | None, batches: int = _BATCHES_AT_A_TIME
) -> Iterator[list[Record]]:
    """Groups records into several batches' worth, or fewer if their texts are huge."""
    most = max(batch_size or BATCH_SIZE, 1) * batches
    chunk, characters = [], 0
    for record in records:
        chunk.append(record)
        characters += len(record.source)
        if len(chunk) == most or characters > _CHARACTERS_AT_A_TIME:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def warn_withheld(count: int) -> None:
    """Says how many headlines were too doubtful to give, if any were."""
    if count:
        logger.warning(
            "Headlines withheld as too doubtful: %d. Each is the `draft` of its row in --output or "
            "--output_format=jsonl, and --min_confidence=0 gives them all.",
            count,
        )


def warn_truncated(model: Headliner, count: int) -> None:
    """Says how many leads were too long, if any were."""
    sentences = (model.model_card.reading or {}).get("lead_sentences")
    if count and sentences:
        logger.info("Texts of which only the first %d sentences were read: %d.", sentences, count)
    elif count:
        limit = model.model_card.config.max_source_length
        logger.warning("Leads truncated to the model's %d tokens: %d.", limit, count)
