"""Scoring headlines against their references, and a model on a file of records."""

import random
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shaped_tf.common.errors import ShapedError
from shaped_tf.evaluation import bootstrap, style_judge, support
from shaped_tf.evaluation.config import EvaluateOptions
from shaped_tf.evaluation.faithfulness import Names
from shaped_tf.evaluation.rouge import NAMES, rouge
from shaped_tf.records.record import Record, name_key

if TYPE_CHECKING:
    from shaped_tf.inference.headliner import Headliner, Result, Style

Report = dict[str, Any]


def pair_scores(
    headlines: Sequence[str],
    records: Sequence[Record],
    options: EvaluateOptions,
    cased: bool = False,
) -> np.ndarray:
    """Gives each headline's ROUGE against all its record's references, `[pairs, 3]`."""
    references = [(record.target, *record.other_targets) for record in records]
    return rouge(headlines, references, cased, options.recall, options.byte_limit)


def score_headlines(
    headlines: Sequence[str],
    records: Sequence[Record],
    options: EvaluateOptions,
    supported: np.ndarray | None = None,
) -> Report:
    """Scores one headline for each record, overall and in `styles`.

    Where the records have sources, it adds `baseline`, the first words of each, and the share of
    headlines with an unsupported name or number.

    Args:
        supported: Whether each headline is, if that is known.
    """
    targets = [record.target for record in records]
    scores, cased = (pair_scores(headlines, records, options, case) for case in (False, True))
    means = {
        "words": np.array([len(headline.split()) for headline in headlines]),
        "reference_words": np.array([len(target.split()) for target in targets]),
    }
    if supported is not None:
        means["supported"] = 100 * supported
    baseline = None
    if any(record.source for record in records):
        leads = [record.source for record in records]
        starts = [" ".join(lead.split()[: options.lead_words]) for lead in leads]
        baseline = pair_scores(starts, records, options)
        names = Names(leads, targets)
        for name, texts in (("unsupported", headlines), ("reference_unsupported", targets)):
            found = [names.unsupported(*pair) for pair in zip(texts, leads, strict=True)]
            means[name] = 100 * np.array(list(map(bool, found)))

    def with_intervals(values: np.ndarray) -> Report:
        bounds = bootstrap.interval(values, options.resamples, options.bootstrap_seed)
        return {**_named(values.mean(axis=0)), "intervals": _named(bounds)}

    def summary(rows: np.ndarray) -> Report:
        report = {"pairs": int(rows.sum()), **with_intervals(scores[rows])}
        report["cased"] = _named(cased[rows].mean(axis=0))
        report |= {name: float(values[rows].mean()) for name, values in means.items()}
        if baseline is not None:
            report["baseline"] = {
                "lead_words": options.lead_words,
                **with_intervals(baseline[rows]),
            }
        return report

    spellings: dict[str, str] = {}
    styles = np.array([spellings.setdefault(name_key(r.style), r.style) for r in records])
    by_style = {style: summary(styles == style) for style in sorted(spellings.values()) if style}
    method = {"measure": "recall" if options.recall else "F1", "byte_limit": options.byte_limit}
    return {**summary(np.ones(len(records), bool)), **method, "styles": by_style}


def score_predictions(
    headlines: Sequence[str],
    records: Sequence[Record],
    options: EvaluateOptions,
    verifier: str | None,
) -> Report:
    """Adds to `score_headlines` the share that a verifier, if there is one, finds supported."""
    if not verifier:
        return score_headlines(headlines, records, options)
    if not any(record.source for record in records):
        raise ShapedError("--verifier needs references that have their sources.")
    supported = support.entailed(verifier, headlines, records)
    return {**score_headlines(headlines, records, options, supported), "verifier": verifier}


def scored(decoding: Mapping[str, Any]) -> dict[str, Any]:
    """Gives options under which every headline is scored, unless a `min_confidence` is given."""
    return {"min_confidence": 0.0, **decoding}


