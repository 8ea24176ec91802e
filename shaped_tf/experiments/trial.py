"""Scoring one trained model as one system, down to each pair."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from shaped_tf.evaluation import scoring
from shaped_tf.evaluation.config import EvaluateOptions
from shaped_tf.experiments.corpus import Corpus
from shaped_tf.experiments.systems import System
from shaped_tf.inference.headliner import Headliner, Result
from shaped_tf.records.record import Record


class Suite:
    """One model for each style, behind the part of `Headliner` that scoring uses."""

    def __init__(self, models: Sequence[Headliner]) -> None:
        self._models = {model.styles[0]: model for model in models}
        self.styles, self.model_card = tuple(self._models), models[0].model_card

    def known_style(self, name: str) -> str | None:
        return name if name in self._models else None

    def generate(self, texts: list[str], style: str | list[str], **options: Any) -> list[Result]:
        return self._each("generate", [texts], style, options)

    def score(
        self, texts: list[str], headlines: list[str], style: list[str], **options: Any
    ) -> list[float]:
        return self._each("score", [texts, headlines], style, options)

    def _each(
        self, method: str, columns: list[list[str]], style: str | list[str], options: dict[str, Any]
    ) -> list[Any]:
        styles = [style] * len(columns[0]) if isinstance(style, str) else style
        found: dict[int, Any] = {}
        for name in dict.fromkeys(styles):
            rows = [row for row, wanted in enumerate(styles) if wanted == name]
            own = [[column[row] for row in rows] for column in columns]
            found.update(
                zip(rows, getattr(self._models[name], method)(*own, **options), strict=True)
            )
        return [found[row] for row in range(len(styles))]


def score(
    model: Headliner | Suite,
    system: System,
    corpus: Corpus,
    options: EvaluateOptions,
    decoding: Mapping[str, Any],
) -> dict[str, Any]:
    """Gives `evaluate`'s `report` and the columns of `pairs`, for `seen` and `unseen` styles."""
    headliner, options = cast(Headliner, model), options.replace(**system.decoding)
    if not system.needs_style:  # Such a system cannot be asked for a style.
        options = options.replace(style_leads=0)

    def test(records: list[Record]) -> dict[str, Any]:
        leads, targets = [r.text for r in records], [r.target for r in records]
        styles = scoring.styles_asked(headliner, records, options)
        results = headliner.generate(leads, styles, **scoring.scored(decoding))
        headlines = [result.headline for result in results]
        least = decoding.get("min_style_weight")
        log_probs = headliner.score(leads, targets, styles, min_style_weight=least)
        pairs = {
            "style": [record.style for record in records],
            "headline": headlines,
            "rouge": scoring.pair_scores(headlines, records, options).round(4).tolist(),
            "log_prob": [round(value, 4) for value in log_probs],
            "style_probs": [[round(p, 4) for p in r.style_probs.values()] for r in results],
        }
        report = scoring.score_results(headliner, records, results, options, decoding)
        return {"report": report, "pairs": pairs}

    tests = {"seen": corpus.seen, "unseen": [] if system.needs_style else corpus.unseen}
    return {name: test(records) for name, records in tests.items() if records}
