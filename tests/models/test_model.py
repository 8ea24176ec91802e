import keras
import numpy as np
import pytest
import tensorflow as tf

from shaped_tf import ShapedError
from shaped_tf.data.pipeline import BATCH_SPEC
from shaped_tf.inference.stepper import ModelStepper
from shaped_tf.layers.branches import Branches
from shaped_tf.layers.gru import bank, cudnn
from shaped_tf.models import objective
from shaped_tf.models.config import ModelConfig
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Shaped
from shaped_tf.training.config import PRESETS
from shaped_tf.training.optimizer import Optimizer
from tests.reference import Reference

SEED = (0, 0)
VARIANTS = {
    "copying": {},
    "as in the paper": {"copy": False, "depth": 2, "bridge": "sum"},
    "for many styles": {"classifier_input": "shared", "depth": 2},
}


def gradients_of(model, figure, batch, seed=SEED):
    seed = seed if seed is None else tf.constant(seed, tf.int64)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(objective.pair_figures(model, batch, seed)[figure])
    found = tape.gradient(loss, [w.value for w in model.weights], unconnected_gradients="zero")
    return {
        w.path: tf.convert_to_tensor(g).numpy() for w, g in zip(model.weights, found, strict=True)
    }


@pytest.fixture(scope="module", params=VARIANTS)
def model(request, random_model):
    return random_model(**VARIANTS[request.param])


def test_loss_is_eq_10_of_the_numpy_transcription(model, pairs, make_batch):
    sources, targets, styles = pairs
    reference = Reference(model)
    figures = objective.pair_figures(model, make_batch())
    for row, (source, target, z) in enumerate(zip(sources, targets, styles, strict=True)):
        sequence = -np.log(reference.distributions(source, target, z)[range(len(target)), target])
        style = -np.log(reference.style_probs(source)[z])
        assert figures["sequence_loss"][row].numpy() == pytest.approx(sequence.sum(), rel=1e-4)
        assert figures["loss"][row].numpy() == pytest.approx(sequence.sum() + style, rel=1e-4)


def test_stepwise_mixture_is_eq_8_of_the_numpy_transcription(model, pairs, make_batch):
    sources, targets, _ = pairs
    weights = np.array([[0.2, 0.5, 0.3], [0, 1, 0], [0.6, 0, 0.4]], np.float32)
    batch, reference = make_batch(), Reference(model)
    expected = [reference.mixture(*row) for row in zip(sources, targets, weights, strict=True)]
    encoded, routes = model.encode(batch["source"]), Routes.weighted(tf.constant(weights))
    forced = model.force(encoded, routes, batch["target"])["token_log_probs"].numpy()
    stepper = ModelStepper(model, encoded, tf.constant(weights))
    step, state = stepper.step_for(tf.range(3), 1), stepper.start(1)
    last = tf.fill([3, 1], 12)
    for t in range(6):
        distribution, state = step(last, tf.zeros([3, 1], tf.int32), state)
        every = distribution.token_probs(tf.broadcast_to(tf.range(11), [3, 1, 11])).numpy()
        for count in (2, 11):
            pieces, probs = distribution.likeliest(count)
            np.testing.assert_array_equal(pieces, np.argsort(-every.sum(3))[..., :count])
            np.testing.assert_allclose(probs, -np.sort(-every.sum(3))[..., :count], atol=1e-6)
        for row in (row for row in range(3) if t < len(targets[row])):
            np.testing.assert_allclose(every[row].ravel(), expected[row][t], atol=2e-6)
            assert every[row].sum() == pytest.approx(1, abs=1e-5)
            assert np.exp(forced[row, t]) == pytest.approx(expected[row][t, targets[row][t]], 1e-4)
        last = batch["target"][:, t : t + 1]


def test_likeliest_finds_the_best_pieces_among_many_blocks(random_model, make_batch):
    model, source = random_model(vocab_size=333), make_batch()["source"]
    stepper = ModelStepper(model, model.encode(source), tf.one_hot(make_batch()["style"], 3))
    rows, last = tf.constant([0, 2]), tf.constant([[12, 31], [30, 700]])
    state = stepper.keep(stepper.start(2), tf.range(3), tf.constant([True, False, True]))
    distribution, _ = stepper.step_for(rows, 2)(last, tf.zeros_like(last), state)
    every = distribution.token_probs(tf.broadcast_to(tf.range(333), [2, 2, 333])).numpy().sum(3)
    np.testing.assert_allclose(every.sum(2), 1, atol=1e-5)
    for count in (3, 9):
        pieces, _ = distribution.likeliest(count)
        np.testing.assert_array_equal(pieces, np.argsort(-every)[..., :count])


