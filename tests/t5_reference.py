"""A tiny random T5 in Hugging Face's files, and its forward pass in plain NumPy."""

import io
import json

import numpy as np
import sentencepiece
from safetensors.numpy import save_file

from shaped_tf import synthetic
from tests.reference import softmax

WIDTH, HEADS, HEAD_WIDTH, INNER, LAYERS, ROWS = 24, 2, 8, 20, 2, 160


def write_checkpoint(folder, flan=False, inner=INNER):
    """Writes the original T5, or Flan's kind: gated, and with an output table of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(r[k] for r in synthetic.records(300) for k in ("source", "target")),
        model_writer=proto,
        **{"vocab_size": 150, "pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
        **{"character_coverage": 1.0, "minloglevel": 2, "num_threads": 1},
    )
    (folder / "spiece.model").write_bytes(proto.getvalue())
    config = {"model_type": "t5", "num_layers": LAYERS, "num_heads": HEADS, "d_model": WIDTH}
    config |= {"d_ff": inner, "d_kv": HEAD_WIDTH}
    if flan:
        config |= {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    (folder / "config.json").write_text(json.dumps(config))

    shapes = dict.fromkeys(["shared"] + ["lm_head"] * flan, (ROWS, WIDTH))
    for side, kinds in (("encoder", ["Self"]), ("decoder", ["Self", "EncDec"])):
        shapes[f"{side}.final_layer_norm"] = (WIDTH,)
        shapes[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias"] = (32, HEADS)
        for i in range(LAYERS):
            for j, kind in enumerate([*kinds, ""]):
                at = f"{side}.block.{i}.layer.{j}"
                shapes[f"{at}.layer_norm"] = (WIDTH,)
                inputs, output, size = ("qkv", "o", HEADS * HEAD_WIDTH)
                if not kind:
                    inputs, output, size = (["wi_0", "wi_1"] if flan else ["wi"], "wo", inner)
                at += f".{kind}Attention" if kind else ".DenseReluDense"
                shapes |= {f"{at}.{name}": (size, WIDTH) for name in inputs}
                shapes[f"{at}.{output}"] = (WIDTH, size)
    rng = np.random.default_rng(0)
    weights = {
        f"{name}.weight": rng.normal(len(shape) == 1, 1 if shape[0] in (ROWS, 32) else 0.2, shape)
        for name, shape in shapes.items()
    }
    save_file({k: v.astype(np.float32) for k, v in weights.items()}, folder / "model.safetensors")
    return folder


def bucket(distance, both_ways):
    """Raffel et al. (2020), section 2.1: exact near the query, and logarithmic up to 128."""
    count, offset = (16, 16 * (distance > 0)) if both_ways else (32, 0)
    distance = abs(distance) if both_ways else max(-distance, 0)
    exact = count // 2
    if distance >= exact:
        distance = exact + int(np.log(distance / exact) / np.log(128 / exact) * exact + 1e-9)
    return offset + min(distance, count - 1)


def logits(w, source, previous):
    """Gives `[len(previous), ROWS]` for T5's own token numbers."""

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-6) * w[f"{name}.weight"]

    def dense(x, name):
        return x @ w[f"{name}.weight"].T

    def attend(x, over, at, bias):
        q, k, v = (
            dense(y, f"{at}.{name}").reshape(-1, HEADS, HEAD_WIDTH)
            for y, name in ((x, "q"), (over, "k"), (over, "v"))
        )
        weights = softmax(np.einsum("qhd,khd->hqk", q, k) + bias)
        return dense(np.einsum("hqk,khd->qhd", weights, v).reshape(len(x), -1), f"{at}.o")

    def feed(x, at):
        if f"{at}.wi.weight" in w:
            return dense(np.maximum(dense(x, f"{at}.wi"), 0), f"{at}.wo")
        y = dense(x, f"{at}.wi_0")
        gelu = y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
        return dense(gelu * dense(x, f"{at}.wi_1"), f"{at}.wo")

    def stack(side, ids, memory=None):
        x, places = w["shared.weight"][ids].astype(np.float64), range(len(ids))
        table = w[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        bias = table[[[bucket(k - q, memory is None) for k in places] for q in places]]
        bias = bias.transpose(2, 0, 1) - (memory is not None) * 1e9 * (1 - np.tri(len(ids)))
        for i in range(LAYERS):
            at = f"{side}.block.{i}.layer"
            y = norm(x, f"{at}.0.layer_norm")
            x, last = x + attend(y, y, f"{at}.0.SelfAttention", bias), 1
            if memory is not None:
                y = norm(x, f"{at}.1.layer_norm")
                x, last = x + attend(y, memory, f"{at}.1.EncDecAttention", 0), 2
            x = x + feed(norm(x, f"{at}.{last}.layer_norm"), f"{at}.{last}.DenseReluDense")
        return norm(x, f"{side}.final_layer_norm")

    states = stack("decoder", previous, stack("encoder", source))
    if "lm_head.weight" in w:
        return dense(states, "lm_head")
    return dense(states * WIDTH**-0.5, "shared")
