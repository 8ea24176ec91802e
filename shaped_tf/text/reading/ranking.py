"""Choosing the sentences of an article that its headline is likeliest to draw on.

A sentence's score is linear in a few features, and is fitted to how much it shares with the
headline. All the work is sums over words, so it grows as the text does.
"""

import collections
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.common.iterables import batched
from shaped_tf.text import stems, values
from shaped_tf.text.reading import markup, sentences
from shaped_tf.text.reading.lookup import Table
from shaped_tf.text.values import Units

KEPT = 8
"""The sentences that are chosen."""
FEATURES = 13

_STEM_LETTERS = 5
"""Stored rankings list their words by this many letters, so they cannot use `stems.roots`."""
_HEADLINE_WORDS = 12.0
_COMMON = 0.4  # A short word that this share of the texts have says nothing of one.
_MOST_WORDS = 8000
_PRIOR_COUNT = 20  # Each word counts as seen this many more times, with the average appeal.
_RIDGE = 0.01
_BATCH = 128


class Ranking(NamedTuple):
    """What is learned from the pairs.

    Attributes:
        appeal: How much likelier than average a text's word is to be in its headline. Words are
            listed by their first letters, in lower case.
        weights: Of the features.
    """

    appeal: Mapping[str, float]
    weights: Sequence[float]


class _Articles(NamedTuple):
    """Some texts.

    Attributes:
        sentences: Their rows are texts.
        length: The words of each sentence.
        words: Each sentence's distinct ones. Their rows are sentences.
    """

    size: tf.Tensor
    sentences: Units
    length: tf.Tensor
    words: Units

    @classmethod
    def of(cls, texts: tf.Tensor) -> "_Articles":
        blocks = Units.split(texts, markup.BREAK)
        found = sentences.split(blocks.strings)
        found = Units(tf.strings.strip(found.strings), tf.gather(blocks.rows, found.rows))
        words = _stems(found.strings)
        length = words.count(tf.size(found.rows))
        return cls(tf.size(texts), found, length, words.where(_repeats(words)[1]))

    def words_by_text(self) -> Units:
        return Units(self.words.strings, tf.gather(self.sentences.rows, self.words.rows))

    def share(self, by_word: tf.Tensor) -> tf.Tensor:
        """Sums over each sentence's words, and scales as F1 against a headline does."""
        return self.words.tally(by_word, tf.size(self.length)) / (self.length + _HEADLINE_WORDS)

    def features(self, appeal: tf.Tensor) -> tf.Tensor:
        """Gives `[sentences, features]`, from each word's appeal."""
        rows = self.sentences.rows
        recurrence = tf.math.log(_repeats(self.words_by_text())[0])
        topical = self.share(appeal * recurrence)
        relative = topical / (
            tf.gather(tf.math.unsorted_segment_max(topical, rows, self.size), rows) + 0.01
        )
        place = tf.cast(sentences.places(rows, self.size), tf.float32)
        position = [tf.cast(place == 0, tf.float32), 1 / (place + 1), tf.math.log(place + 1)]
        features = [
            self.share(appeal),
            self.share(appeal * tf.minimum(recurrence, 1)),
            topical,
            relative,
            *position,
            *(measure * relative for measure in position),  # An opening counts only if on topic.
            tf.math.log(self.length + 1),
            tf.cast(self.sentences.matches(f"{values.QUOTE_MARKS}.*"), tf.float32),
            tf.cast(self.sentences.matches(r".*[\pL\pN]"), tf.float32),  # A heading or a byline.
        ]
        return tf.stack(features, axis=1)


def _stems(texts: tf.Tensor) -> Units:
    words = stems.bare_words(texts)
    return Units(tf.strings.substr(words.strings, 0, _STEM_LETTERS, "UTF8_CHAR"), words.rows)


