"""T5's fast paths, each against the plain one."""

import numpy as np
import pytest
import tensorflow as tf

from shaped_tf.inference.stepper import ModelStepper
from shaped_tf.layers import rounding, wide_softmax
from shaped_tf.text import tokens
from tests import t5_reference
from tests.pretrained.test_pretrained import batch_of, started


@pytest.fixture(scope="module", params=["t5", "flan"])
def t5(request, tmp_path_factory):
    return started(
        t5_reference.write_checkpoint(tmp_path_factory.mktemp("t5"), request.param == "flan")
    )


def through_keras_nlp(layers, norm, hidden, **given):
    bias = None
    for layer in layers:
        hidden, bias = layer(hidden, position_bias=bias, **given)
    return norm(hidden)


@pytest.mark.filterwarnings("ignore:.*mask")
def test_packed_stacks_equal_keras_nlps_layers_in_outputs_and_gradients(t5):
    branch, rng = t5[0].shared, np.random.default_rng(0)
    source_lengths, target_lengths = tf.constant([11, 1, 6]), tf.constant([2, 9, 5])
    source, target, probe = (
        tf.constant(rng.normal(size=[3, length, t5_reference.WIDTH]), tf.float32)
        for length in (11, 9, 9)
    )
    mask = tf.sequence_mask(source_lengths, dtype=tf.int32)[:, None]

    def plain():
        memory = through_keras_nlp(branch.encoder, branch.encoder_norm, source, attention_mask=mask)
        reading = {"encoder_hidden_states": memory, "encoder_attention_mask": mask}
        return through_keras_nlp(
            branch.decoder, branch.decoder_norm, target, use_causal_mask=True, **reading
        )

    def packed():
        state = tf.nest.map_structure(
            lambda x: x[0], branch.encode(source, source_lengths, None)[1]
        )
        return branch.decode_within(target, target_lengths, state, None)

    def results(run):
        with tf.GradientTape() as tape:
            tape.watch([source, target])
            outputs = run() * tf.sequence_mask(target_lengths, dtype=tf.float32)[..., None]
            total = tf.reduce_sum(outputs * probe)
        wanted = [source, target, *(weight.value for weight in branch.weights)]
        return [outputs, *map(tf.convert_to_tensor, tape.gradient(total, wanted))]

    for found, expected in zip(results(packed), results(plain), strict=True):
        assert np.abs(expected).max() > 0
        np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize(("dtype", "tolerance"), [(tf.float32, 1e-5), (tf.bfloat16, 0.03)])
def test_the_wide_softmax_equals_cross_entropy_in_outputs_and_gradients(dtype, tolerance):
    rng, pieces = np.random.default_rng(0), tf.constant([3, 0, 3, 19, 7])
    hidden, table, bias, probe = (
        tf.constant(rng.normal(size=shape), tf.float32) for shape in ([5, 6], [20, 6], [20], [5])
    )

    def plain():
        logits = tf.matmul(hidden, table, transpose_b=True) + bias
        return -tf.nn.sparse_softmax_cross_entropy_with_logits(pieces, logits)

    def fast():
        return wide_softmax.log_softmax_at(
            tf.cast(hidden, dtype), tf.cast(tf.transpose(table), dtype), bias, pieces
        )

    def results(run):
        with tf.GradientTape() as tape:
            tape.watch([hidden, table, bias])
            total = tf.reduce_sum((outputs := run()) * probe)
        return [outputs, *tape.gradient(total, [hidden, table, bias])]

    for found, expected in zip(results(fast), results(plain), strict=True):
        np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max())


def test_rounded_steps_are_near_the_exact_ones_and_rounding_ends_with_its_scope(t5, records):
    model, (vocabulary, _) = t5
    source, target = batch_of(records[:2], vocabulary)

    def log_probs():
        stepper = ModelStepper(model, model.encode(source), tf.constant([[1, 0], [0.3, 0.7]]))
        step, state, found = stepper.step_for(tf.range(2), 1), stepper.start(1), []
        last = tf.fill([2, 1], tokens.START * tokens.FORMS)
        for wanted in tf.unstack(target[:, :3, None], axis=1):
            distribution, state = step(last, tf.zeros_like(last), state)
            found.append(distribution.token_probs(wanted[..., None] // tokens.FORMS)[..., 0])
            last = wanted
        return np.log(found)

    exact = log_probs()
    with rounding.to_bfloat16(model.shared):
        rounded = log_probs()
    assert 1e-4 < np.abs(rounded - exact).max() < 0.5
    np.testing.assert_array_equal(log_probs(), exact)
