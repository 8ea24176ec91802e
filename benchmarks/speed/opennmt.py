"""OpenNMT-py's own trainer on a GRU with copying, fed the same pieces."""

import itertools
import json
import logging
import tempfile
import time
from typing import Any

from shaped_tf.text import tokens
from speed.workload import Workload

_WARM_UP_STEPS = 3


def training(workload: Workload, changes: dict[str, Any], steps: int) -> dict[str, float]:
    """Gives the rate after the first few steps. Its trainer cannot be run in rounds.

    As for shaped_tf, only the steps are timed, and not the loading of their batches.
    """
    started = time.perf_counter()
    from onmt.bin import train
    from onmt.trainer import Trainer

    config, total = workload.config(changes), _WARM_UP_STEPS + steps
    with tempfile.TemporaryDirectory() as folder:
        batches = workload.batches(config, 64, total)
        for side in ("source", "target"):
            rows = itertools.chain(*(batch[side] // config.forms for batch in batches))
            with open(f"{folder}/{side}", "w") as file:
                file.writelines(" ".join(map(str, row[row > tokens.END])) + "\n" for row in rows)
        with open(f"{folder}/vocabulary", "w") as file:
            file.writelines(f"{piece}\t1\n" for piece in range(tokens.END + 1, config.vocab_size))
        settings = {
            "data": {"corpus": {"path_src": f"{folder}/source", "path_tgt": f"{folder}/target"}},
            "src_vocab": f"{folder}/vocabulary",
            "save_model": f"{folder}/model",
            **dict.fromkeys(["share_vocab", "share_embeddings", "share_decoder_embeddings"], True),
            **dict.fromkeys(["copy_attn", "reuse_copy_attn"], True),
            "encoder_type": "brnn",
            "rnn_type": "GRU",
            "layers": 1,
            "word_vec_size": config.embedding_width,
            "hidden_size": 2 * config.shared_units,
            "dropout": [0.0],
            "attention_dropout": [0.0],
            "optim": "adam",
            "learning_rate": 0.001,
            "batch_size": 64,
            "bucket_size": 64 * total,
            "num_workers": 0,
            "train_steps": total + 1,
        }
        with open(f"{folder}/settings.yaml", "w") as file:
            json.dump(settings, file)

        spans, step = [], Trainer._gradient_accumulation

        def timed(*arguments: Any) -> None:
            before = time.perf_counter()
            step(*arguments)
            spans.append((before, time.perf_counter()))

        Trainer._gradient_accumulation = timed
        logging.disable(logging.WARNING)
        train.train(train._get_parser().parse_args(["-config", f"{folder}/settings.yaml"]))
    seconds = sum(end - start for start, end in spans[_WARM_UP_STEPS:total])
    return {
        "warm_up_seconds": spans[_WARM_UP_STEPS][0] - started,
        "pairs_per_second": 64 * steps / seconds,
    }
