import json
import pathlib
import shutil

import keras
import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from huggingface_hub.errors import EntryNotFoundError
from safetensors.numpy import load_file

from shaped_tf import api
from shaped_tf.common.errors import ShapedError
from shaped_tf.data import pipeline
from shaped_tf.inference.stepper import ModelStepper
from shaped_tf.models import building, directory
from shaped_tf.models.config import ModelConfig
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Shaped
from shaped_tf.pretrained import subwords, weights
from shaped_tf.pretrained.checkpoint import Checkpoint
from shaped_tf.text import tokens
from shaped_tf.text.tokenizer import Tokenizer
from tests import t5_reference
from tests.reference import softmax

SMALL = {"private_units": 4, "attention_units": 8, "classifier_units": 8}


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return t5_reference.write_checkpoint(tmp_path_factory.mktemp("t5"))


def started(folder):
    checkpoint = Checkpoint(str(folder))
    converted = subwords.convert(checkpoint)
    fields = {**SMALL, **weights.model_options(checkpoint)}
    model = Shaped(ModelConfig(styles=("a", "b"), vocab_size=converted.vocabulary.size, **fields))
    building.start(model, checkpoint)
    return model, (converted.vocabulary, converted.rows)


def batch_of(records, vocabulary):
    source, target = (
        Tokenizer(vocabulary).tokenize([r[k] for r in records]).to_tensor()
        for k in ("source", "target")
    )
    return pipeline.pack_source(source, 200), pipeline.pack_target(target, 200)


@pytest.mark.parametrize("flan", [False, True])
def test_the_untrained_model_is_the_pretrained_one(flan, records, tmp_path):
    folder = t5_reference.write_checkpoint(tmp_path, flan)
    model, (vocabulary, rows) = started(folder)
    source, target = batch_of(records[:2], vocabulary)
    mixture = tf.constant([[1, 0], [0.3, 0.7]])
    arguments = model.encode(source), Routes.weighted(mixture), target
    forced = model.force(*arguments)["token_log_probs"]
    model.copier.gate.bias.assign([80])
    uncopied = model.force(*arguments)["token_log_probs"]
    theirs = sentencepiece.SentencePieceProcessor(str(folder / "spiece.model"))
    for row, record in enumerate(records[:2]):
        lead, headline = (theirs.encode(record[k], add_eos=True) for k in ("source", "target"))
        logits = t5_reference.logits(load_file(folder / "model.safetensors"), lead, [0, *headline])
        # The rows past the vocabulary are T5's sentinels, which no headline has.
        expected = softmax(logits[:, :150])[range(len(headline)), headline]
        assert rows[target[row, : len(headline)] // tokens.FORMS].tolist() == headline
        found = np.exp(forced[row, : len(headline)])
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=np.exp(-10))  # Copying's share.
        np.testing.assert_allclose(uncopied[row, : len(headline)], np.log(expected), atol=2e-3)


