"""The three ways to find an encoded batch's headlines."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding import passes, sampling
from shaped_tf.decoding.beam_search import Beam, beam_search
from shaped_tf.decoding.search import Constraints, Hypotheses
from shaped_tf.inference.choosing import Chooser
from shaped_tf.inference.stepper import ModelStepper
from shaped_tf.text import segments

# A pass that has constraints to meet needs more ways to meet them, and more to choose from.
_LATER_BEAMS = 8
_CANDIDATES = 16


class Job(NamedTuple):
    """A batch that is ready for search. Only a plain search has no `order`."""

    text: tf.Tensor
    stepper: ModelStepper
    rules: Constraints
    settings: Mapping[str, tf.Tensor]
    chooser: Chooser
    order: passes.Order | None

    @property
    def beam(self) -> Beam:
        return Beam(*(self.settings[name] for name in ("count", "n_best", "beam_patience")))

    def in_passes(self, find: Callable[[ModelStepper, passes.Pass], Hypotheses]) -> Hypotheses:
        assert self.order
        return passes.run(
            lambda now: find(self.stepper.planning(now.plan), now), self.rules, self.order
        )


def plainly(job: Job) -> Hypotheses:
    """Does what `by_search` does for a request with none of the controls."""
    return beam_search(job.stepper, job.rules, job.beam).first(job.beam.n_best).by_score()


def by_search(job: Job) -> Hypotheses:
    """Runs beam search in as many passes as it takes."""

    def find(stepper: ModelStepper, now: passes.Pass) -> Hypotheses:
        size, n_best, patience = job.beam
        size = tf.where(now.is_first, size, tf.maximum(size, _LATER_BEAMS))
        n_best = tf.where(now.is_first, n_best, tf.maximum(size, _CANDIDATES))
        found = beam_search(stepper, now.rules, Beam(size, n_best, patience), now.skipped)
        return tf.cond(
            now.is_first,
            lambda: found.first(n_best),
            lambda: job.chooser.best_first(found, now.natural, now.is_further),
        )

    return job.in_passes(find).by_score()


def by_sampling(job: Job) -> Hypotheses:
    """Draws headlines, from a seed that the text is part of."""
    settings, text = job.settings, segments.single_spaced(segments.valid_utf8(job.text))
    keys = tf.strings.to_hash_bucket_fast(text, 2**62)
    seeds = tf.stack([keys, tf.zeros_like(keys) + settings["seed"]], axis=1)
    sampler = sampling.Sampler(settings["temperature"], settings["top_k"], settings["top_p"], seeds)
    return job.in_passes(
        lambda stepper, now: sampling.sample(stepper, now.rules, sampler, settings["count"])
    )
