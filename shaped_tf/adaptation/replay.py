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
_REHEARSED = 300
_LOW_RANK_PAIRS = 100  # Held out, and the fewest replayed: each takes such a model a second.
logger = logging.getLogger(__name__)


class Plan(NamedTuple):
    """Pairs to train on, with repeats for weight, and "old" and "new" held-out pairs.

    Attributes:
        changed: The styles whose corrections follow another template than their old pairs.
        templated: Those corrections.
        mixed: All the lessons among old pairs, unless `templated` has them all.
    """

    changed: list[str]
    templated: list[Record]
    mixed: list[Record]
    held_out: dict[str, list[Record]]


def plan(
    model: Headliner,
    data: PreparedData,
    lessons: Lessons,
    outdated: Collection[str],
    options: UpdateOptions,
) -> Plan:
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
    is_large = bool(model.model_card.config.rank)
    if is_large:
        old = old[: max(_REPEATS * len(fresh), _LOW_RANK_PAIRS)]

    # An accepted headline is the old model's own, which would always win on it.
    its_own = {record.source for record in lessons.accepted}
    held_out = _hold_out([r for r in fresh if r.source not in its_own], random.Random(options.seed))
    unseen = {record.source for record in held_out}
    corrected = {(record.source, record.style) for record in lessons.corrections}
    pairs, corrections = (
        [r for r in some if r.source not in unseen] for some in (lessons.pairs, lessons.corrections)
    )
    weighted = (pairs + corrections * options.correction_weight) * _REPEATS
    templated = [record for record in corrections * _REPEATS if record.style in changed]
    mixed = []
    if pairs or any(record.style not in changed for record in corrections):
        replayed = [r for r in old if r.style not in obsolete and r.source not in unseen]
        mixed = weighted + [r for r in replayed if (r.source, r.style) not in corrected]
        for style in sorted({*model.styles} - {*changed} - {record.style for record in replayed}):
            logger.warning("%s has no old pairs to replay: it rehearses its own headlines.", style)
            mixed += _rehearsed(model, style, old)

    trained = {record.source for record in fresh}
    valid = (r for r in pipeline.records(data, "valid") if r.style not in obsolete)
    most = _LOW_RANK_PAIRS if is_large else _OLD_HELD_OUT
    old_held_out = itertools.islice((r for r in valid if r.source not in trained), most)
    return Plan(changed, templated, mixed, {"old": list(old_held_out), "new": held_out})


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
    written = zip(texts, model.generate(texts, style, candidates=1), strict=True)
    return [Record(text, result.headline, style) for text, result in written if result.headline]