def test_the_gpu_path_through_keras_grus_has_the_same_gradients(model, monkeypatch, make_batch):
    expected = gradients_of(model, "loss", make_batch())
    monkeypatch.setattr(cudnn, "preferred", lambda: True)
    if model.config.classifier_input == "private":  # Otherwise the private encoders need it.
        monkeypatch.delattr(bank, "gru_scan")
    for name, gradient in gradients_of(model, "loss", make_batch()).items():
        np.testing.assert_allclose(gradient, expected[name], atol=1e-4, err_msg=name)


def test_one_hot_mixture_equals_known_style(model, make_batch):
    batch = make_batch()
    # Every style runs, with weight 0 on all but the true one.
    row, style = tf.repeat(tf.range(3), 3), tf.tile(tf.range(3), [3])
    routes = Routes(row, style, tf.reshape(tf.one_hot(batch["style"], 3), [-1]), tf.constant(3))
    mixed = model.force(model.encode(batch["source"]), routes, batch["target"])
    np.testing.assert_allclose(mixed["token_log_probs"], model(batch)["token_log_probs"], atol=1e-5)


def test_padding_and_other_rows_change_nothing(model, make_batch):
    together = objective.pair_figures(model, make_batch(extra=4))
    for row in range(3):
        alone = objective.pair_figures(model, make_batch(slice(row, row + 1)))
        assert alone["loss"][0].numpy() == pytest.approx(together["loss"][row].numpy(), rel=1e-5)
    plain, wide = (gradients_of(model, "loss", make_batch(extra=extra)) for extra in (0, 4))
    for name in plain:
        np.testing.assert_allclose(plain[name], wide[name], atol=1e-4, err_msg=name)


def test_sequence_loss_gives_no_gradient_to_another_style(model, make_batch):
    for name, gradient in gradients_of(model, "sequence_loss", make_batch()).items():
        if name.startswith("private/"):
            assert [bool(g.any()) for g in gradient] == [True, False, True], name
        else:
            assert gradient.any() != name.startswith("classifier/"), name


@pytest.mark.parametrize(("setting", "trained"), [("all", [1, 1, 1]), ("own", [0, 0, 1])])
def test_which_encoders_the_classifier_trains(setting, trained, random_model, make_batch):
    model = random_model(classifier_gradient=setting)
    gradients = gradients_of(model, "style_loss", make_batch(slice(1)))
    assert [g.any() for g in gradients["private/encoder/gru_0/kernel"]] == trained
    assert not gradients["shared/encoder/gru_0/kernel"].any()


@pytest.mark.parametrize(("setting", "trained"), [("all", True), ("own", False)])
def test_a_classifier_of_the_shared_encoder_trains_no_other(
    setting, trained, random_model, make_batch
):
    model = random_model(classifier_input="shared", classifier_gradient=setting)
    gradients = gradients_of(model, "style_loss", make_batch())
    assert gradients["shared/encoder/gru_0/kernel"].any() == trained
    assert not gradients["private/encoder/gru_0/kernel"].any()


def test_label_smoothing_mixes_in_the_mean_log_probability(pairs, random_model, make_batch):
    sources, targets, styles = pairs
    model = random_model(copy=False, label_smoothing=0.2)
    probs = Reference(model).distributions(sources[0], targets[0], styles[0])
    uniform = -np.log(probs.reshape(-1, 11, 6).sum(axis=2)).mean(axis=1).sum()
    figures = {k: v[0].numpy() for k, v in objective.pair_figures(model, make_batch()).items()}
    expected = figures["style_loss"] + 0.8 * figures["sequence_loss"] + 0.2 * uniform
    assert figures["loss"] == pytest.approx(expected, rel=1e-4)


def test_dropout_follows_its_seed(random_model, make_batch):
    model = random_model(dropout=0.3)
    seeds = [None, *(tf.constant(seed, tf.int64) for seed in ([0, 1], [0, 1], [0, 2]))]
    off, first, again, other = (model(make_batch(), seed=s)["style_logits"].numpy() for s in seeds)
    np.testing.assert_array_equal(off, random_model()(make_batch())["style_logits"])
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert not np.allclose(first, off)


def test_accumulated_slices_give_the_whole_batchs_gradient(random_model, make_batch):
    model = random_model()
    model.compile(Optimizer(), accumulation=2, threads=2)  # Four slices, one of them empty.
    found, means = objective.gradients(model, make_batch(), 3.0, tf.constant([0, 0], tf.int64))
    expected = gradients_of(model, "loss", make_batch(), seed=None)  # No hand-written gradients.
    for variable, gradient in zip(model.trainable_variables, found, strict=True):
        np.testing.assert_allclose(gradient, expected[variable.path] / 3, atol=1e-4)
    assert means["tokens"].numpy() == pytest.approx(4)


