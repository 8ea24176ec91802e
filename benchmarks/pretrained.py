"""Sets the pretrained branch beside Hugging Face Transformers, which it needs, with PyTorch.

logits: the untrained model's distributions against the reference implementation's.
baseline: T5 fine-tuned with the style as a text prefix, or with none, and its ROUGE on any --input.
compare: our --predictions for --input against those of the baseline in --output_dir, pair by pair.
speed: headlines a second at beam 4, for --model and for the baseline in --output_dir.
"""

import collections
import itertools
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from shaped_tf import api
from shaped_tf.common import cli, runtime
from shaped_tf.common.iterables import batched
from shaped_tf.evaluation.inputs import read_aligned
from shaped_tf.evaluation.rouge import NAMES, rouge
from shaped_tf.evaluation.significance import paired
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Fields, Record

_BATCH = 32
_TURNS, _TURN_LEADS = 3, 128
_LEADS = (
    ("The council will reopen the old harbour library in May, the mayor said.", "Library reopens"),
    ("Storms cut power to 40,000 homes on Tuesday.", "40,000 Homes Lose Power as Storms Hit"),
)
_SEARCH = {"no_repeat_ngram_size": 3}


def _reference(name: str) -> tuple[Any, Any]:
    import transformers

    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, use_safetensors=True)
    return transformers.AutoTokenizer.from_pretrained(name), model


def _logits(values: cli.Values) -> dict[str, float]:
    import torch

    tokenizer, reference = _reference(values["pretrained"])
    runtime.configure()
    import tensorflow as tf

    from shaped_tf.data import pipeline
    from shaped_tf.models import building
    from shaped_tf.models.config import ModelConfig
    from shaped_tf.models.prediction import Routes
    from shaped_tf.models.shaped import Shaped
    from shaped_tf.pretrained import subwords, weights
    from shaped_tf.pretrained.checkpoint import Checkpoint
    from shaped_tf.text import tokens
    from shaped_tf.text.tokenizer import Tokenizer

    checkpoint = Checkpoint(values["pretrained"])
    converted = subwords.convert(checkpoint)
    vocabulary, rows = converted.vocabulary, converted.rows
    fields = weights.model_options(checkpoint)
    building.start(
        model := Shaped(ModelConfig(styles=("a",), vocab_size=len(rows), **fields)), checkpoint
    )
    shared, gaps, sizes = np.r_[tokens.END, subwords.BYTES.stop : len(rows)], [], []
    for lead, headline in _LEADS:
        with torch.no_grad():
            theirs = reference(**tokenizer(lead, text_target=headline, return_tensors="pt")).logits
        source, target = (Tokenizer(vocabulary).tokenize([t]).to_tensor() for t in (lead, headline))
        previous = tf.pad(target, [[0, 0], [1, 0]], constant_values=tokens.START * tokens.FORMS)
        encoded = model.encode(pipeline.pack_source(source, 128))
        hidden = model.decode(
            model.route(encoded, Routes.known(tf.zeros([1], tf.int32))), previous
        ).hidden
        table, bias = model.embedding.projection(), model.output_network.piece_bias.value
        ours = (tf.matmul(hidden[0], table, transpose_b=True) + bias).numpy()[:, shared]
        gaps.append(np.abs(ours - theirs[0].numpy()[:, rows[shared]]).max())
        sizes.append(np.abs(ours).max())
    return {"largest_difference": float(max(gaps)), "largest_logit": float(max(sizes))}


def _lead(record: Record, values: cli.Values) -> str:
    return f"{record.style}: {record.source}" if values.get("prefix", True) else record.source


def _bucketed(records: list[Record]) -> Iterator[list[Record]]:
    rng = random.Random(0)
    while True:
        for pool in batched(rng.sample(records, len(records)), 50 * _BATCH):
            # Like lengths, in sources and then in targets, leave little padding.
            bands = batched(sorted(pool, key=lambda r: len(r.source)), 5 * _BATCH)
            ordered = (sorted(band, key=lambda r: len(r.target)) for band in bands)
            batches = list(batched(itertools.chain(*ordered), _BATCH))
            yield from rng.sample(batches, len(batches))


def _baseline(values: cli.Values) -> dict[str, Any]:
    import torch

    deadline = time.monotonic() + 60 * values.get("minutes", 20)
    torch.manual_seed(0)
    tokenizer, model = _reference(values["pretrained"])
    batches = _bucketed(list(read_records(values["train"])))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, weight_decay=0, fused=True)
    model.eval()  # No dropout: no pair is seen twice.
    started, steps = time.monotonic(), 0
    while (left := deadline - time.monotonic()) > 0:
        batch, steps = next(batches), steps + 1
        optimizer.param_groups[0]["lr"] = 1e-3 * min(steps / 20, left / (deadline - started))
        shaping = {"padding": True, "truncation": True, "return_tensors": "pt"}
        inputs = tokenizer([_lead(r, values) for r in batch], max_length=128, **shaping)
        labels = tokenizer([r.target for r in batch], max_length=49, **shaping).input_ids
        with torch.autocast("cpu", torch.bfloat16, values.get("bfloat16", False)):
            loss = model(**inputs, labels=labels.masked_fill(labels == 0, -100)).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    for part in (model, tokenizer):
        part.save_pretrained(values["output_dir"])
    summary = {"pairs_seen": steps * _BATCH}
    if "input" not in values:
        return summary
    records = list(read_records(values["input"]))
    headlines = _translator(values["output_dir"])([_lead(r, values) for r in records])
    return summary | _scored(headlines, records)[1]


