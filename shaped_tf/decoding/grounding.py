"""Keeping search to what the text says: values whole, and no name or quotation that it lacks.

It follows each hypothesis's last unit as a string, so it does not matter how that is tokenized.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.decoding import lexicon
from shaped_tf.decoding.jumps import Jumps
from shaped_tf.decoding.lexicon import ABSENT, BEGUN, FRAGMENT, WHOLE, WordSet
from shaped_tf.decoding.tables import Tables
from shaped_tf.text import english, scripts, segments, tokens, values

BARRED = -1e9
_ADDED_WORD_COST = 1.0
_GUESS_COST = 8.0
_GUESS = 0.9
"""An added word costs `_GUESS_COST` more if the model gives it this probability or less."""
DANGLING_COST = 100.0
_SURE = 0.5
"""A jump or an end that the model finds this likely, as in a style's template, costs nothing."""

_NO_WORD = "\x02"  # No word begins so, and so a headline cannot start in the middle of one.
_NUMBER = rf"(?:.*-)?{english.any_of(english.NUMBERS)}(?:-.*)?"
_OPEN_QUOTATION = rf"{values.OPENING}*'.*"
_CLOSED_QUOTATION = rf".*[^ '(\[]'{values.CLOSING}*"
_STRAY_QUOTE = rf"(?:[^']*[^'sS]|.*'|[^'].*'[sS])'{values.CLOSING}*"
_LONE_MARK = f"{values.CLOSING}+|=+"
_LOOSE_END = r".*[,;:(\[<=>&|/\-\x{2013}\x{2014}]|" + f"(?i:{english.any_of(english.LINKS)})"
_CUT_END = f"{_LOOSE_END}|.*'s|[^'].*s'|(?i:{english.any_of(english.UNFINISHED)})"


class Progress(NamedTuple):
    """Where each hypothesis stands. All are `[batch, beams]`. The last three have a third axis."""

    unit: tf.Tensor
    """The unit being written, with its punctuation."""
    whole: tf.Tensor
    """Whether it may end here."""
    copying: tf.Tensor
    """Whether it is the unfinished beginning of one of the text's."""
    added: tf.Tensor
    """Whether it has left the text's words, and has paid for that."""
    log_prob: tf.Tensor
    """The model's, for the unit."""
    owed: tf.Tensor
    """What ending it here would cost."""
    brackets: tf.Tensor
    """How many are open."""
    is_parted: tf.Tensor
    """Whether its last token wrote nothing, and only started a new segment."""
    place: tf.Tensor
    """Where it stands in the text."""
    run: tf.Tensor
    """For each token of the text, how many of the latest pieces repeat those that end there."""
    used: tf.Tensor
    """For each token of the text, whether it has stood there."""
    landing: tf.Tensor
    """For each token of the text, what it would cost to go on there."""


class Review(NamedTuple):
    """What would come of each of some tokens. All are `[batch, beams, count]`."""

    cost: tf.Tensor
    """To add to the token's log-probability: 0 or less, and `BARRED` if it may not be written."""
    unit: tf.Tensor
    core: tf.Tensor
    in_text: tf.Tensor
    as_filler: tf.Tensor
    as_ordinary: tf.Tensor
    added: tf.Tensor
    log_prob: tf.Tensor