@pytest.mark.system
def test_fit_learns_and_the_keras_file_round_trips(tmp_path, random_model, make_batch):
    model = random_model()
    model.compile(keras.optimizers.Adam(0.03))
    dataset = tf.data.Dataset.from_tensors(make_batch()).repeat(20)
    losses = model.fit(dataset, epochs=2, verbose=0, shuffle=False).history["loss"]
    assert losses[1] < losses[0] / 2
    loss = objective.pair_figures(model, make_batch())["loss"].numpy().mean()
    assert model.evaluate(dataset, verbose=0, return_dict=True)["loss"] == pytest.approx(loss, 1e-4)

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.config == model.config == Shaped.from_config(model.get_config()).config
    assert loaded.optimizer.iterations.numpy() == 40
    for name, values in loaded(make_batch()).items():
        np.testing.assert_array_equal(values, model(make_batch())[name])


@pytest.mark.parametrize("precision", ["mixed_bfloat16", "mixed_float16"])
@pytest.mark.system
def test_mixed_precision_trains(precision, random_model, make_batch):
    plain = random_model(label_smoothing=0.1, dropout=0.01)
    model = Shaped(plain.config, dtype=precision)
    model.set_weights(plain.get_weights())
    model.compile(Optimizer(0.03, scaled=precision == "mixed_float16"), auto_scale_loss=False)
    model.optimizer.build(model.trainable_variables)
    step = tf.function(model.train_step, [BATCH_SPEC], autograph=False)
    losses = [step(make_batch())["loss"].numpy() for _ in range(30)]
    exact = objective.pair_figures(plain, make_batch())["loss"].numpy().mean()
    assert model.encode(make_batch()["source"]).shared_memory.dtype == precision[6:]
    assert losses[0] == pytest.approx(exact, rel=0.1)
    assert losses[-1] < losses[0] / 2


def test_paper_preset_has_the_papers_sizes():
    config = ModelConfig(styles=tuple("abcd"), vocab_size=320, **ModelConfig.pick(PRESETS["paper"]))
    shapes = {w.path: tuple(w.shape) for w in Shaped(config).weights}
    assert shapes["embedding/pieces/embeddings"] == (320, 500)
    assert shapes["private/encoder/gru_2/recurrent_kernel"] == (4, 2, 500, 1500)
    assert shapes["shared/decoder/gru_2/recurrent_kernel"] == (1, 1, 500, 1500)
    assert not any(name.startswith("copy/") for name in shapes)


@keras.saving.register_keras_serializable("tests")
class RunningSum(Branches):
    """A kind of branch that the package knows nothing of."""

    def __init__(self, architecture, dropout_rate, **kwargs):
        super().__init__(**kwargs)
        self.stacked = architecture["stacked"]
        self.memory_width = self.output_width = 6
        self.dense = self._dense("dense", 6, 6, activation="tanh")
        self._finish()

    def call(self, inputs, lengths, seed=None):
        memory = self.dense(inputs)[None]
        return memory, memory[:, :, 0]

    def decode(self, inputs, state, branch, seed):
        return tf.tanh(state[:, None] + tf.cumsum(inputs, axis=1))

    def start(self, state, beams):
        return tf.tile(state[:, None], [1, beams, 1])

    def stepper(self, state, branch, beams):
        return lambda inputs, total: (tf.tanh(total + inputs), total + inputs)


def test_a_third_kind_of_branch_needs_only_its_own_class(random_model, make_batch):
    batch, scores = make_batch(), []
    for stacked in (False, True):
        model = random_model(backbone={"kind": "tests>RunningSum", "stacked": stacked})
        assert gradients_of(model, "loss", batch)["shared/dense/kernel"].any()
        scores.append(model(batch)["token_log_probs"].numpy())
        stepper = ModelStepper(model, model.encode(batch["source"]), tf.one_hot(batch["style"], 3))
        step, state, last = stepper.step_for(tf.range(3), 1), stepper.start(1), tf.fill([3, 1], 12)
        for t in range(2):
            distribution, state = step(last, tf.zeros_like(last), state)
            last = batch["target"][:, t : t + 1]
            by_form = distribution.token_probs(last[..., None] // 6)[:, 0, 0]
            stepped = tf.gather(by_form, last[:, 0] % 6, batch_dims=1)
            np.testing.assert_allclose(np.log(stepped), scores[-1][:, t], atol=1e-4)
    assert not np.allclose(*scores, atol=1e-2)
    with pytest.raises(ShapedError, match="No kind of branch is registered as 'absent'"):
        random_model(backbone={"kind": "absent"})