def _repeats(words: Units) -> tuple[tf.Tensor, tf.Tensor]:
    """Tells for each word how often its row has it, and whether this is the first time."""
    kinds = tf.unique(tf.strings.to_hash_bucket_fast(words.strings, 2**36) + words.rows * 2**36)
    index, size = tf.range(tf.size(kinds.idx)), tf.size(kinds.y)
    count = tf.math.unsorted_segment_sum(tf.ones_like(index, tf.float32), kinds.idx, size)
    first = tf.math.unsorted_segment_min(index, kinds.idx, size)
    return tf.gather(count, kinds.idx), tf.gather(first, kinds.idx) == index


class Ranker:
    """Rewrites a text as its best sentence, and then the next best in their own order."""

    def __init__(self, ranking: Ranking) -> None:
        self._appeal, self._weights = Table(ranking.appeal, 1.0), list(ranking.weights)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """Maps `[batch]` texts that are clean but for `markup.BREAK`."""
        articles = _Articles.of(texts)
        features = articles.features(self._appeal(articles.words.strings))
        score = tf.reduce_sum(features * self._weights, axis=1)

        def by_text(by_sentence: tf.Tensor) -> tf.Tensor:
            laid_out = stems.by_row(by_sentence, articles.sentences.rows, articles.size)
            return tf.pad(laid_out, [[0, 0], [0, KEPT]])

        best, others = tf.split(tf.math.top_k(by_text(tf.exp(score)), KEPT).indices, [1, -1], 1)
        order = tf.concat([best, -tf.math.top_k(-others, KEPT - 1).values], axis=1)
        chosen = tf.gather(by_text(articles.sentences.strings), order, batch_dims=1)
        return tf.strings.strip(tf.strings.reduce_join(chosen, axis=1, separator=" "))


class _Labelled(NamedTuple):
    """Some texts, and for each of their `words` whether the headline has it."""

    articles: _Articles
    is_used: tf.Tensor

    @classmethod
    def of(cls, pairs: Sequence[tuple[str, str]]) -> "_Labelled":
        texts, headlines = map(tf.constant, zip(*pairs, strict=True))
        articles, used = _Articles.of(texts), _stems(headlines)
        words = articles.words_by_text()
        own = tf.gather(stems.by_row(used.strings, used.rows, articles.size), words.rows)
        return cls(articles, tf.reduce_any(own == words.strings[:, None], axis=1))


def learn(pairs: Sequence[tuple[str, str]]) -> Ranking:
    """Fits a ranking to texts, as `Ranker` takes them, and their headlines."""
    batches = [_Labelled.of(some) for some in batched(pairs, _BATCH)]
    appeal = _appeal(batches, len(pairs))
    table, parts = Table(appeal, 1.0), []
    for articles, is_used in batches:
        own_appeal = table(articles.words.strings)
        overlap = articles.share(is_used & (own_appeal > 0))
        columns = tf.concat([articles.features(own_appeal), overlap[:, None]], axis=1)
        # Only the differences within a text matter.
        rows = articles.sentences.rows
        parts.append(columns - tf.gather(tf.math.segment_mean(columns, rows), rows))
    x, y = np.hsplit(np.concatenate(parts).astype(np.float64), [-1])
    weights = np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ y)
    return Ranking(appeal, weights[:, 0].round(5).tolist())


def _appeal(batches: list[_Labelled], texts: int) -> dict[str, float]:
    seen: collections.Counter[bytes] = collections.Counter()
    used: collections.Counter[bytes] = collections.Counter()
    for articles, is_used in batches:
        words = articles.words_by_text()
        is_new = _repeats(words)[1]
        seen.update(words.strings[is_new].numpy())
        used.update(words.strings[is_new & is_used].numpy())
    usual = max(used.total(), 1) / max(seen.total(), 1)
    appeal = {}
    for word, count in seen.most_common(_MOST_WORDS):
        ratio = (used[word] / usual + _PRIOR_COUNT) / (count + _PRIOR_COUNT)
        is_function_word = count > _COMMON * texts and len(word.decode()) < _STEM_LETTERS
        appeal[word.decode()] = 0.0 if is_function_word else round(ratio**0.5, 2)
    return appeal
