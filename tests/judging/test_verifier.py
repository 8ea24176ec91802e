"""A pretrained entailment model in `check`, `predict` and `evaluate`."""

import json

import numpy as np
import pytest

from shaped_tf import api
from shaped_tf.common.errors import ShapedError
from shaped_tf.judging import verifier

NAME = "cross-encoder/nli-deberta-v3-xsmall"
BILL = "The governor of Tamvik has rejected a bill that would close 14 rural schools."
ARTICLE = " ".join(["The harbour was calm all week."] * 40 + [BILL] + ["Prices rose again."] * 40)


class Preferring(verifier.Verifier):
    """Finds one headline entailed, and no other."""

    def __init__(self, headline):
        self.headline = headline

    def entailment(self, texts, headlines):
        return np.array([0.999 if headline == self.headline else 0.001 for headline in headlines])


def test_a_long_text_is_judged_on_the_sentences_that_bear_on_the_headline():
    assert verifier.passages(BILL, "Anything") == [BILL]
    found = verifier.passages(ARTICLE, "Governor rejects bill as prices rise")
    assert found == [BILL, f"{BILL} Prices rose again."]


def test_a_verbatim_headline_is_trusted_more():
    headlines = ["Bill that would close 14 rural schools", "Governor rejects bill", "Bill"]
    assert [verifier.copied_share(BILL, headline) for headline in headlines] == [1, 0, 0]
    copied, reworded, _ = Preferring("").confidence([BILL] * 3, headlines, [0.5] * 3)
    assert copied > reworded


def test_the_verifiers_choice_comes_first(unfiltered, lead, monkeypatch):
    headliner = unfiltered
    first, *others = headliner.generate(lead, "wire", n_best=4).alternatives
    chosen = max(others, key=lambda other: other.confidence)
    monkeypatch.setattr(verifier, "load", lambda _: Preferring(chosen.headline))
    result = headliner.generate(lead, "wire", verifier="any", attention=True)
    assert (result.headline, result.score) == (chosen.headline, chosen.score)
    assert len(result.alternatives) == 1
    assert result.headline != first.headline
    assert "".join(result.attention.headline_tokens).strip() == chosen.headline
    assert headliner.generate(lead, "wire", verifier="any", min_confidence=1).headline == ""


def test_in_evaluate_it_judges_and_does_not_choose(headliner, lead, written, monkeypatch, tmp_path):
    rows = [{"source": lead, "target": "Museum sold", "style": style} for style in written]
    (path := tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setattr(verifier, "load", lambda _: Preferring(written["wire"]))
    report = api.evaluate(headliner, path, verifier="any")
    shares = {style: scores["supported"] for style, scores in report["styles"].items()}
    assert shares == {"wire": 100, "tabloid": 0, "broadsheet": 0}
    (headlines := tmp_path / "headlines.txt").write_text("\n".join(written.values()))
    alone = api.evaluate(predictions=headlines, references=path, verifier="any")
    assert alone["supported"] == report["supported"]


@pytest.mark.system
def test_a_real_one_accepts_a_paraphrase_and_rejects_its_opposite(headliner):
    headlines = ["Tamvik governor turns down bill", "Tamvik governor signs bill", ""]
    for text in (BILL, ARTICLE):
        true, false, empty = headliner.check([text] * 3, headlines, verifier=NAME)
        assert true.confidence > 0.5
        assert false.confidence < 0.1
        assert empty.confidence == 0


@pytest.mark.system
@pytest.mark.parametrize("on_hub", [False, True])
@pytest.mark.parametrize("pointer", [{}, {"transformers_weights": "adapter_model.bin"}], ids=str)
def test_pickled_weights_are_refused_and_nobody_is_asked_to_convert_them(
    tmp_path, monkeypatch, on_hub, pointer
):
    import torch
    from huggingface_hub import constants
    from transformers import modeling_utils

    # The hub is its cache alone, but Transformers takes itself to be connected.
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(modeling_utils, "is_offline_mode", lambda: False)
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    for module, name in ((modeling_utils, "auto_conversion"), (torch, "load")):
        monkeypatch.setattr(module, name, lambda *_, name=name, **__: pytest.fail(name))
    repository, commit = tmp_path / "models--some--nli", "a" * 40
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(commit)
    (folder := repository / "snapshots" / commit).mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", **pointer}))
    for file in ("pytorch_model.bin", "adapter_model.bin"):
        (folder / file).write_bytes(b"not to be opened")
    with pytest.raises(ShapedError, match=r"Cannot load the verifier .* named model\.safetensors"):
        verifier.Verifier("some/nli" if on_hub else str(folder))