def test_padding_a_frozen_model_changes_no_score_gradient_or_stored_weight(
    records, tmp_path, monkeypatch
):
    checkpoint = Checkpoint(str(t5_reference.write_checkpoint(tmp_path, flan=True, inner=1024)))
    vocabulary = subwords.convert(checkpoint).vocabulary
    fields = {**SMALL, **weights.model_options(checkpoint), "checkpoint": checkpoint.pin()}
    config = ModelConfig(styles=("a", "b"), vocab_size=vocabulary.size, rank=2, **fields)
    source, target = batch_of(records[:2], vocabulary)
    batch = {"source": source, "target": target, "style": tf.constant([0, 1])}

    def results():
        keras.utils.set_random_seed(0)
        model, rng = building.build(config), np.random.default_rng(0)
        building.start(model, checkpoint)
        for change in model.shared.changes:
            change.up.assign(rng.normal(0, 0.02, change.up.shape))
        factors = [weight.value for change in model.shared.changes for weight in change.weights[:2]]
        with tf.GradientTape() as tape:
            scores = model(batch)["token_log_probs"]
        gradients = tape.gradient(scores, factors)
        building.merge(model)
        width = model.shared.decoder[0].input_projector.kernel.shape[1]
        stored = directory.named_weights(model).values()
        return width, [scores, model(batch)["token_log_probs"], *gradients, *stored]

    padded_width, padded = results()
    monkeypatch.setattr("shaped_tf.layers.t5.backbone.padded", dict)
    plain_width, plain = results()
    assert (padded_width, plain_width) == (1088, 1024)
    for found, expected in zip(padded, plain, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


def test_cached_steps_equal_teacher_forcing_and_the_keras_file_round_trips(records, tmp_path):
    model, (vocabulary, _) = started(t5_reference.write_checkpoint(tmp_path, flan=True))
    rng = np.random.default_rng(0)
    model.set_weights([w + rng.normal(0, 0.1, w.shape) for w in model.get_weights()])
    model.copier.gate.bias.assign([0])
    source, target = batch_of(records[:3], vocabulary)
    mixture, encoded = tf.constant([[0.5, 0.5], [1, 0], [0.3, 0.7]]), model.encode(source)
    forced = model.force(encoded, Routes.weighted(mixture), target)["token_log_probs"].numpy()
    stepper, rows = ModelStepper(model, encoded, mixture), [0, 2]
    state = stepper.keep(stepper.start(2), tf.range(3), tf.constant([True, False, True]))
    step, last = stepper.step_for(tf.constant(rows), 2), tf.fill([2], tokens.START * tokens.FORMS)
    for t in range(5):
        # The headline moves between the two beams, and the other one reads something else.
        beam, wanted = t % 2, tf.gather(target[:, t], rows)
        read = tf.stack([last, last * 0 + 1800][:: 1 - 2 * beam], axis=1)
        distribution, state = step(read, tf.fill([2, 2], 1 - beam), state)
        pieces = tf.tile(wanted[:, None, None] // tokens.FORMS, [1, 2, 1])
        found = distribution.token_probs(pieces)[:, beam, 0, 0]
        np.testing.assert_allclose(np.log(found), forced[rows, t], atol=1e-3)
        last = wanted

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert [w.path for w in loaded.weights] == [w.path for w in model.weights]
    np.testing.assert_array_equal(loaded.encode(source).style_logits, encoded.style_logits)


def test_text_that_t5_cannot_spell_is_kept(checkpoint):
    text = "Mayor {Żak} <= 東京 🙂"
    assert 2 in sentencepiece.SentencePieceProcessor(str(checkpoint / "spiece.model")).encode(text)
    tokenizer = Tokenizer(subwords.convert(Checkpoint(str(checkpoint))).vocabulary)
    assert tokenizer.detokenize(tokenizer.tokenize([text])).numpy()[0].decode() == text


def edit_config(**changes):
    def edit(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))

    return edit


FAULTS = {
    "Only t5 and mt5 are read": edit_config(model_type="bart"),
    "num_decoder_layers is 3": edit_config(num_decoder_layers=3),
    "d_kv must be a number": edit_config(d_kv="8"),
    "does not fit its config": edit_config(d_ff=21),
    "has no model.safetensors": lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"),
    "Cannot read": lambda f: (f / "model.safetensors").write_bytes(b"cut"),
    "no spiece.model and no tokenizer.json": lambda f: (f / "spiece.model").unlink(),
    "has no weight encoder.block.2": edit_config(num_layers=3),
    "not a SentencePiece model": lambda f: (f / "spiece.model").write_bytes(b"cut"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_prepare_refuses_a_faulty_checkpoint(message, checkpoint, corpus, tmp_path):
    FAULTS[message](folder := shutil.copytree(checkpoint, tmp_path / "t5"))
    with pytest.raises(ShapedError, match=message):
        api.prepare(corpus / "test.jsonl", tmp_path / "data", pretrained=folder)


def test_float16_is_refused(checkpoint, tmp_path):
    with pytest.raises(ShapedError, match="overflows in float16"):
        api.train(tmp_path, tmp_path / "model", pretrained=checkpoint, precision="mixed_float16")


def test_a_file_that_the_hub_lacks_is_not_blamed_on_the_connection(checkpoint, monkeypatch):
    def download(_, file, revision):
        if "safetensors" in file:
            raise EntryNotFoundError("404")
        return checkpoint / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(ShapedError, match=r"some/t5 has no model\.safetensors, whole or in shards"):
        Checkpoint("some/t5").check()


def test_a_failed_download_gets_a_message(monkeypatch):
    def offline(*_, **__):
        raise OSError("Name or service not known\nand a traceback")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(ShapedError, match=r"could not be downloaded.*not known\. Check the name"):
        Checkpoint("some/t5")
    with pytest.raises(ShapedError, match="neither a folder nor a name"):
        Checkpoint("./absent/t5")


def test_data_and_model_must_agree(checkpoint, corpus, data_dir, tmp_path):
    with pytest.raises(ShapedError, match="Prepare it with --pretrained"):
        api.train(data_dir, tmp_path / "model", pretrained=checkpoint)
    api.prepare(corpus / "test.jsonl", tmp_path / "data", pretrained=checkpoint)
    with pytest.raises(ShapedError, match="Give train the same --pretrained"):
        api.train(tmp_path / "data", tmp_path / "model", pretrained="")


@pytest.mark.system
def test_it_trains_takes_a_style_and_exports_like_any_other(
    checkpoint, corpus, records, tmp_path, write_jsonl, gazette, unlinked_operations, run_standalone
):
    folder = shutil.copytree(checkpoint, tmp_path / "t5")
    api.prepare(corpus / "train.jsonl", tmp_path / "data", pretrained=folder)
    flags = {"max_steps": 60, "valid_pairs": 0, "learning_rate": 0.03, "threads": 1, **SMALL}
    api.train(tmp_path / "data", tmp_path / "model", pretrained=folder, **flags)
    shutil.rmtree(folder)  # The model directory is all that is needed from here on.
    path = write_jsonl(tmp_path / "new.jsonl", gazette(30, 0))
    options = {"max_steps": 2, "valid_share": 0}
    api.add_style(tmp_path / "model", path, "gazette", tmp_path / "added", **options)
    export = pathlib.Path(api.export(tmp_path / "added", tmp_path / "export", beam_size=2))
    assert unlinked_operations(export) == set()

    leads, styles = [r["source"] for r in records[:4]], ["tabloid", "wire", "tabloid", "broadsheet"]
    model = api.load(tmp_path / "model")
    expected = model.generate(leads, styles, beam_size=2)
    assert expected[0].headline.startswith("SHOCK as")
    rounded, headlines = (
        api.load(tmp_path / "model", "mixed_bfloat16"),
        [r.headline for r in expected],
    )
    found = rounded.generate(leads[0], styles[0], beam_size=2)
    assert found.headline.startswith("SHOCK as")
    assert 0 < abs(found.score - expected[0].score) < 0.1
    exact = model.score(leads, headlines, styles)
    assert exact[0] == pytest.approx(expected[0].log_prob, abs=1e-3)
    assert rounded.score(leads, headlines, styles) == pytest.approx(exact, abs=1e-3)
    calls = {"styled": {"text": [*leads, ""], "style": [*styles, ""]}}
    for outputs in run_standalone(export, tmp_path, calls):
        assert outputs["styled"]["headline"] == [*(result.headline for result in expected), ""]
        np.testing.assert_allclose(
            outputs["styled"]["score"][:4], [result.score for result in expected], atol=1e-4
        )


def test_tuning_the_decoder_leaves_the_embeddings_and_the_encoder(checkpoint):
    model, _ = started(checkpoint)
    model.freeze_encoder()
    trained = {variable.path for variable in model.trainable_variables}
    left = {variable.path for variable in model.weights} - trained
    assert "shared/encoder.block.0.layer.0.SelfAttention.q.weight" in left
    assert "embedding/pieces/embeddings" in left
    assert "shared/decoder.block.0.layer.1.EncDecAttention.k.weight" in trained
    assert not any(path.startswith(("private/", "shared/decoder")) for path in left)


def test_tuning_the_upper_part_leaves_the_embeddings_and_the_lower_encoder_layers(checkpoint):
    model, _ = started(checkpoint)
    model.freeze_lower()
    left = {w.path for w in model.weights if not w.trainable}
    lower = {w.path for w in model.weights if w.path.startswith("shared/encoder.block.0.")}
    assert left == {"embedding/pieces/embeddings", "embedding/forms", *lower}

    gru = Shaped(ModelConfig(styles=("a",), vocab_size=8, depth=2, **SMALL))
    gru.freeze_lower()
    left = {w.path.rpartition("/")[0] for w in gru.weights if not w.trainable}
    assert left == {"embedding", "embedding/pieces", "shared/encoder/gru_0"}
