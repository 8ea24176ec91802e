import keras
import numpy as np
import pytest
import tensorflow as tf

from shaped_tf.layers.additive_attention import AdditiveAttention
from shaped_tf.layers.copy_mechanism import CUES, CopyMechanism
from shaped_tf.layers.gru.bank import GRUBank
from shaped_tf.layers.gru.branches import GRUBranches
from shaped_tf.layers.gru.decoder import GRUDecoder
from shaped_tf.layers.gru.encoder import GRUEncoder
from shaped_tf.layers.length_input import LengthInput
from shaped_tf.layers.low_rank import LowRank
from shaped_tf.layers.output_network import OutputNetwork
from shaped_tf.layers.style_adapter import StyleAdapter
from shaped_tf.layers.style_bias import StyleBias
from shaped_tf.layers.style_classifier import StyleClassifier
from shaped_tf.layers.style_input import StyleInput
from shaped_tf.layers.t5_branch import T5Branch
from shaped_tf.layers.tied_softmax import log_softmax_at
from shaped_tf.layers.token_embedding import TokenEmbedding


def noise(*shape):
    return tf.constant(np.random.default_rng(sum(shape)).normal(0, 0.5, shape), tf.float32)


LENGTHS = tf.constant([5, 2])
T5 = {"num_layers": 1, "num_heads": 2, "hidden_dim": 4, "intermediate_dim": 3, "key_value_dim": 2}
T5["activation"] = "gelu"
# Each layer's constructor arguments, and its inputs given a cast to its compute type.
LAYERS = {
    TokenEmbedding: ((9, 6, 4), lambda c: [tf.constant([[7, 50]])]),
    GRUBank: ((2, 1, 4, 3), lambda c: [c(noise(1, 2, 5, 4)), c(noise(2, 1, 2, 3))]),
    GRUEncoder: ((2, 4, 3, 2), lambda c: [c(noise(2, 5, 4)), LENGTHS]),
    GRUDecoder: ((6, 4, 3), lambda c: [c(noise(2, 5, 4)), c(noise(2, 1, 3)), LENGTHS]),
    GRUBranches: ((2, 4, 3), lambda c: [c(noise(2, 5, 4)), LENGTHS]),
    AdditiveAttention: (
        (4, 3, 6),
        lambda c: [c(noise(2, 7, 3)), c(noise(2, 5, 4)), c(noise(2, 5, 6)), noise(2, 1, 5)],
    ),
    OutputNetwork: ((4, 3, 9, 6), lambda c: [c(noise(2, 4))]),
    StyleClassifier: ((3, 4, 6), lambda c: [c(noise(3, 2, 5, 4)), LENGTHS]),
    StyleInput: ((3, 4), lambda c: [c(tf.eye(3))]),
    LengthInput: ((9, 4, 3), lambda c: [tf.constant([[0, 7, 60]])]),
    StyleAdapter: (
        (6, 2, 3, 4, 9, 6),
        lambda c: [c(noise(2, 7, 4) / 8), c(noise(2, 7, 3) / 8), LENGTHS],
    ),
    LowRank: ((2, 4, 3, 2), lambda c: [c(noise(2, 5, 4))]),
    StyleBias: ((6, 2, 4), lambda c: [LENGTHS]),
    T5Branch: ((T5,), lambda c: [c(noise(2, 5, 4)), LENGTHS]),
    CopyMechanism: ((4, 3, 5, 6, 6), lambda c: [c(noise(2, 7, 6)), noise(2, 7, CUES, 5)]),
}


@pytest.mark.parametrize("cls", LAYERS)
@pytest.mark.parametrize(("policy", "tolerance"), [("float32", 0), ("mixed_bfloat16", 0.06)])
def test_a_layer_rebuilt_from_its_config_computes_the_same(cls, policy, tolerance):
    arguments, inputs = LAYERS[cls]
    layer = cls(*arguments)
    layer.set_weights([noise(*w.shape) for w in layer.weights])
    stored = keras.saving.serialize_keras_object(layer)
    stored["config"]["dtype"] = policy
    copy = keras.saving.deserialize_keras_object(stored)
    copy.set_weights(layer.get_weights())
    expected = tf.nest.flatten(layer(*inputs(tf.identity)))
    found = tf.nest.flatten(copy(*inputs(lambda x: tf.cast(x, copy.compute_dtype))))
    for a, b in zip(expected, found, strict=True):
        np.testing.assert_allclose(a, tf.cast(b, tf.float32), atol=tolerance)


def test_encoder_equals_keras_bidirectional_gru_in_outputs_and_gradients():
    encoder = GRUEncoder(2, 4, 3)
    encoder.set_weights([noise(*w.shape) for w in encoder.weights])
    plain = keras.layers.Bidirectional(
        keras.layers.GRU(3, return_sequences=True, return_state=True)
    )
    plain.build((2, 5, 4))
    plain.set_weights([w[1, direction] for direction in (0, 1) for w in encoder.get_weights()])
    inputs, mask = noise(2, 5, 4), tf.sequence_mask(LENGTHS)

    def ours():
        memory, finals = encoder(inputs, LENGTHS, seed=tf.zeros([2], tf.int64))
        return memory[1], finals[1, :, 0, 0], finals[1, :, 0, 1]

    def run(function, layer):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            memory, *finals = function()
            outputs = [memory[mask], *finals]
            loss = sum(tf.reduce_sum(x * noise(*x.shape)) for x in outputs)
        return outputs, tape.gradient(loss, [inputs, *(w.value for w in layer.weights)])

    outputs, (d_inputs, *d_weights) = run(ours, encoder)
    expected, expected_gradients = run(lambda: plain(inputs, mask=mask), plain)
    gradients = [d_inputs, *(g[1, direction] for direction in (0, 1) for g in d_weights)]
    for a, b in zip(outputs + gradients, expected + expected_gradients, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5)


@pytest.mark.parametrize("offset", [0, 200, -200])
def test_tied_softmax_equals_cross_entropy_in_outputs_and_gradients(offset):
    inputs, pieces = [noise(4, 3), noise(9, 3), noise(9) + offset], tf.constant([2, 7, 2, 0])

    def plain(hidden, table, bias, pieces):
        logits = tf.matmul(hidden, table, transpose_b=True) + bias
        return -tf.nn.sparse_softmax_cross_entropy_with_logits(pieces, logits)

    def run(function):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = function(*inputs, pieces)
        return [outputs, *tape.gradient(outputs, inputs, noise(4))]

    for a, b in zip(run(log_softmax_at), run(plain), strict=True):
        np.testing.assert_allclose(a, b, atol=5e-5 if offset else 1e-6)
