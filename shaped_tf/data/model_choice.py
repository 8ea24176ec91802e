"""Which model suits a corpus. `train` follows this choice unless it is told otherwise."""

import collections
import os
from collections.abc import Sequence
from typing import Any

from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.spool import Pair
from shaped_tf.text import english, templates

LARGE_CORPUS = 50_000
"""From this many pairs, the ready model could read only a small part of them in an hour."""

_SAMPLE = 2000
_ENGLISH_FUNCTION_WORDS = 0.2
_TEMPLATED = 0.2


def choose(
    sample: Sequence[Pair], pairs: int, options: PrepareOptions, preset: str | None
) -> dict[str, Any]:
    """Gives the `options` of `train` for a corpus of `pairs`, and the `reason` for them."""
    if options.vocabulary_from:
        reason = "Train it with --warm_start, since it has another model's subwords."
        return {"options": {}, "reason": reason}
    if name := options.pretrained:
        name = os.path.abspath(name) if os.path.isdir(name) else name
        return _choice({"pretrained": name}, name, "the data was prepared for it")
    if preset or options.vocab_size or options.lexicon or options.rewrites:
        return _choice({"preset": "small"}, "a new GRU model", "prepare was given options for one")
    if reason := _reason_for_a_gru(sample[:_SAMPLE], pairs):
        return _choice({"preset": "small"}, "a new GRU model", reason)
    reason = f"the pairs are English prose, and {pairs:,} are too few to teach a GRU to write"
    return _choice({"preset": "ready"}, "the ready model", reason)


def _choice(options: dict[str, str], name: str, reason: str) -> dict[str, Any]:
    return {"options": options, "reason": f"Training starts from {name}, because {reason}."}


def _reason_for_a_gru(sample: Sequence[Pair], pairs: int) -> str:
    if pairs >= LARGE_CORPUS:
        return f"{pairs:,} pairs are enough for it, and it trains and writes far faster"
    if _function_share(sample) < _ENGLISH_FUNCTION_WORDS:
        return "the ready model reads only English prose, which these texts are not"
    if _templated_share(sample) >= _TEMPLATED:
        return "the titles follow templates, which it learns quickly"
    return ""


def _function_share(sample: Sequence[Pair]) -> float:
    words = [word for pair in sample for word in pair.source.decode().lower().split()]
    return sum(word in english.FUNCTION for word in words) / max(len(words), 1)


def _templated_share(sample: Sequence[Pair]) -> float:
    titles, texts = collections.defaultdict(list), collections.defaultdict(list)
    for pair in sample:
        titles[pair.style].append(pair.target.decode())
        texts[pair.style].append(pair.source.decode())
    shared = (len(own) * templates.shared_share(own, texts[s]) for s, own in titles.items())
    return sum(shared) / len(sample)
