"""Comparing a model before and after an update, pair by pair."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from shaped_tf.common import text_table
from shaped_tf.evaluation.rouge import rouge
from shaped_tf.inference.headliner import UNJUDGED, Headliner
from shaped_tf.records.record import Record

_ALL = "(all)"
_MEASURES = {"rougeL": ("ROUGE-L", 0.1), "supported": ("support", 0.5)}
"""Each one's name, and the loss in points that is never held against an update."""


class Comparison(NamedTuple):
    """A row for each style and kind of held-out pairs, and the ways in which the new is worse."""

    rows: list[dict[str, Any]]
    worse: list[str]

    def table(self) -> str:
        """Lays the rows out for reading."""
        names = ["Style", "Held out", "Pairs", "ROUGE-L, old", "new", "Supported, old", "new"]
        rows = [
            [row["style"], row["held_out"], str(row["pairs"])]
            + [f"{row[measure][model]:.1f}" for measure in _MEASURES for model in ("old", "new")]
            for row in self.rows
        ]
        return text_table.aligned([names, *rows], left=2)


def compare(old: Headliner, new: Headliner, held_out: Mapping[str, Sequence[Record]]) -> Comparison:
    """Scores both models on each kind of held-out pairs."""
    records = [record for some in held_out.values() for record in some]
    kinds = np.array([kind for kind, some in held_out.items() for _ in some])
    styles = np.array([record.style for record in records])
    before, after = _scores(old, records), _scores(new, records)
    groups = {
        (style, kind): (styles == style) & (kinds == kind)
        for style in old.styles
        for kind in held_out
    }
    groups[_ALL, "both"] = np.ones(len(records), bool)
    rows, worse = [], []
    for (style, kind), chosen in groups.items():
        if not chosen.any():
            continue
        row: dict[str, Any] = {"style": style, "held_out": kind, "pairs": int(chosen.sum())}
        for measure, (name, allowed) in _MEASURES.items():
            was, now = before[measure][chosen], after[measure][chosen]
            row[measure] = {"old": float(was.mean()), "new": float(now.mean())}
            # Any retraining moves some headlines, and among many rows one falls by chance.
            errors = 1 if style == _ALL else 2
            noise = errors * np.std(now - was) / np.sqrt(len(now))
            if len(now) >= 10 and (loss := was.mean() - now.mean()) > allowed + noise:
                worse.append(f"{name} fell by {loss:.1f} for {style} on {kind} pairs")
        rows.append(row)
    return Comparison(rows, worse)


def _scores(model: Headliner, records: Sequence[Record]) -> dict[str, np.ndarray]:
    results = model.generate([r.text for r in records], [r.style for r in records], **UNJUDGED)
    rouge_l = rouge([r.headline for r in results], [r.target for r in records])[:, 2]
    # What the house's own title says too is no invention.
    supported = [
        bool(result.headline) and all(w.lower() in r.target.lower() for w in result.unsupported)
        for result, r in zip(results, records, strict=True)
    ]
    return {"rougeL": rouge_l, "supported": 100 * np.array(supported, float)}
