import keras
import numpy as np
import pytest
import tensorflow as tf

from shaped_tf.models.config import ModelConfig
from shaped_tf.training.config import TrainOptions
from shaped_tf.training.learner import Learner
from shaped_tf.training.optimizer import Optimizer

GRADIENTS = np.random.default_rng(0).normal(size=[5, 16, 24]).astype(np.float32)


def trained(optimizer, gradients=GRADIENTS):
    variable = keras.Variable(np.ones(gradients[0].shape, np.float32), name="kernel")
    for gradient in gradients:
        optimizer.apply([tf.constant(gradient)], [variable])
    return variable.numpy()


@pytest.mark.parametrize(
    ("rule", "plain"),
    [
        ("adam", lambda **k: keras.optimizers.Adam(0.1, beta_2=0.98, epsilon=1e-8, **k)),
        ("adagrad", lambda **k: keras.optimizers.Adagrad(0.1, epsilon=0, **k)),
    ],
)
def test_updates_equal_those_of_keras(rule, plain):
    ours = Optimizer(0.1, rule, clip=3.0, decay_rate=0.2)
    expected = trained(plain(global_clipnorm=3.0, weight_decay=0.2))
    np.testing.assert_allclose(trained(ours), expected, atol=1e-5)
    assert ours.iterations.numpy() == 5


def test_muon_steps_along_the_gradients_singular_vectors_about_equally():
    step = 1 - trained(Optimizer(1.0, "muon"), GRADIENTS[:1])
    u, _, vt = np.linalg.svd(GRADIENTS[0], full_matrices=False)
    sizes = u.T @ step @ vt.T
    np.testing.assert_allclose(sizes, np.diag(np.diag(sizes)), atol=1e-3)
    assert 0 < np.diag(sizes).max() < 2 * np.diag(sizes).min()


def muon(gradients, rate):
    """Muon on one matrix, with the Newton-Schulz iteration in its plain form."""
    weights, momentum = np.ones(gradients[0].shape), 0
    for gradient in gradients.astype(np.float64):
        momentum = 0.95 * momentum + 0.05 * gradient
        x = 0.95 * momentum + 0.05 * gradient
        x /= np.linalg.norm(x)
        for _ in range(4):
            gram = x @ x.T
            x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram @ gram) @ x
        weights -= rate * 0.2 * max(x.shape) ** 0.5 * x
    return weights


@pytest.mark.parametrize("matrix", [(16, 24), (40, 18)], ids=["wide", "tall"])
def test_muon_treats_each_branch_and_direction_of_a_kernel_as_its_own_matrix(matrix):
    gradients = np.random.default_rng(0).normal(size=[3, 3, 2, *matrix]).astype(np.float32)
    gradients *= np.float32([[1, 100], [0.01, 3], [1, 1]])[..., None, None]
    gradients[:, 2, 1] = 0
    found = trained(Optimizer(0.1, "muon"), gradients)
    for place in list(np.ndindex(3, 2))[:-1]:
        np.testing.assert_allclose(found[place], muon(gradients[:, *place], 0.1), atol=1e-4)
    np.testing.assert_array_equal(found[2, 1], 1)


def test_the_average_follows_the_weights():
    optimizer = Optimizer(0.1, averaging=0.2)
    trained(optimizer)
    average = 0
    for steps, share in enumerate([1, 0.9, 9 / 11, 0.8, 0.8], 1):
        average += share * (trained(Optimizer(0.1), GRADIENTS[:steps]) - average)
    np.testing.assert_allclose(optimizer.named_state()["average/kernel"], average, atol=1e-5)


def test_an_overflow_changes_no_weight_and_halves_the_loss_scale():
    optimizer = Optimizer(0.1, clip=1.0, decay_rate=0.1, scaled=True)
    np.testing.assert_array_equal(trained(optimizer, [GRADIENTS[0] * np.inf] * 2), 1)
    assert (optimizer.skipped.numpy(), optimizer.scale_loss(1.0).numpy()) == (2, 2**8)


def test_muon_leaves_a_style_that_the_batch_lacks():
    kernel = keras.Variable(np.zeros([2, 16, 16], np.float32), name="kernel")
    optimizer, gradient = Optimizer(0.1, "muon"), tf.random.stateless_normal([2, 16, 16], [0, 0])
    optimizer.apply([gradient], [kernel])
    before = kernel.numpy()
    optimizer.apply([gradient * [[[1.0]], [[0.0]]]], [kernel])
    assert [bool(np.any(moved)) for moved in kernel.numpy() - before] == [True, False]


def test_muon_moves_each_of_many_styles_as_it_would_alone():
    gradients = np.random.default_rng(0).normal(size=[4, 12, 2, 16, 24]).astype(np.float32)
    gradients[1, 3:9] = gradients[2] = gradients[3, 5, 0] = 0
    found = trained(Optimizer(0.1, "muon"), gradients)
    for style in (0, 3, 5, 11):
        alone = trained(Optimizer(0.1, "muon"), gradients[:, style : style + 1])
        np.testing.assert_allclose(found[style], alone[0], atol=1e-5)


def test_a_snapshot_stays_as_it_was_when_the_weights_move_on():
    config = ModelConfig(styles=("a",), vocab_size=8, embedding_width=4, shared_units=2)
    learner = Learner(tf.distribute.get_strategy(), config, TrainOptions(optimizer="adam"))
    snapshot = learner.snapshot()
    copies = {name: array.copy() for name, array in snapshot.items()}
    variables = learner.model.trainable_variables
    learner.optimizer.apply([tf.ones(variable.shape) for variable in variables], variables)
    np.testing.assert_equal(snapshot, copies)
    for name in ("output/piece_bias", "momentum/output/piece_bias", "average/output/piece_bias"):
        assert (learner.snapshot()[name] != copies[name]).all()