def score_model(
    model: "Headliner",
    records: Sequence[Record],
    options: EvaluateOptions,
    decoding: Mapping[str, Any],
    verifier: str | None = None,
) -> Report:
    """Adds to `score_headlines` what needs the model: `coverage`, `classifier` and `style_control`.

    Args:
        verifier: The entailment model that says which headlines are supported. It has no say in
            them. Without it, they are those for which the model lists nothing as `unsupported`.
    """
    styles = styles_asked(model, records, options)
    results = model.generate([record.text for record in records], styles, **scored(decoding))
    return score_results(model, _cleaned(model, records), results, options, decoding, verifier)


def _cleaned(model: "Headliner", records: Sequence[Record]) -> list[Record]:
    """Takes out of records the markup that the model does, which no measure should count."""
    sources = model.clean([record.text for record in records])
    targets = model.clean([record.target for record in records], headlines=True)
    return [
        record.rewritten(source, target)
        for record, source, target in zip(records, sources, targets, strict=True)
    ]


def styles_asked(
    model: "Headliner", records: Sequence[Record], options: EvaluateOptions
) -> "Style | list[Style]":
    """Says what the model is told of the records' styles."""
    if options.uniform_mixture:
        return dict.fromkeys(model.styles, 1.0)
    return None if options.ignore_style else [record.style for record in records]


def score_results(
    model: "Headliner",
    records: Sequence[Record],
    results: Sequence["Result"],
    options: EvaluateOptions,
    decoding: Mapping[str, Any],
    verifier: str | None = None,
) -> Report:
    """Does what `score_model` does, given what the model wrote for the records."""
    headlines = [result.headline for result in results]
    supported = np.array([bool(result.headline) and not result.unsupported for result in results])
    if verifier:
        supported = support.entailed(verifier, headlines, records)
    return {
        **score_headlines(headlines, records, options, supported),
        "verifier": verifier or "",
        "coverage": support.coverage([result.confidence for result in results], supported),
        "truncated": sum(result.truncated for result in results),
        "classifier": _classifier(model, records, results),
        "style_control": _style_control(model, records, options, decoding),
    }


def _named(values: np.ndarray) -> Report:
    return dict(zip(NAMES, values.tolist(), strict=True))


def _classifier(
    model: "Headliner", records: Sequence[Record], results: Sequence["Result"]
) -> Report | None:
    """Counts guesses by true style. Styles that the model lacks have rows, but no accuracy."""
    if not model.model_card.config.private_units:
        return None
    confusion: dict[str, dict[str, int]] = {}
    for record, result in zip(records, results, strict=True):
        if record.style:
            true = model.known_style(record.style) or name_key(record.style)
            guess = max(result.style_probs, key=result.style_probs.__getitem__)
            confusion.setdefault(true, dict.fromkeys(model.styles, 0))[guess] += 1
    known = {style: row for style, row in confusion.items() if style in model.styles}
    pairs = sum(sum(row.values()) for row in known.values())
    return {
        "accuracy": 100 * sum(row[style] for style, row in known.items()) / pairs
        if pairs
        else None,
        "confusion": dict(sorted(confusion.items())),
    }


def _style_control(
    model: "Headliner",
    records: Sequence[Record],
    options: EvaluateOptions,
    decoding: Mapping[str, Any],
) -> Report | None:
    known = [record for record in records if model.known_style(record.style)]
    random.Random(options.bootstrap_seed).shuffle(known)
    styles = [model.known_style(record.style) or "" for record in known]
    held_out = min(options.style_leads, len(known) // 4)
    if not held_out:
        return None
    leads = [record.text for record in known[:held_out]]
    written = {
        style: [result.headline for result in model.generate(leads, style, **scored(decoding))]
        for style in sorted(set(styles))
    }
    return style_judge.judge([record.target for record in known], styles, written, held_out)
