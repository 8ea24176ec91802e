"""What beam search and sampling share: the step function's contract and the constraints."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import tensorflow as tf

from shaped_tf.data.pipeline import lengths
from shaped_tf.decoding.grounding import Grounding
from shaped_tf.decoding.speller import Speller
from shaped_tf.decoding.wishes import Wishes, extended
from shaped_tf.text import tokens
from shaped_tf.text.phrases import Words

IMPOSSIBLE = -1e9
TINY = 1e-30
"""Added to a probability before its logarithm is taken."""
_WORD_CHARACTERS = 12


class Distribution(Protocol):
    """The probabilities of each hypothesis's next token."""

    def likeliest(self, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the likeliest pieces and their probabilities, `[batch, beams, count]`."""

    def token_probs(self, pieces: tf.Tensor) -> tf.Tensor:
        """Gives each form's probability for `[batch, beams, count]` pieces, on a last axis."""

    def contrast(self, pieces: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives `token_probs`, and what they would be in an even mixture of rival styles."""


SearchStep = Callable[[tf.Tensor, tf.Tensor, Any], tuple[Distribution, Any]]
"""One step of a model: `distribution, state = step(last_tokens, parents, state)`.

`last_tokens` and `parents` are `[batch, beams]`; a parent is the beam whose state a token extends.
"""


class Stepper(Protocol):
    """All that search knows of a model. `rows` are indices into the batch, in order."""

    def start(self, beams: tf.Tensor) -> Any:
        """Gives the first state of the whole batch."""

    def step_for(self, rows: tf.Tensor, beams: tf.Tensor) -> SearchStep:
        """Gives the step function of some rows."""

    def keep(self, state: Any, rows: tf.Tensor, kept: tf.Tensor) -> Any:
        """Narrows the state of `rows` to those where `kept` is true."""


class TokenTables(NamedTuple):
    """Facts about each token, as `Vocabulary` defines them. All `[pieces, forms]`."""

    writable: tf.Tensor
    characters: tf.Tensor
    spaced: tf.Tensor
    starts_word: tf.Tensor


class Draft(NamedTuple):
    """What each hypothesis has written."""

    ids: tf.Tensor
    """`[batch, beams, step]` tokens."""
    echo: tf.Tensor
    """`[batch, beams, step]`: how many of the latest pieces also stand just before each one."""
    word: tf.Tensor
    """`[batch, beams]`, the `Speller`'s key of the word being written."""

    @classmethod
    def empty(cls, batch: tf.Tensor, beams: tf.Tensor) -> "Draft":
        nothing = tf.zeros([batch, beams, 0], tf.int32)
        return cls(nothing, nothing, tf.zeros([batch, beams], tf.int64))

    def extended(self, token: tf.Tensor, word: tf.Tensor, forms: int) -> "Draft":
        """Adds a `[batch, beams]` token."""
        token = tf.expand_dims(token, 2)
        echo = (self.echo + 1) * tf.cast(tf.equal(self.ids // forms, token // forms), tf.int32)
        return Draft(tf.concat([self.ids, token], 2), tf.pad(echo, [[0, 0], [0, 0], [1, 0]]), word)


class Constraints(NamedTuple):
    """What a headline must satisfy.

    When they conflict, `max_length` and `max_chars` win over `min_length`, and a prefix is
    written even if it repeats an n-gram.
    """

    tables: TokenTables
    speller: Speller
    min_length: tf.Tensor
    max_length: tf.Tensor
    no_repeat_ngram: tf.Tensor
    length_penalty: tf.Tensor
    """`[batch]`."""
    max_chars: tf.Tensor
    """`[batch]`, 0 for no limit."""
    prefix: tf.Tensor
    """`[batch, any]` tokens, padded with 0. They must fit `max_chars`."""
    grounding: Grounding | None = None
    wishes: Wishes | None = None
    is_planned: tf.Tensor | None = None
    """`[batch]`, where the model has been given a length to aim for."""
    pressing: tf.Tensor | None = None
    """`[batch]`. Beam search multiplies probabilities by this power of their `contrast`'s ratio."""

    @property
    def forms(self) -> int:
        """The number of forms of a piece."""
        return self.tables.writable.shape[1]

    def take(self, rows: tf.Tensor) -> "Constraints":
        """Keeps some rows of the batch."""
        return self._replace(
            speller=self.speller.take(rows),
            length_penalty=tf.gather(self.length_penalty, rows),
            max_chars=tf.gather(self.max_chars, rows),
            prefix=tf.gather(self.prefix, rows),
            grounding=self.grounding and self.grounding.take(rows),
            wishes=self.wishes and self.wishes.take(rows),
            is_planned=None if self.is_planned is None else tf.gather(self.is_planned, rows),
            pressing=None if self.pressing is None else tf.gather(self.pressing, rows),
        )

    def forced(self) -> tf.Tensor:
        """Gives the prefix's token at each step, `[max_length + 1, batch]`, and 0 after it."""
        prefix = self.prefix[:, : self.max_length]
        return tf.transpose(pad_to(prefix, self.max_length + 1))

    def prefix_length(self) -> tf.Tensor:
        """Counts each row's forced tokens, `[batch]`."""
        return lengths(self.prefix[:, : self.max_length])

    def alters_prefix(self, drafts: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """Tells which `[batch, beams, count]` tokens would change the prefix's last word.

        "s" after "Wyden" would, and "'s" would not. Once a space follows the prefix, none can.
        """
        wishes = self.wishes
        if wishes is None:
            return tf.zeros(tf.shape(ids), tf.bool)
        step, length = tf.shape(drafts)[2], self.prefix_length()[:, None]
        is_after = tf.range(step) >= length[..., None]
        is_parted = tf.reduce_any(is_after & lookup(self.tables.spaced, drafts), axis=2)
        is_open = (length > 0) & (step >= length) & ~is_parted

        def compare() -> tf.Tensor:
            prefix = wishes.written(self.prefix[:, None, : self.max_length])
            longer = Words.with_marks(wishes.written(extended(drafts, ids)))
            kept = longer.start_with(Words.with_marks(prefix))
            return is_open[..., None] & ~tf.reshape(kept, tf.shape(ids))

        return tf.cond(tf.reduce_any(is_open), compare, lambda: tf.zeros(tf.shape(ids), tf.bool))

    def score(self, log_prob: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
        """Applies the length penalty to `[batch, beams]` log-probabilities."""
        return penalized(log_prob, length, self.length_penalty[:, None])

    def characters(self, ids: tf.Tensor, first: tf.Tensor) -> tf.Tensor:
        """Counts each token's characters. Where one is `first`, its space is not written."""
        unwritten = tf.cast(lookup(self.tables.spaced, ids) & first, tf.int32)
        return lookup(self.tables.characters, ids) - unwritten

    def used_characters(self, ids: tf.Tensor) -> tf.Tensor:
        """Counts the characters of `[batch, beams, step]` tokens."""
        return tf.reduce_sum(self.characters(ids, tf.range(tf.shape(ids)[2]) == 0), axis=2)

    def over_budget(self, characters: tf.Tensor) -> tf.Tensor:
        """Tells which of `[batch, ...]` character counts are too many."""
        limit = tf.reshape(self.max_chars, [-1] + [1] * (characters.shape.rank - 1))
        return (limit > 0) & (characters > limit)

    def is_pressed(self, ids: tf.Tensor) -> tf.Tensor:
        """Tells which `[batch, beams, step]` drafts have no room for a long word."""
        return self.over_budget(self.used_characters(ids) + _WORD_CHARACTERS)

    def follows_word(self, ids: tf.Tensor) -> tf.Tensor:
        """Tells before which tokens a headline may be cut."""
        starts = lookup(self.tables.starts_word, ids)
        if self.grounding:
            starts |= tf.gather(self.grounding.tables.is_pause, ids) & self.grounding.enforced
        return starts

    def banned(self, draft: Draft) -> tf.Tensor:
        """Lists the pieces that would repeat an n-gram, `[batch, beams, step]`, among zeros."""
        needed = tf.where(self.no_repeat_ngram > 0, self.no_repeat_ngram - 1, tf.int32.max)
        return draft.ids // self.forms * tf.cast(draft.echo >= needed, tf.int32)

    def admit(self, draft: Draft, pieces: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Does what `Speller.follow` does, and also bars repeats and special pieces but END."""
        spelled, words, whole = self.speller.follow(draft.word, pieces)
        repeats = tf.equal(tf.expand_dims(pieces, 3), tf.expand_dims(self.banned(draft), 2))
        return spelled & ~tf.reduce_any(repeats, axis=3) & (pieces >= tokens.END), words, whole


class Hypotheses(NamedTuple):
    """Finished headlines, best first. A place that holds none has a score of `IMPOSSIBLE`."""

    ids: tf.Tensor
    """`[batch, count, max_length]` tokens without END, padded with 0."""
    log_prob: tf.Tensor
    """`[batch, count]`, of the tokens and END."""
    score: tf.Tensor
    """`[batch, count]`."""

    def first(self, count: tf.Tensor) -> "Hypotheses":
        """Keeps each row's first."""
        return Hypotheses(*(values[:, :count] for values in self))

    def by_score(self) -> "Hypotheses":
        """Puts all but the best in the order of their scores, and lets none score above it.

        Search also counts what grounding charges, so a riskier headline may be the likelier.
        """
        capped = self._replace(score=tf.minimum(self.score, self.score[:, :1]))
        return capped.by(capped.score)

    def by(self, merit: tf.Tensor) -> "Hypotheses":
        """Orders them by a `[batch, count]` merit, highest first."""
        order = tf.math.top_k(merit, tf.shape(merit)[1]).indices
        return Hypotheses(*(tf.gather(values, order, batch_dims=1) for values in self))


def penalized(log_prob: tf.Tensor, length: tf.Tensor, penalty: tf.Tensor) -> tf.Tensor:
    """Gives the score of a headline of `length` tokens. END counts as one more."""
    return log_prob / tf.cast(length + 1, tf.float32) ** penalty


def lookup(table: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
    """Reads a `[pieces, forms]` table at tokens."""
    return tf.gather(tf.reshape(table, [-1]), ids)


def log(probs: tf.Tensor) -> tf.Tensor:
    """Takes a logarithm that stays finite."""
    return tf.math.log(probs + TINY)


def pad_to(ids: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """Pads the last axis with zeros."""
    return tf.pad(ids, [[0, 0]] * (ids.shape.rank - 1) + [[0, length - tf.shape(ids)[-1]]])


def loop(condition: Callable[[Any], tf.Tensor], body: Callable[[Any], Any], start: Any) -> Any:
    """Runs `tf.while_loop` over one structure of tensors whose batch and length may change.

    Floats keep their sizes from the third on, which are a model's widths.
    """

    def invariant(tensor: tf.Tensor) -> tf.TensorShape:
        kept = tensor.shape[2:].as_list() if tensor.dtype.is_floating else []
        return tf.TensorShape([None] * (tensor.shape.rank - len(kept)) + kept)

    shapes = tf.nest.map_structure(invariant, start)

    def shaped_body(carried: Any) -> tuple[Any]:
        result = body(carried)
        tf.nest.map_structure(lambda value, shape: value.set_shape(shape), result, shapes)
        return (result,)

    return tf.while_loop(condition, shaped_body, (start,), (shapes,))[0]
