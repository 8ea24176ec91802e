"""Choosing among the headlines that a constrained search found.

A model that plans for a limit is glad to end wherever the room runs out. So each headline is scored
again as if nothing had been asked, which shows whether it is complete.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.data import pipeline
from shaped_tf.decoding import search
from shaped_tf.decoding.search import IMPOSSIBLE, Hypotheses
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Encoded, Shaped
from shaped_tf.text import english, values

# A headline's merit is its log-probability, and these.
_TRUST = 4.0  # Times the logarithm of the confidence.
_CHARACTER = 0.25  # For each, or the shortest would always win.
_ENDING = 0.5  # Times the log-probability of its ending, once more.
_FRAGMENT = -5.0
_LEAST_CONFIDENCE, _LEAST_BYTES = 0.3, 20  # Of a further suggestion.

_VERBS = (*english.AUXILIARIES, *english.PAST_TENSES, *english.PARTICIPLES, "to", "say")
_HAS_VERB = rf".* (?:{english.any_of(_VERBS)}|[a-z]{{2,}}(?:[^su']s|ed|ing))\b.*"
_SAYS_NOTHING = rf"(?i)(?:[^,:;-]*|.*,) {english.any_of(english.SAYING)}"


class Chooser(NamedTuple):
    """Judges for one encoded batch.

    Attributes:
        write: Turns tokens into text.
        confidence: Of `[batch, count]` headlines, given their log-probabilities.
    """

    model: Shaped
    encoded: Encoded
    mixture: tf.Tensor
    length_penalty: tf.Tensor
    write: Callable[[tf.Tensor], tf.Tensor]
    confidence: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]

    def best_first(
        self, found: Hypotheses, natural: tf.Tensor, is_further: tf.Tensor
    ) -> Hypotheses:
        """Orders headlines by merit, and gives them the scores that `score` would.

        Args:
            natural: `[batch, 1, length]` tokens, the headline when nothing is asked.
            is_further: `[batch]`, the rows that have a headline, and so can do without a poor one.
        """
        exists = found.score > IMPOSSIBLE / 2
        log_prob, end_log_prob = self._rescore(found.ids, exists)
        written = self.write(found.ids)
        confidence = self.confidence(written, log_prob)
        merit = log_prob + _TRUST * search.log(confidence) + _ENDING * end_log_prob
        merit += _CHARACTER * tf.cast(values.length(written), tf.float32)
        # Some houses write no verbs, so only the loss of one counts.
        lost_verb = _has_verb(self.write(natural)) & ~_has_verb(written)
        is_fragment = lost_verb | tf.strings.regex_full_match(written, _SAYS_NOTHING)
        merit += tf.where(is_fragment, _FRAGMENT, 0.0)
        is_poor = (confidence < _LEAST_CONFIDENCE) | (tf.strings.length(written) < _LEAST_BYTES)
        exists &= ~(is_further[:, None] & (is_fragment | is_poor))
        score = search.penalized(
            log_prob, pipeline.lengths(found.ids), self.length_penalty[:, None]
        )
        scores = (tf.where(exists, each, IMPOSSIBLE) for each in (log_prob, score))
        return Hypotheses(found.ids, *scores).by(tf.where(exists, merit, IMPOSSIBLE))

    def _rescore(self, ids: tf.Tensor, exists: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the log-probability of each headline that exists, and that of its ending."""
        # The very first place is always taken, because the model cannot run an empty batch.
        is_first = tf.reshape(tf.range(tf.size(exists)) == 0, tf.shape(exists))
        places = tf.where(exists | is_first)
        ids, rows = tf.gather_nd(ids, places), places[:, 0]
        lengths = pipeline.lengths(ids)
        longest = tf.reduce_max(lengths)
        target = pipeline.pack_target(ids[:, :longest], longest)
        routes = Routes.weighted(tf.gather(self.mixture, rows))
        by_token = self.model.force(self.encoded.take(rows), routes, target)["token_log_probs"]
        # With the last token, because a model is always glad to end after a mark such as "?".
        is_end = tf.range(longest + 1) >= lengths[:, None] - 1
        whole, end = (tf.reduce_sum(x, axis=1) for x in (by_token, tf.where(is_end, by_token, 0.0)))
        shape = tf.shape(exists, tf.int64)
        return tf.scatter_nd(places, whole, shape), tf.scatter_nd(places, end, shape)


def _has_verb(headlines: tf.Tensor) -> tf.Tensor:
    """Tells which have a word that could be an English verb."""
    return tf.strings.regex_full_match(headlines, _HAS_VERB)
