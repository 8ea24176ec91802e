"""How a model of an earlier format differs from today's. Loading bridges that, and edits no file.

| Format | Adds |
|---|---|
| 1 | The first release |
| 2 | Grounding, with `wording.json`; later, the card's `reading`, with `reading.json` |
| 3 | Candidates, a fitted confidence with its `calibration`, and house `rules` |

To change the format, raise `FORMAT_VERSION` and add a step to `_CARD_STEPS`.
"""

from collections.abc import Callable
from typing import Any

FORMAT_VERSION = 3
"""Of model directories and of exports, which hold the same card."""


def has_part(stored: dict[str, Any], name: str) -> bool:
    """Tells whether the model that a stored card describes was written with the file `name`."""
    if name == "wording.json":
        return stored["format_version"] >= 2
    if name == "reading.json":
        return "reading" in stored
    return True


def current_card(stored: dict[str, Any]) -> dict[str, Any]:
    """Gives a stored card as today's format would have it."""
    card = stored
    for version in range(stored["format_version"], FORMAT_VERSION):
        card = _CARD_STEPS[version](card)
    return card | {"format_version": FORMAT_VERSION}


def _card_1_to_2(card: dict[str, Any]) -> dict[str, Any]:
    training = card.get("training", {})
    # With no caution, grounding changes a headline only if it breaks a rule.
    grounding = {"grounded": training.get("preset") != "paper", "caution": 0.0}
    return card | {
        "decoding": grounding | card.get("decoding", {}),
        "training": {"min_support": 0.0} | training,  # It read every pair.
    }


def _card_2_to_3(card: dict[str, Any]) -> dict[str, Any]:
    decoding = dict(card.get("decoding", {}))
    if not decoding.get("min_confidence"):  # 0 was the default, and not a choice.
        decoding["min_confidence"] = None
    return card | {"decoding": decoding}


_CARD_STEPS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {
    1: _card_1_to_2,
    2: _card_2_to_3,
}
"""Each takes a card of that format to the next."""