def _scored(headlines: list[str], records: list[Record]) -> tuple[np.ndarray, dict[str, Any]]:
    """Gives each pair's ROUGE-L, and the means."""
    scores = rouge(headlines, [record.target for record in records])
    means = dict(zip(NAMES, scores.mean(axis=0).tolist(), strict=True))
    return scores[:, 2], means | {"words": float(np.mean([len(h.split()) for h in headlines]))}


def _compare(values: cli.Values) -> dict[str, Any]:
    headlines, records = read_aligned(values["predictions"], values["input"], Fields())
    written = _translator(values["output_dir"])([_lead(r, values) for r in records])
    (ours, our_means), (theirs, their_means) = (_scored(h, records) for h in (headlines, written))
    return {"shaped_tf": our_means, "baseline": their_means} | paired(ours, theirs, 1000, 0)


def _translator(folder: str) -> Callable[[list[str]], list[str]]:
    import ctranslate2
    import transformers

    tokenizer, path = transformers.AutoTokenizer.from_pretrained(folder), f"{folder}/int8"
    if not os.path.exists(path):
        ctranslate2.converters.TransformersConverter(folder).convert(path, quantization="int8")
    translator = ctranslate2.Translator(path, inter_threads=runtime.cores(), intra_threads=1)

    def write(leads: list[str]) -> list[str]:
        pieces = [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(leads).input_ids]
        results = translator.translate_batch(
            pieces, max_batch_size=_BATCH, beam_size=4, max_decoding_length=48, **_SEARCH
        )
        return [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results]

    return write


def _speed(values: cli.Values) -> dict[str, Any]:
    """Gives each system the same new leads in every turn, and counts its median rate."""
    records = random.Random(0).sample(list(read_records(values["input"])), _TURNS * _TURN_LEADS)
    tokenizer, reference = _reference(values["output_dir"])
    translate = _translator(values["output_dir"])

    def generate(some: list[Record]) -> list[str]:
        leads, headlines = [_lead(r, values) for r in some], dict[str, str]()
        for batch in batched(sorted(leads, key=len), _BATCH):
            inputs = tokenizer(batch, padding=True, return_tensors="pt")
            ids = reference.generate(**inputs, num_beams=4, max_new_tokens=48, **_SEARCH)
            texts = tokenizer.batch_decode(ids, skip_special_tokens=True)
            headlines.update(zip(batch, texts, strict=True))
        return [headlines[lead] for lead in leads]

    def ours(model: Any, is_styled: bool = True) -> Callable[[list[Record]], list[str]]:
        def write(some: list[Record]) -> list[str]:
            styles = [record.style for record in some] if is_styled else None
            leads = [record.source for record in some]
            written = model.generate(leads, styles, candidates=1, min_confidence=0)
            return [result.headline for result in written]

        return write

    exact = api.load(values["model"])
    systems = {
        "shaped_tf": ours(exact),
        "shaped_tf mixture": ours(exact, is_styled=False),
        "transformers": generate,
        "ctranslate2 int8": lambda some: translate([_lead(r, values) for r in some]),
    }
    if values.get("bfloat16"):
        systems["shaped_tf mixed_bfloat16"] = ours(api.load(values["model"], "mixed_bfloat16"))
    for write in systems.values():
        write(records[:2])
    rates: dict[str, list[float]] = collections.defaultdict(list)
    written: dict[str, list[str]] = collections.defaultdict(list)
    for turn in batched(records, _TURN_LEADS):
        for name, write in systems.items():
            started = time.monotonic()
            written[name] += write(turn)
            rates[name].append(len(turn) / (time.monotonic() - started))
    return {
        name: {
            "headlines_per_second": float(np.median(rates[name])),
            "same_as_shaped_tf": float(np.mean(np.equal(written[name], written["shaped_tf"]))),
            **_scored(written[name], records)[1],
        }
        for name in systems
    }


_TASKS = {"logits": _logits, "baseline": _baseline, "compare": _compare, "speed": _speed}

if __name__ == "__main__":
    command = cli.Command("benchmarks/pretrained.py", __doc__)
    command.flag("task", "What to measure.", choices=list(_TASKS), required=True)
    command.flag("pretrained", "The checkpoint.", default="google-t5/t5-small")
    command.flag("train", "The baseline's training records.")
    command.flag("input", "The records to headline.")
    command.flag("output_dir", "Where the fine-tuned baseline goes, or is.")
    command.flag("predictions", "Our headlines for those records, as `predict` writes them.")
    command.flag("model", "A model of ours, for speed.")
    command.flag("minutes", "The baseline's wall time.", float, default=20)
    command.flag("prefix", "Whether the baseline is told the style.", bool, default=True)
    command.flag(
        "bfloat16", "Fine-tune the baseline, or also time --model, in mixed precision.", bool
    )
    defaults = {"pretrained": "google-t5/t5-small"}
    sys.exit(command.run(lambda v: cli.print_json(_TASKS[v["task"]](defaults | v)), None))
