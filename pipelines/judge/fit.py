"""Fits the judge's weights to corpora/verdicts.jsonl, and writes shaped_tf/judging/weights.json.

A verdict's signals depend on the model that wrote the headline, so each writer is run over its own.
They are kept in --cache_dir, which makes a second fit take seconds.
"""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from scipy import optimize, special
from sklearn import metrics, model_selection

import shaped_tf
from shaped_tf.evaluation.rouge import rouge
from shaped_tf.inference import batching, request
from shaped_tf.judging import calibration, confidence

VERDICTS = Path(__file__).parents[2] / "corpora" / "verdicts.jsonl"
WRITERS = {"pretrained": ("ready",), "gru": ("news", "advisories")}
RIDGE = 25.0
TEXTS_A_BATCH = 8
FOLDS = 5
LEFT_OUT = ("is_judged", *confidence.VETOES)
DOUBTS = (
    *("surprise", "mean_surprise", "first_surprise", "most_surprise", "end_surprise"),
    *("skips", "clause_jumps", "repeats", "other_preposition", "ends_before_verb", "start"),
    *("reversals", "lost_auxiliary", "unhedged", "too_many_words"),
)
"""However the verdicts fall, none of these may raise the confidence."""
FAULTS = ("new_words", "lost_negation", "lost_hedge", "unattributed", "dangling", "unpaired")
LEAST_FAULT = 0.4
"""Search seldom makes these faults, so verdicts hardly weigh them. `check` must still notice."""


class Table(NamedTuple):
    """A row for each verdict. `story` numbers its text, whose title `rouge_l` is against."""

    names: list[str]
    signals: np.ndarray
    labels: np.ndarray
    story: np.ndarray
    rouge_l: np.ndarray


def signals_of(model_path: str, stories: list[dict[str, Any]]) -> list[dict[str, float]]:
    """Runs one writer over its stories, and gives the signals of their headlines in order."""
    model = shaped_tf.load(model_path)
    texts = [story["text"] for story in stories]
    weights = model._weights([story["style"] for story in stories], len(texts))
    specs = [request.STRINGS, request.WEIGHTS, request.STRINGS, tf.TensorSpec([None], tf.int64)]
    examine = tf.function(model._functions.signals, autograph=False).get_concrete_function(*specs)

    def run(rows: list[int]) -> list[list[dict[str, float]]]:
        pairs = [(h, place) for place, row in enumerate(rows) for h in stories[row]["labels"]]
        headlines, places = zip(*pairs, strict=True)
        own = batching.strings(texts, rows), tf.constant(weights[rows])
        found = examine(*own, tf.constant(headlines), tf.constant(places, tf.int64))
        by_story: list[list[dict[str, float]]] = [[] for _ in rows]
        for place, values in zip(places, np.stack(list(found.values()), 1).tolist(), strict=True):
            by_story[place].append(dict(zip(found, values, strict=True)))
        return by_story

    return [signals for own in batching.in_batches(run, texts, TEXTS_A_BATCH) for signals in own]


def table_of(writers: tuple[str, ...], flags: argparse.Namespace) -> Table:
    """Gathers the verdicts of some writers."""
    lines = VERDICTS.read_text(encoding="utf-8").splitlines()
    stories, signals = [], []
    for writer in writers:
        own = [story for story in map(json.loads, lines) if story["writer"] == writer]
        cache = flags.cache_dir / f"{writer}.json"
        if not cache.exists():
            cache.parent.mkdir(parents=True, exist_ok=True)
            cache.write_text(json.dumps(signals_of(getattr(flags, writer), own)))
        stories += own
        signals += json.loads(cache.read_text())
    rows = [(n, s["title"], *pair) for n, s in enumerate(stories) for pair in s["labels"].items()]
    story, titles, headlines, labels = zip(*rows, strict=True)
    # A veto, and not the weights, decides those that have one.
    is_used = np.array([not any(each[name] for name in confidence.VETOES) for each in signals])
    names = [name for name in sorted(signals[0]) if name not in LEFT_OUT]
    values = np.array([[each[name] for name in names] for each in signals])
    columns = values, np.array(labels), np.array(story), rouge(headlines, titles)[:, 2] / 100
    return Table(names, *(column[is_used] for column in columns))


def logistic(values: np.ndarray, outcome: np.ndarray, most: np.ndarray, ridge: float) -> np.ndarray:
    """Gives the weights, none above its `most`, and then the bias."""
    mean, spread = values.mean(axis=0), np.maximum(values.std(axis=0), 0.2)
    scaled = np.column_stack([(values - mean) / spread, np.ones(len(values))])
    penalty = np.append(np.full(len(most), ridge), 0.0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = scaled @ weights
        total = np.sum(np.logaddexp(0, odds) - outcome * odds) + penalty @ weights**2 / 2
        return total, scaled.T @ (special.expit(odds) - outcome) + penalty * weights

    bounds = optimize.Bounds(ub=np.append(most * spread, np.inf))
    found = optimize.minimize(loss, np.zeros(len(penalty)), jac=True, bounds=bounds).x
    weights = found[:-1] / spread
    return np.append(weights, found[-1] - weights @ mean)


def fit(table: Table) -> tuple[dict[str, dict[str, float]], np.ndarray]:
    """Fits one kind of writer's models. Also gives each verdict's log-odds when it is held out."""
    most = np.where(np.isin(table.names, DOUBTS), 0.0, np.inf)
    most[np.isin(table.names, FAULTS)] = -LEAST_FAULT
    fitted, held_out = {}, {}
    for name, labels in confidence.OUTCOMES.items():
        outcome = np.isin(table.labels, list(labels))
        held_out[name] = odds = np.zeros(len(outcome))
        for seen, unseen in model_selection.GroupKFold(FOLDS).split(outcome, groups=table.story):
            weights = logistic(table.signals[seen], outcome[seen], most, RIDGE)
            odds[unseen] = table.signals[unseen] @ weights[:-1] + weights[-1]
        print(f"  {name}: AUC {metrics.roc_auc_score(outcome, odds):.3f} on {len(odds):,}")
        fitted[name] = _named(table.names, logistic(table.signals, outcome, most, RIDGE))
    return fitted, held_out["publishable"]


def fit_like_title(tables: list[Table], log_odds: list[np.ndarray]) -> dict[str, float]:
    """Fits how a headline's likeness to its text's own title revises the judge's held-out odds."""
    rouge_l = np.concatenate([table.rouge_l for table in tables])
    outcome = np.concatenate([table.labels == "P" for table in tables])
    figures = {"log_odds": np.concatenate(log_odds), **calibration.likeness(rouge_l)}
    values, unbounded = np.column_stack(list(figures.values())), np.full(len(figures), np.inf)
    return _named(list(figures), logistic(values, outcome, unbounded, ridge=0.0))


def _named(names: list[str], weights: np.ndarray) -> dict[str, float]:
    return dict(zip([*names, confidence.BIAS], weights.round(3).tolist(), strict=True))


def main() -> None:
    """Fits both kinds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ready", default="runs/ready/model", help="Before it is refined.")
    parser.add_argument("--news", default="runs/news/model")
    parser.add_argument("--advisories", default="runs/advisories/model")
    parser.add_argument("--cache_dir", type=Path, default="runs/judge")
    flags = parser.parse_args()
    weights: dict[str, Any] = {}
    tables, log_odds = [], []
    for kind, writers in WRITERS.items():
        print(kind)
        tables.append(table_of(writers, flags))
        weights[kind], held_out = fit(tables[-1])
        log_odds.append(held_out)
    weights["like_title"] = fit_like_title(tables, log_odds)
    confidence.WEIGHTS.write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
