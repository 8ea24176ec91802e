"""Writing several headlines for each text, from one encoding, for the judge to choose among.

The first pass is free, so a limit, a phrase or a ban that the usual headline meets changes nothing.
A second pass keeps to them, for the rows that are still short of headlines.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding import ranking, sampling
from shaped_tf.decoding.beam_search import Finished, Search, beam_search
from shaped_tf.decoding.controls import Controls
from shaped_tf.decoding.loops import loop, pad_to
from shaped_tf.decoding.ranking import Candidates, Verdicts
from shaped_tf.decoding.rulebook import Lanes, Rulebook, Texts
from shaped_tf.decoding.stepper import Stepper
from shaped_tf.text import tokens, values

VARIANTS = ((0.0, 0), (0.0, 1), (1.6, 0), (0.75, 0), (0.0, 2), (1.0, 1))
"""Each lane's plan, as a share of its style's usual length, and the openings that it skips."""
_LATER = ((1.0, 0), (1.0, 1), (0.8, 0), (1.0, 2))
"""The same in the second pass, where a plan is a share of the room that there is."""
_SHORTER = 0.8  # The room for more suggestions, as a share of the usual headline.
_LEAST_BEAMS = 4  # A pass that has phrases to place needs more ways to place them.
_KEPT = 3  # Of each of its lanes.
_LOOSE = 20  # Characters. A limit so far above the usual headline needs no plan, which would pad.
_SHORTEST_PLAN = 30


class Writer(NamedTuple):
    """A model that has encoded a batch.

    Attributes:
        stepper: Gives its `Stepper` for some lanes' rows, limits and plans.
        write: Turns tokens on a last axis into text.
        judge: Takes the row, the limit, the tokens and the text of each of some headlines.
        usual_chars: `[batch]`, the mean length of each row's style.
        length_penalty: `[batch]`.
        seeds: `[batch, 2]`, for sampling.
    """

    stepper: Callable[[tf.Tensor, tf.Tensor, tf.Tensor], Stepper]
    write: Callable[[tf.Tensor], tf.Tensor]
    judge: Callable[[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor], Verdicts]
    usual_chars: tf.Tensor
    length_penalty: tf.Tensor
    seeds: tf.Tensor


class _Pass(NamedTuple):
    is_second: tf.Tensor
    is_pending: tf.Tensor
    """`[batch]`, the rows to search."""
    usual_chars: tf.Tensor
    """`[batch]`, the length of the first pass's best headline."""
    usual_stands: tf.Tensor
    """`[batch]`, whether that meets the controls."""
    found: Candidates
    """Best first."""
    offered: Candidates


