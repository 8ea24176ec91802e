"""Writing a teacher's headlines as training pairs, a part at a time."""

import hashlib
import json
import logging
import re
from collections.abc import Iterable, Mapping
from typing import Any

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.iterables import batched
from shaped_tf.data import samples
from shaped_tf.inference.headliner import Headliner
from shaped_tf.records.record import Record

LEADS_PER_PART = 512
_PART = re.compile(r"part-(\d+)-[0-9a-f]{8}\.jsonl")
_LATER = (
    "candidates",
    "grounded",
    "caution",
    "min_confidence",
    "suggestions",
    "include",
    "exclude",
    "style_strength",
)
logger = logging.getLogger(__name__)


def distill(
    teacher: Headliner,
    records: Iterable[Record],
    output_dir: storage.PathLike,
    styles: str,
    own_style: bool,
    decoding: Mapping[str, Any],
) -> dict[str, int]:
    """Writes the parts that `output_dir` lacks, and counts the leads and the parts.

    A part's name ends in a digest of what made it, so another run's is never taken for it.
    """
    names = [name.strip() for name in styles.split(",") if name.strip()] or teacher.styles
    for name in names:
        if not teacher.known_style(name):
            raise ShapedError(f"The model has no style {name!r}: {', '.join(teacher.styles)}.")
    chosen = list(dict.fromkeys(teacher.known_style(name) or "" for name in names))

    def wanted(record: Record) -> list[str]:
        own = teacher.known_style(record.style) if own_style else None
        return [style for style in chosen if own in (None, style)]

    settings = teacher.options.replace(**teacher.options.pick(decoding)).to_dict()
    # Where they were not asked for, parts keep the names that they had before these options.
    settings = {k: v for k, v in settings.items() if k not in _LATER or decoding.get(k) is not None}
    storage.makedirs(output_dir)
    found = filter(None, map(_PART.fullmatch, storage.listdir(output_dir)))
    unchecked = {match[0]: int(match[1]) for match in found}
    missing: dict[str, list[tuple[str, str]]] = {}
    counts = {"leads": 0, "parts": 0, "parts_kept": 0}
    for number, part in enumerate(batched((r for r in records if r.source), LEADS_PER_PART)):
        jobs = [(record.text, style) for record in part for style in wanted(record)]
        recipe = json.dumps([teacher.card, settings, jobs], sort_keys=True).encode()
        name = f"part-{number:05d}-{hashlib.sha256(recipe).hexdigest()[:8]}.jsonl"
        counts["leads"] += len(part)
        counts["parts"] += 1
        if unchecked.pop(name, None) is None:
            missing[name] = jobs
        else:
            counts["parts_kept"] += 1
        if number in unchecked.values():
            break
        # Nothing is written until every part that is there has proved to be this run's.
        if missing and not unchecked:
            for name in list(missing):
                _write_part(teacher, storage.join(output_dir, name), missing.pop(name), decoding)
            logger.info("Headlined %s leads.", f"{counts['leads']:,}")
    if not counts["leads"]:
        raise ShapedError("The input has no leads.")
    if unchecked:
        raise ShapedError(
            f"{output_dir} holds {min(unchecked)}, which this model, input and options did not "
            "make. Choose a new --output_dir."
        )
    return counts


def _write_part(
    teacher: Headliner, path: str, jobs: list[tuple[str, str]], decoding: Mapping[str, Any]
) -> None:
    leads, styles = [lead for lead, _ in jobs], [style for _, style in jobs]
    written = zip(leads, teacher.generate(leads, styles, **decoding), styles, strict=True)
    pairs = (Record(lead, result.headline, style) for lead, result, style in written)
    storage.write_bytes(path, samples.to_jsonl(pair for pair in pairs if pair.target))
