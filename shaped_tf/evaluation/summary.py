"""An evaluation as plain-text tables."""

from collections.abc import Mapping
from typing import Any

from shaped_tf.common.text_table import aligned
from shaped_tf.evaluation.rouge import NAMES
from shaped_tf.evaluation.support import ENTAILED

Report = Mapping[str, Any]


def format_report(report: Report) -> str:
    """Lays out what `score_headlines` or `score_model` returned."""
    groups = [("all", report), *report["styles"].items()]
    sections = [_rouge(groups), _measures(groups, report.get("style_control"))]
    if "supported" in report:
        sections.append(_support(groups))
    if (classifier := report.get("classifier")) and classifier["confusion"]:
        sections.append(_confusion(classifier))
    return "\n\n".join(sections)


def _rouge(groups: list[tuple[str, Report]]) -> str:
    def cell(scores: Report, name: str) -> str:
        low, high = scores["intervals"][name]
        return f"{scores[name]:.1f} ±{(high - low) / 2:.1f}"

    rows = [["style", "system", "pairs", "ROUGE-1", "ROUGE-2", "ROUGE-L"]]
    for style, group in groups:
        rows.append([style, "model", str(group["pairs"]), *(cell(group, n) for n in NAMES)])
        if lead := group.get("baseline"):
            rows.append(
                ["", f"first {lead['lead_words']} words", "", *(cell(lead, n) for n in NAMES)]
            )
    method = f"Stemmed {groups[0][1]['measure']}"
    if limit := groups[0][1]["byte_limit"]:
        method += f" of the first {limit} bytes"
    return f"{aligned(rows, left=2)}\n{method}, ± half of the 95% bootstrap interval."


def _measures(groups: list[tuple[str, Report]], control: Report | None) -> str:
    rows = [["style", "cased ROUGE-L", "words", "unsupported", "style recognised"]]
    recognised = [None] * len(groups)
    notes = ["In brackets: the same for the references."]
    if control:
        recognised = [control["recognised"], *(control["styles"].get(s) for s, _ in groups[1:])]
        notes.append(
            "Recognised: how often a separate classifier finds the style that was asked for "
            f"(chance: {control['chance']:.0f}%)."
        )
    for (style, group), share in zip(groups, recognised, strict=True):
        unsupported = ""
        if "unsupported" in group:
            unsupported = f"{group['unsupported']:.1f}% ({group['reference_unsupported']:.1f}%)"
        words = f"{group['words']:.1f} ({group['reference_words']:.1f})"
        shown = "" if share is None else f"{share:.1f}%"
        rows.append([style, f"{group['cased']['rougeL']:.1f}", words, unsupported, shown])
    if rows[1][3]:
        notes.insert(1, "Unsupported: headlines with a name or number that the lead lacks.")
    if control and control["references"] is not None:
        rows[1][4] += f" ({control['references']:.1f}%)"
    used = [i for i, cell in enumerate(rows[1]) if cell]
    return "\n".join([aligned([[row[i] for i in used] for row in rows], left=1), *notes])


def _support(groups: list[tuple[str, Report]]) -> str:
    report = groups[0][1]
    rows = [["style", "supported"], *([name, f"{g['supported']:.1f}%"] for name, g in groups)]
    method = "the model finds no word of it unsupported. --verifier asks for a second opinion"
    if report.get("verifier"):
        method = f"{report['verifier']} finds it entailed, with a probability over {ENTAILED}"
    tables = [f"{aligned(rows, left=1)}\nSupported: {method}."]
    if points := report.get("coverage"):
        rows = [["min_confidence", "kept", "supported, of those"]]
        rows += [
            [f"{p['min_confidence']:.2f}", f"{p['coverage']:.0f}%", f"{p['precision']:.1f}%"]
            for p in points
        ]
        tables.append(aligned(rows, left=1))
    return "\n\n".join(tables)


def _confusion(classifier: Report) -> str:
    confusion = classifier["confusion"]
    rows = [["true \\ guessed", *next(iter(confusion.values()))]]
    rows += [[style, *map(str, counts.values())] for style, counts in confusion.items()]
    if classifier["accuracy"] is None:
        return aligned(rows, left=1)
    return f"{aligned(rows, left=1)}\nClassifier accuracy: {classifier['accuracy']:.1f}%."
