"""What `segment` found, as plain text."""

import collections
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from shaped_tf.common.text_table import aligned

Report = Mapping[str, Any]
_ACCURACIES = ("type_accuracy", "token_accuracy")


def format_splits(report: Report) -> str:
    """Lays out one run. The scores come last, so that they stay on the screen."""
    splits = [["word", "stem", "suffix", "count"]]
    splits += [[s["word"], s["stem"], s["suffix"], f"{s['count']:,}"] for s in report["splits"]]
    suffixes = [["suffix", "types", "tokens"]]
    for suffix, tally in list(report["suffixes"].items())[:12]:
        suffixes.append([_named(suffix), f"{tally['types']:,}", f"{tally['tokens']:,}"])
    totals = (
        f"{report['types']:,} types and {report['tokens']:,} tokens at {report['tables']:,} "
        f"tables, with {len(report['suffixes']):,} suffixes."
    )
    scores = "Not scored: that needs a lemma and a Penn verb tag for each word."
    if report["scored_types"]:
        rows = {f"Discount {report['discount']:g}": report, "Never split": report["never_split"]}
        cells = [[name, *(f"{row[key]:.1%}" for key in _ACCURACIES)] for name, row in rows.items()]
        scores = aligned([["accuracy", "types", "tokens"], *cells])
    return "\n\n".join([aligned(splits, left=3), aligned(suffixes), totals, scores])


def format_comparison(report: Report) -> str:
    """Lays out a sweep of the discount: means over seeds, with their range."""
    systems = {f"Discount {row['discount']:g}": row["runs"] for row in report["discounts"]}
    systems |= {**report["baselines"], "Reference": [report["reference"]]}
    rows = [["", "commonest suffixes", "% of types", "% of tokens"]]
    for name, runs in systems.items():
        types: collections.Counter[str] = collections.Counter()
        for run in runs:
            types.update({suffix: tally["types"] for suffix, tally in run["suffixes"].items()})
        found = " ".join(_named(suffix) for suffix, _ in types.most_common(6))
        rows.append([name, found, *(_spread([run[key] for run in runs]) for key in _ACCURACIES)])
    return aligned(rows, left=2)


def _named(suffix: str) -> str:
    return f"-{suffix}" if suffix else "none"


def _spread(values: Sequence[float]) -> str:
    mean = f"{100 * statistics.fmean(values):.1f}"
    return f"{mean} ({100 * min(values):.1f}-{100 * max(values):.1f})" if values[1:] else mean
