"""Tiny random models, as Transformers saves them, predict what Transformers does."""

import io

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf

from shaped_tf import synthetic
from shaped_tf.models.prediction import Routes
from shaped_tf.text import tokens
from tests.pretrained.test_pretrained import batch_of, started

pytestmark = pytest.mark.system
KINDS = {
    "t5": ("T5", {}, "float32"),
    "t5 v1.1": (
        "T5",
        {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
        "bfloat16",
    ),
    "mt5": ("MT5", {}, "float32"),
}


def learned_pieces(with_bytes):
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(r[k] for r in synthetic.records(300) for k in ("source", "target")),
        model_writer=proto,
        **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "byte_fallback": with_bytes},
        **{"vocab_size": 150 + 256 * with_bytes, "character_coverage": 1.0, "minloglevel": 2},
    )
    model = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
    return [(model.id_to_piece(i), model.get_score(i)) for i in range(len(model))]


@pytest.mark.parametrize("kind", KINDS)
def test_a_sharded_folder_with_only_tokenizer_json(kind, records, tmp_path):
    import torch
    import transformers

    family, settings, dtype = KINDS[kind]
    pieces = learned_pieces(with_bytes=family == "MT5")
    tokenizer = transformers.T5Tokenizer(vocab=pieces, extra_ids=0)
    sizes = {"d_model": 24, "d_kv": 8, "d_ff": 20, "num_layers": 2, "num_decoder_layers": 2}
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(pieces), num_heads=2, **sizes, **settings
    )
    torch.manual_seed(0)
    theirs = getattr(transformers, f"{family}ForConditionalGeneration")(config).eval()
    if kind != "t5":  # These have an output table of their own.
        theirs.lm_head.weight = torch.nn.Parameter(torch.randn(len(pieces), 24) / 4)
    theirs.to(getattr(torch, dtype)).save_pretrained(tmp_path, max_shard_size="20KB")
    tokenizer.save_pretrained(tmp_path)
    assert not {"spiece.model", "model.safetensors"} & {path.name for path in tmp_path.iterdir()}

    model, (vocabulary, rows) = started(tmp_path)
    model.copier.gate.bias.assign([80])
    source, target = batch_of(records[:1], vocabulary)
    forced = model.force(model.encode(source), Routes.weighted(tf.constant([[1.0, 0]])), target)
    lead, headline = (tokenizer(records[0][k]).input_ids for k in ("source", "target"))
    assert rows[source[0] // tokens.FORMS].tolist() == lead
    with torch.no_grad():
        inputs = {"input_ids": [lead], "decoder_input_ids": [[0, *headline[:-1]]]}
        logits = theirs.float()(**{k: torch.tensor(v) for k, v in inputs.items()}).logits[0]
    expected = logits.log_softmax(-1)[range(len(headline)), headline]
    np.testing.assert_allclose(forced["token_log_probs"][0, : len(headline)], expected, atol=2e-3)
