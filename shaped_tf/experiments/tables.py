"""An experiment's results as tables of text, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from shaped_tf.common.text_table import aligned
from shaped_tf.evaluation.rouge import NAMES
from shaped_tf.experiments import paper

Results = Mapping[str, Any]
_PAPER = "Paper, on Gigaword"
_OTHER_CORPUS = "The paper's column is from another corpus: compare its gaps, not its values."


class Table(NamedTuple):
    """Rows of cells, of which the first is the header."""

    title: str
    rows: list[list[str]]
    note: str

    def as_text(self) -> str:
        """Lays the table out for a terminal."""
        return f"{self.title}\n{aligned(self.rows)}\n{self.note}"


def make(results: Results) -> list[Table]:
    """Makes the tables that have anything to show."""
    tables = [
        _seen(results),
        _unseen(results),
        _differences(results, "seen", "Differences on the training styles"),
        _differences(results, "unseen", "Differences on unseen styles"),
        _measures(results),
    ]
    return [table for table in tables if len(table.rows) > 1]


def _cell(scores: Results, name: str) -> str:
    low, high = scores["intervals"][name]
    return f"{scores[name]:.2f} ±{(high - low) / 2:.2f}"


def _with(results: Results, test: str) -> dict[str, Results]:
    return {name: system[test] for name, system in results["systems"].items() if test in system}


def _by_seed(scores: Results) -> str:
    return " ".join(f"{value:.2f}" for value in scores["rougeL_by_seed"])


def _seen(results: Results) -> Table:
    rows = [["System", "ROUGE-1", "ROUGE-2", "ROUGE-L", "ROUGE-L by seed", "Loss", _PAPER]]
    systems = _with(results, "seen")
    for name, scores in systems.items():
        theirs = (*paper.SEEN_ROUGE_1_AND_2.get(name, ()), paper.SEEN_ROUGE_L[name])
        own = [*(_cell(scores, n) for n in NAMES), _by_seed(scores), f"{scores['loss']:.2f}"]
        rows.append([name, *own, " / ".join(f"{value:.2f}" for value in theirs)])
    if lead := next((s["baseline"] for n, s in systems.items() if "tagged" not in n), None):
        name = f"First {lead['lead_words']} words"
        rows.append([name, *(_cell(lead, n) for n in NAMES), "", "", ""])
    return Table(
        "Table 1. Test pairs in the training styles",
        rows,
        "± is half of the 95% bootstrap interval over pairs, each averaged over seeds. Loss is "
        f"the negative log-probability of a reference headline. {_OTHER_CORPUS}",
    )


def _unseen(results: Results) -> Table:
    rows = [["System and style", "ROUGE-1", "ROUGE-2", "ROUGE-L", "ROUGE-L by seed", _PAPER]]
    for name, scores in _with(results, "unseen").items():
        theirs = ", ".join(f"{k} {v:.2f}" for k, v in paper.UNSEEN_ROUGE_L.get(name, {}).items())
        rows.append([name, *(_cell(scores, n) for n in NAMES), _by_seed(scores), theirs])
        for style, own in scores["styles"].items():
            rows.append([f"  {style}", *(_cell(own, n) for n in NAMES), "", ""])
    return Table("Table 2. Test pairs in unseen styles", rows, _OTHER_CORPUS)


def _differences(results: Results, test: str, title: str) -> Table:
    def tested(found: Results) -> list[str]:
        low, high = found["interval"]
        p = "<0.001" if found["p"] < 0.001 else f"{found['p']:.3f}"
        return [f"{found['difference']:+.2f} ({low:+.2f} to {high:+.2f})", p]

    def theirs(first: str, second: str) -> str:
        if test == "seen":
            return f"{paper.SEEN_ROUGE_L[first] - paper.SEEN_ROUGE_L[second]:+.2f}"
        one, other = (paper.UNSEEN_ROUGE_L.get(name, {}) for name in (first, second))
        return ", ".join(f"{k} {one[k] - other[k]:+.2f}" for k in one if k in other)

    rows = [["Systems", "ROUGE-L (95% interval)", "p", "Loss (95% interval)", "p", _PAPER]]
    for found in results["comparisons"]:
        if found["test"] == test:
            names = found["first"], found["second"]
            cells = [*tested(found["rougeL"]), *tested(found["loss"]), theirs(*names)]
            rows.append([" minus ".join(names), *cells])
    return Table(
        title,
        rows,
        "p is from a two-sided paired t-test over pairs, not corrected for the number of tests. It "
        "says whether these models differ, so also see how far apart a system's seeds are.",
    )


def _measures(results: Results) -> Table:
    def share(value: float | None) -> str:
        return "" if value is None else f"{value:.1f}%"

    rows = [["System", "Parameters", "Cased ROUGE-L", "Words", "Unsupported"]]
    rows[0] += ["Style recognised", "Classifier"]
    for name, scores in _with(results, "seen").items():
        rows.append(
            [
                name,
                f"{results['systems'][name]['parameters']:,}",
                f"{scores['cased_rougeL']:.2f}",
                f"{scores['words']:.1f} ({scores['reference_words']:.1f})",
                f"{share(scores['unsupported'])} ({share(scores['reference_unsupported'])})",
                share(scores["style_recognised"]),
                share(scores["classifier_accuracy"]),
            ]
        )
    return Table(
        "Style and faithfulness",
        rows,
        "In brackets: the references. Unsupported: headlines with a name or number that the lead "
        "lacks. Recognised: how often a separate classifier finds the style that was asked for.",
    )