class Grounding(NamedTuple):
    """The rule for a batch of texts.

    Attributes:
        source: `[batch, length]`, the texts' tokens between START and two of padding.
        pieces: Theirs.
        rows: `[batch, 1, 1]`, each text's row in `text_words`.
        enforced: If false, nothing is barred or costs anything.
        caution: Scales what jumps cost, and ordinary words that the text lacks.
    """

    tables: Tables
    text_words: WordSet
    source: tf.Tensor
    pieces: tf.Tensor
    jumps: Jumps
    rows: tf.Tensor
    enforced: tf.Tensor
    caution: tf.Tensor

    @classmethod
    def of(
        cls,
        tables: Tables,
        text_words: WordSet,
        source: tf.Tensor,
        enforced: tf.Tensor,
        caution: tf.Tensor,
    ) -> "Grounding":
        """Makes the rule for texts that are given as words and as `[batch, length]` tokens."""
        source = tf.pad(source, [[0, 0], [1, 0]], constant_values=tokens.START * tokens.FORMS)
        rows = tf.range(tf.shape(source)[0])[:, None, None]
        source = tf.pad(source, [[0, 0], [0, 2]])
        pieces = tf.gather(tables.pieces, source)
        jumps = Jumps.of(source, pieces, tables.surfaces, tables.starts_word)
        caution = tf.where(enforced, caution, 0.0)
        return cls(tables, text_words, source, pieces, jumps, rows, enforced, caution)

    def take(self, rows: tf.Tensor) -> "Grounding":
        """Keeps some rows of the batch."""
        return self._replace(
            source=tf.gather(self.source, rows),
            pieces=tf.gather(self.pieces, rows),
            jumps=self.jumps.take(rows),
            rows=tf.gather(self.rows, rows),
        )

    def start(self, beams: tf.Tensor) -> Progress:
        """Gives the progress of empty hypotheses."""
        batch, length = tf.unstack(tf.shape(self.source), 2)
        no = tf.zeros([batch, beams], tf.bool)
        run = tf.zeros([batch, beams, 1], tf.int32) + tf.one_hot(0, length, dtype=tf.int32)
        place = tf.zeros([batch, beams], tf.int32)
        return Progress(
            unit=tf.fill([batch, beams], _NO_WORD),
            whole=~no,
            copying=no,
            added=no,
            log_prob=tf.zeros([batch, beams]),
            owed=tf.zeros([batch, beams]),
            brackets=place,
            is_parted=no,
            place=place,
            run=run,
            used=run < 0,
            landing=self.jumps.landing(place, run < 0),
        )

    def guide(self, progress: Progress) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the text's token after the stretch being copied, or 0 if no value needs it.

        It lets a value be finished where the model cannot spell it, or a ban on repeats forbids
        it. The second result tells where it is a byte that the model would skip unasked.
        """
        place = tf.argmax(progress.run, axis=2, output_type=tf.int32)
        longest = tf.reduce_max(progress.run, axis=2)
        token = tf.gather(self.source, place + 1, batch_dims=1)
        is_byte = tf.gather(self.tables.is_byte, token) & self.enforced
        is_text = token // tokens.FORMS > tokens.END
        needed = (progress.copying | is_byte) & (longest > 0) & is_text
        return tf.where(needed, token, tokens.PAD), needed & is_byte & (longest > 1)

    def ending_cost(
        self, progress: Progress, end_log_prob: tf.Tensor, pressed: tf.Tensor
    ) -> tf.Tensor:
        """Gives what to add to the log-probability of END, `[batch, beams]`.

        Args:
            pressed: Where a limit is near, so that a wish to end says nothing of the words.
        """
        unsure = end_log_prob < np.log(_SURE)
        dangling = tf.strings.regex_full_match(progress.unit, _LOOSE_END) & unsure
        dangling |= tf.strings.regex_full_match(progress.unit, _CUT_END) & pressed
        dangling |= progress.brackets != 0
        cost = progress.owed - DANGLING_COST * tf.cast(dangling, tf.float32)
        cut = tf.gather(self.jumps.ending, progress.place, batch_dims=1)
        cost -= cut * tf.where(pressed, 1.0, self.caution * _doubt(end_log_prob))
        return tf.where(self.enforced, tf.where(progress.whole, cost, BARRED), 0.0)

    def review(self, progress: Progress, ids: tf.Tensor, log_probs: tf.Tensor) -> Review:
        """Tries `[batch, beams, count]` tokens after each hypothesis."""
        tables = self.tables
        unit, whole, _, added, so_far, owed = (tf.expand_dims(x, 2) for x in progress[:6])
        starts = tf.gather(tables.starts_word, ids)
        starts |= tf.strings.regex_full_match(unit, f".*[{scripts.UNSPACED}]")
        # After an unfinished unit, even a space goes on with it: "$42" and then " million".
        fresh = starts & (whole | ~self.enforced)
        longer = tf.where(fresh, "", unit) + tf.where(
            fresh, tf.gather(tables.first_surfaces, ids), tf.gather(tables.surfaces, ids)
        )
        exact = values.core(segments.valid_utf8(longer))
        exact = tf.where(longer == values.QUOTE, longer, exact)
        core = values.fold(exact)
        hashed = lexicon.hashes(core)
        in_text = tf.minimum(
            self.text_words.find(hashed, self.rows),
            self.text_words.find(lexicon.hashes(exact, exact=True), self.rows),
        )
        as_filler, as_ordinary = tables.fillers.find(hashed), tables.ordinary.find(hashed)
        if tables.unlisted:
            is_ordinary = tf.strings.regex_full_match(exact, tables.unlisted)
            after_letter = tf.strings.regex_full_match(unit, r".*\pL")
            fuses = progress.is_parted[..., None] & tf.gather(tables.is_glued, ids)
            is_ordinary &= ~((fuses | tf.gather(tables.fuses, ids)) & after_letter)
            as_ordinary = tf.where(is_ordinary, tf.constant(WHOLE, tf.int64), as_ordinary)
        leaves = tf.minimum(in_text, as_filler) == ABSENT
        pays = leaves & (fresh | ~added)
        so_far = log_probs + tf.where(fresh, 0.0, so_far)
        cost = tf.where(fresh, owed, 0.0) - tf.where(pays, self._added_cost(so_far), 0.0)
        doubt = tf.where(tf.gather(tables.starts_claim, ids), _doubt(log_probs), 0.0)
        cost -= (
            self.caution * doubt * self.jumps.costs(progress.landing, tf.gather(tables.pieces, ids))
        )
        flourish = tf.where(tf.gather(tables.is_flourish, ids), _doubt(log_probs), 0.0)
        cost -= tf.sign(self.caution) * _GUESS_COST * flourish
        # Half a character would vanish from the headline, and join the words on either side of it.
        breaks = (segments.valid_utf8(unit) != unit) & ~tf.gather(tables.continues, ids)
        cost = tf.where(breaks | (leaves & (as_ordinary == ABSENT)), BARRED, cost)
        cost = tf.where(self.enforced, cost, 0.0)
        return Review(cost, longer, core, in_text, as_filler, as_ordinary, leaves, so_far)

    def advance(
        self, before: Progress, chosen: Review, token: tf.Tensor, forced: tf.Tensor
    ) -> Progress:
        """Gives the progress after a `[batch, beams]` token, from its `Review`.

        Args:
            forced: Where the token is the user's own, which is never questioned.
        """
        matches = tf.strings.regex_full_match
        supported = lexicon.is_offered(chosen.in_text) | (chosen.as_filler == WHOLE)
        ordinary = (chosen.as_ordinary == WHOLE) & ~self._has_fragment(chosen.core)
        # Before a colon, a word names the topic.
        is_colon = tf.gather(self.tables.is_colon, token)
        whole = supported | (ordinary & ~matches(chosen.core, _NUMBER) & ~is_colon)
        whole &= ~matches(chosen.unit, _OPEN_QUOTATION) | matches(chosen.unit, _CLOSED_QUOTATION)
        whole &= ~matches(chosen.unit, _STRAY_QUOTE)
        whole &= ~matches(chosen.unit, _LONE_MARK) | (chosen.log_prob > np.log(_GUESS))
        owes = ~(supported | chosen.added | forced)
        same = tf.gather(self.tables.pieces, token[..., None]) == self.pieces[:, None]
        run = (tf.roll(before.run, 1, axis=2) + 1) * tf.cast(same, tf.int32)
        starts_claim = tf.gather(self.tables.starts_claim, token)
        place = self.jumps.follow(before.place, before.landing, run, starts_claim)
        used = before.used | (place[..., None] == tf.range(tf.shape(run)[2]))
        place = tf.where(is_colon, 0, place)
        return Progress(
            unit=tf.where(forced & (chosen.in_text == ABSENT), "", chosen.unit),
            whole=whole | forced,
            copying=~whole & (chosen.in_text <= BEGUN),
            added=chosen.added,
            log_prob=chosen.log_prob,
            owed=tf.where(owes, -self._added_cost(chosen.log_prob), 0.0),
            brackets=before.brackets + tf.gather(self.tables.brackets, token),
            is_parted=tf.gather(self.tables.surfaces, token) == "",
            place=place,
            run=run,
            used=used,
            landing=self.jumps.landing(place, used),
        )

    def ranks(
        self, progress: Progress, ids: tf.Tensor, log_probs: tf.Tensor, end_log_prob: tf.Tensor
    ) -> tuple[tf.Tensor, Review]:
        """Gives what counts in place of the log-probabilities of a shortlist of tokens.

        Args:
            ids: `[batch, beams, count]`. The last is the `guide`, which also takes the probability
                of everything that may not be written.
            log_probs: Theirs, and `BARRED` for those that other constraints forbid.
        """
        review = self.review(progress, ids, log_probs)
        guide, is_skipped = self.guide(progress)
        others, own = tf.split(log_probs + review.cost, [-1, 1], axis=2)
        others = tf.where(ids[:, :, :-1] == tf.expand_dims(guide, 2), BARRED, others)
        taken = tf.reduce_sum(tf.where(others > BARRED / 2, tf.exp(log_probs[:, :, :-1]), 0.0), 2)
        taken += tf.where(progress.whole, tf.exp(end_log_prob), 0.0)
        left = tf.math.log(tf.maximum(1 - tf.where(is_skipped, 0.0, taken), 1e-30))
        raised = tf.maximum(own, tf.expand_dims(left, 2) + review.cost[:, :, -1:])
        own = tf.where(self.enforced & (own > BARRED / 2), raised, own)
        return tf.concat([others, own], axis=2), review

    def _has_fragment(self, cores: tf.Tensor) -> tf.Tensor:
        """Tells which `[batch, beams]` words are a value's remains, or are hyphened to some."""
        first, last = (tf.strings.regex_replace(cores, rest, "") for rest in ("-.*", ".*-"))
        parts = lexicon.hashes(tf.stack([cores, first, last], axis=2))
        return tf.reduce_any(self.text_words.find(parts, self.rows) == FRAGMENT, axis=2)

    def _added_cost(self, log_prob: tf.Tensor) -> tf.Tensor:
        """Prices a word that the text lacks. One that the model is sure of is a style's synonym."""
        guessed = tf.minimum(log_prob / np.log(_GUESS), 1.0)
        return self.caution * (_ADDED_WORD_COST + _GUESS_COST * guessed)


def _doubt(log_prob: tf.Tensor) -> tf.Tensor:
    """Gives the share of a jump's cost that is charged."""
    return tf.maximum(1 - tf.exp(log_prob) / _SURE, 0.0)
