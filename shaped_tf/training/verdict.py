"""What a finished run is worth: scores beside baselines, sample headlines and the next step."""

import statistics
import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from shaped_tf.common import text_table

if TYPE_CHECKING:
    from shaped_tf.training.validation import Written

_SAMPLES = 5
_SAMPLE_CHARACTERS = 240
_COLUMNS = {"model": "this model", "start": "before training", "lead": "copying the lead"}


def scores(written: "Written") -> dict[str, float]:
    """Gives each style's mean ROUGE-L."""
    from shaped_tf.evaluation.rouge import rouge  # It is slow to import.

    if not written:
        return {}
    found = rouge([headline for _, headline in written], [r.target for r, _ in written])[:, 2]
    styles = [record.style for record, _ in written]
    return {
        style: round(float(found[[own == style for own in styles]].mean()), 1)
        for style in sorted(set(styles))
    }


def make(written: "Written", at_start: Mapping[str, float]) -> dict[str, Any]:
    """Sums up the kept weights' validation headlines.

    Args:
        at_start: The `scores` of the weights that the run started from, if those were trained.
    """
    by_style: dict[str, Written] = {}
    for pair in written:
        by_style.setdefault(pair[0].style, []).append(pair)
    rows = {}
    for style, own in sorted(by_style.items()):
        words = round(statistics.fmean(len(record.target.split()) for record, _ in own))
        copied = [(record, " ".join(record.source.split()[:words])) for record, _ in own]
        rows[style] = {
            "pairs": len(own),
            "model": scores(own)[style],
            "lead": scores(copied)[style],
        }
        if style in at_start:
            rows[style]["start"] = at_start[style]
    in_turn = [own[rank] for rank in range(_SAMPLES) for own in by_style.values() if own[rank:]]
    samples = [
        {
            "style": record.style,
            "text": textwrap.shorten(record.source, _SAMPLE_CHARACTERS),
            "title": record.target,
            "headline": headline,
        }
        for record, headline in in_turn[:_SAMPLES]
    ]
    return {"styles": rows, "samples": samples}


def describe(verdict: Mapping[str, Any], model_dir: str, from_ready: bool) -> str:
    """Lays out what `make` gave."""
    rows = verdict["styles"]
    names = _COLUMNS | ({"start": "ready model, untrained"} if from_ready else {})
    shown = [key for key in names if all(key in row for row in rows.values())]
    table = [["style", "pairs", *(names[key] for key in shown)]]
    table += [[s, str(row["pairs"]), *(f"{row[k]:.1f}" for k in shown)] for s, row in rows.items()]
    sections = [f"ROUGE-L on the validation pairs:\n{text_table.aligned(table)}"]
    sections += [
        "[{style}] {text}\n  your title: {title}\n  the model:  {headline}".format_map(sample)
        for sample in verdict["samples"]
    ]
    return "\n\n".join([*sections, _next_step(rows, model_dir, from_ready)])


def _next_step(rows: Mapping[str, Mapping[str, float]], model_dir: str, from_ready: bool) -> str:
    def mean(key: str) -> float:
        weights = [row["pairs"] for row in rows.values()]
        return statistics.fmean([row.get(key, 0.0) for row in rows.values()], weights)

    if any("start" in row for row in rows.values()) and mean("model") <= mean("start"):
        return (
            "Next: these pairs did not improve on the model that training started from. "
            "Keep using that, or add pairs whose titles say what their texts do."
        )
    if mean("model") <= mean("lead"):
        other = "" if from_ready else " For English prose, try --preset=ready in a new --model_dir."
        return f"Next: add pairs or train longer, as copying the lead does as well.{other}"
    return (
        "Next: ROUGE does not show whether a headline is true, so read some for new texts.\n"
        f"  shaped-tf predict --model={model_dir} --input=FILE --output=titled.xlsx"
    )