class CandidateSearch:
    """Finds the headlines of one batch. `settings` are as in `inference.request`."""

    def __init__(
        self,
        writer: Writer,
        rulebook: Rulebook,
        texts: Texts,
        controls: Controls,
        settings: Mapping[str, tf.Tensor],
    ) -> None:
        self._writer, self._rulebook, self._texts = writer, rulebook, texts
        self._controls, self._settings = controls, settings
        self._samples = settings["samples"] > 0
        self._is_varied = (settings["candidates"] > 1) & ~self._samples

    def run(self, has_text: tf.Tensor) -> Candidates:
        """Gives each row's `Candidates.offered`. `has_text` is `[batch]`."""
        settings, batch = self._settings, tf.size(has_text)
        most = tf.maximum(settings["n_best"], tf.reduce_max(settings["suggestions"]))
        none = Candidates.none(batch, most, settings["max_length"])
        no = tf.zeros([batch], tf.bool)
        start = _Pass(tf.constant(False), has_text, tf.zeros([batch], tf.int32), no, none, none)
        return loop(lambda now: tf.reduce_any(now.is_pending), self._advance, start).offered

    def _advance(self, now: _Pass) -> _Pass:
        n_best, suggestions = self._settings["n_best"], self._settings["suggestions"]
        by_confidence = self._is_varied | (now.is_second & now.is_pending & ~self._samples)
        new = self._search(now)
        is_allowed, is_complete = self._controls.review(new.written)
        # The usual headline is the one that would be given if nothing had been asked.
        usual = new.order(by_confidence)[:, :1]
        usual_chars = values.length(tf.gather(new.written, usual, batch_dims=1)[:, 0])
        usual_stands = tf.gather(is_allowed & is_complete, usual, batch_dims=1)[:, 0]

        # If it stands it stays first, whatever else is asked, and the list stays in order.
        best = now.found.verdicts.confidence[:, :1]
        is_allowed &= ~now.usual_stands[:, None] | (new.verdicts.confidence <= best)
        grade = tf.where(is_complete, new.grade, tf.minimum(new.grade, ranking.INCOMPLETE))
        found = now.found.joined(new._replace(grade=tf.where(is_allowed, grade, ranking.ABSENT)))
        found = found.take(found.order(by_confidence, now.usual_stands))
        offered = found.offered(n_best, suggestions)

        count = tf.math.count_nonzero(offered.grade > ranking.ABSENT, 1, dtype=tf.int32)
        lost_some = ~tf.reduce_all((is_allowed & is_complete) | (new.grade == ranking.ABSENT), 1)
        is_short = (
            ~usual_stands
            | (count < suggestions)
            | ((lost_some | self._is_varied) & (count < n_best))
        )
        is_pending = now.is_pending & is_short & ~now.is_second
        return _Pass(tf.constant(True), is_pending, usual_chars, usual_stands, found, offered)

    def _search(self, now: _Pass) -> Candidates:
        """Runs a pass, and judges what it finds."""
        settings, writer = self._settings, self._writer
        rows = tf.cast(tf.where(now.is_pending)[:, 0], tf.int32)
        lanes, is_label = self._lanes(rows, now)
        each, size = tf.size(lanes.rows) // tf.size(rows), settings["beam_size"]
        beams = tf.where(self._is_varied, size - size // 4, size)
        kept = tf.where(self._is_varied, (size + 1) // 2, settings["n_best"])
        beams = tf.where(now.is_second, tf.maximum(size, _LEAST_BEAMS), beams)
        kept = tf.where(now.is_second, tf.maximum(settings["n_best"], _KEPT), kept)
        beams, kept = (tf.where(self._samples, 1, count) for count in (beams, kept))

        noise = tf.cond(
            self._samples,
            lambda: sampling.noise(tf.gather(writer.seeds, rows), each, settings["max_length"] + 1),
            lambda: tf.zeros([0, 0, 2]),
        )
        filters = settings["temperature"], settings["top_k"], settings["top_p"]
        search = Search(
            beams=beams,
            patience=settings["beam_patience"],
            min_length=settings["min_length"],
            max_length=settings["max_length"],
            # Grounding costs too much for each token to be tried on every form.
            forms=tf.where(settings["grounded"], 1, tokens.FORMS),
            # A plan sets the length. A style's own penalty would favour fragments, or padding.
            length_penalty=tf.where(
                lanes.plan > 0, 1.0, tf.gather(writer.length_penalty, lanes.rows)
            ),
            prefix=lanes.prefix,
            writable=self._rulebook.writable,
            sampler=sampling.Sampler(self._samples, *filters, noise),
        )
        rule = self._rulebook.rule(self._texts, self._controls, lanes, settings)
        limit = tf.where(now.is_second & ~now.usual_stands, self._controls.max_chars, 0)
        stepper = writer.stepper(lanes.rows, tf.gather(limit, lanes.rows), lanes.plan)
        found = beam_search(stepper, rule, search)
        found = Finished(found.ids[:, :kept], found.rank[:, :kept])
        fallback = tf.where(tf.range(kept) == 0, ranking.LAST_RESORT, ranking.ABSENT)
        grade = tf.where(found.are_sound() & ~is_label[:, None], ranking.SOUND, fallback)

        shape = [tf.size(now.is_pending), each * kept]
        ids, grade = (_by_row(by_lane, rows, shape) for by_lane in (found.ids, grade))
        return self._judged(ids, grade, limit, now.found)

    def _lanes(self, rows: tf.Tensor, now: _Pass) -> tuple[Lanes, tf.Tensor]:
        """Lists the lanes of some rows, and tells which open with all the required phrases."""
        settings, phrasing = self._settings, self._controls.phrasing
        each = tf.where(now.is_second, len(_LATER), settings["candidates"])
        each = tf.where(self._samples, settings["samples"], each)
        needs_label = now.is_second & (tf.size(phrasing.required) > 0)
        with_label = each + tf.cast(needs_label, tf.int32)
        index = tf.range(tf.size(rows) * with_label)
        rows, variant = tf.gather(rows, index // with_label), index % with_label
        is_label = variant == each

        variant = tf.where(self._samples | is_label, 0, variant)
        variant += tf.where(now.is_second, len(VARIANTS), 0)
        columns = zip(*VARIANTS, *_LATER, strict=True)
        share, skipped = (tf.gather(column, variant) for column in columns)
        plan = tf.cast(share * tf.gather(self._room(now), rows), tf.int32)

        prefixes = phrasing.prefix, phrasing.topic, phrasing.label
        length = tf.reduce_max([tf.shape(ids)[1] for ids in prefixes])
        prefix, topic, label = (tf.gather(pad_to(ids, length), rows) for ids in prefixes)
        prefix = tf.where(is_label[:, None], label, tf.where(now.is_second, topic, prefix))
        return Lanes(rows, plan, skipped, prefix, now.is_second), is_label

    def _room(self, now: _Pass) -> tf.Tensor:
        """Gives the `[batch]` characters that a pass's plans are shares of, or 0 for no plan."""
        limit, usual = (tf.cast(x, tf.float32) for x in (self._controls.max_chars, now.usual_chars))
        later = tf.where(limit < usual + _LOOSE, limit, 0.0)
        shorter = tf.minimum(tf.maximum(_SHORTER * usual, _SHORTEST_PLAN), usual)
        later = tf.where(now.usual_stands, shorter, later)
        return tf.where(now.is_second, later, tf.maximum(self._writer.usual_chars, _SHORTEST_PLAN))

    def _judged(
        self, ids: tf.Tensor, grade: tf.Tensor, limit: tf.Tensor, earlier: Candidates
    ) -> Candidates:
        """Writes `[batch, count, length]` tokens out, drops the repeats, and judges the rest."""
        written = self._writer.write(ids)
        both = tf.concat([earlier.written, written], axis=1)
        both = tf.where(self._is_varied, values.fold(both), both)
        is_sound = tf.concat([earlier.grade, grade], axis=1) == ranking.SOUND
        is_repeat = ranking.are_repeats(tf.where(is_sound, both, "\n"))[:, -tf.shape(ids)[1] :]
        is_repeat &= (grade == ranking.SOUND) & ~self._samples
        grade = tf.where(is_repeat, ranking.ABSENT, grade)

        places, shape = tf.where(grade > ranking.ABSENT), tf.shape(grade)
        # A pass may find nothing new, and no model runs an empty batch. The first place stands in.
        places = tf.pad(places, [[0, tf.cast(tf.size(places) == 0, tf.int32)], [0, 0]])
        rows = places[:, 0]
        own = rows, tf.gather(limit, rows), tf.gather_nd(ids, places), tf.gather_nd(written, places)
        verdicts = tf.nest.map_structure(
            lambda blank, judged: tf.tensor_scatter_nd_update(blank, places, judged),
            Candidates.none(shape[0], shape[1], 0).verdicts,
            self._writer.judge(*own),
        )
        return Candidates(ids, written, grade, verdicts)


def _by_row(by_lane: tf.Tensor, rows: tf.Tensor, shape: list[tf.Tensor]) -> tf.Tensor:
    """Lays `[lanes, kept, ...]` values of some rows out as `[batch, count, ...]`, among zeros."""
    rest = tf.unstack(tf.shape(by_lane))[2:]
    own = tf.reshape(by_lane, [tf.size(rows), shape[1], *rest])
    return tf.scatter_nd(rows[:, None], own, [*shape, *rest])
