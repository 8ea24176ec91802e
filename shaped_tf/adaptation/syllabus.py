"""What an update trains on, and what it is judged on."""

import collections
import itertools
import logging
import random
from collections.abc import Collection, Sequence
from typing import NamedTuple

from shaped_tf.adaptation import templates
from shaped_tf.adaptation.config import UpdateOptions
from shaped_tf.adaptation.pairs import Lessons
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.inference.headliner import Headliner
from shaped_tf.records.record import Record

_HELD_OUT_ONE_IN, _MOST_HELD_OUT = 5, 100  # Of each style's new pairs.
_OLD_HELD_OUT = 1200
_LEAST_REPLAYED, _MOST_REPLAYED = 12_000, 60_000
_REPEATS = 2  # A word may be written once the headlines have it twice.
_TEMPLATE_PAIRS = 1500
_REHEARSED = 300
logger = logging.getLogger(__name__)


class Syllabus(NamedTuple):
    """Pairs to train on, with repeats for weight, and "old" and "new" held-out pairs.

    Attributes:
        changed: The styles whose corrections follow another template than their old pairs.
    """

    train: list[Record]
    held_out: dict[str, list[Record]]
    changed: list[str]


def plan(
    model: Headliner,
    data: PreparedData,
    lessons: Lessons,
    outdated: Collection[str],
    options: UpdateOptions,
) -> Syllabus:
    """Mixes the lessons with a sample of the old pairs.

    Args:
        outdated: The styles whose old pairs an earlier update has made obsolete.
    """
    fresh = [*lessons.pairs, *lessons.corrections]
    count = min(max(3 * _REPEATS * len(fresh), _LEAST_REPLAYED), _MOST_REPLAYED)
    old = list(itertools.islice(pipeline.records(data, "train"), count))
    changed = [s for s in model.styles if _has_changed(s, old, lessons.corrections)]
    for style in changed:
        logger.info("%s has a new template, so its old pairs are not replayed.", style)
    obsolete = {*changed, *outdated}

    held_out = _hold_out(fresh, random.Random(options.seed))
    unseen = {record.source for record in held_out}
    corrected = {(record.source, record.style) for record in lessons.corrections}
    train = [r for r in lessons.pairs if r.source not in unseen] * _REPEATS
    for style in model.styles:
        own = [r for r in lessons.corrections if r.style == style and r.source not in unseen]
        repeats = _REPEATS * options.correction_weight
        train += own * (
            max(repeats, _TEMPLATE_PAIRS // len(own or "_")) if style in changed else repeats
        )
    replayed = [r for r in old if r.style not in obsolete and r.source not in unseen]
    train += [r for r in replayed if (r.source, r.style) not in corrected]
    for style in model.styles:
        if style not in changed and not any(record.style == style for record in replayed):
            logger.warning(
                "%s has no old pairs to replay, so it rehearses its own headlines.", style
            )
            train += _rehearsed(model, style, old)

    trained = {record.source for record in fresh}
    valid = (r for r in pipeline.records(data, "valid") if r.style not in obsolete)
    valid = (record for record in valid if record.source not in trained)
    return Syllabus(
        train, {"old": list(itertools.islice(valid, _OLD_HELD_OUT)), "new": held_out}, changed
    )


def _has_changed(style: str, old: Sequence[Record], corrections: Sequence[Record]) -> bool:
    before, now = (
        [r.target for r in some if r.style == style][:1000] for some in (old, corrections)
    )
    return templates.has_changed(before, now)


def _hold_out(records: Sequence[Record], rng: random.Random) -> list[Record]:
    by_style = collections.defaultdict(list)
    for record in records:
        by_style[record.style].append(record)
    return [
        record
        for own in by_style.values()
        for record in rng.sample(own, min(len(own) // _HELD_OUT_ONE_IN, _MOST_HELD_OUT))
        if len(own) >= templates.LEAST_TITLES  # Of so few, each is better learned from.
    ]


def _rehearsed(model: Headliner, style: str, old: Sequence[Record]) -> list[Record]:
    """Pairs old texts, the style's own if it has any, with what the model writes for them now."""
    texts = [record.source for record in sorted(old, key=lambda r: r.style != style)[:_REHEARSED]]
    written = zip(texts, model.generate(texts, style), strict=True)
    return [Record(text, result.headline, style) for text, result in written if result.headline]
