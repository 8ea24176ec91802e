"""The ready model, and its checkpoint in CTranslate2 with 8-bit weights."""

import math

from shaped_tf import api
from shaped_tf.common import runtime
from shaped_tf.models.card import ModelCard
from shaped_tf.pretrained import ready
from speed.harness import Tasks
from speed.workload import LEADS, TURNS, Workload, in_turn

_TURN_LEADS = 32


def _turns(workload: Workload) -> list[list[str]]:
    some = slice(None, None, LEADS // _TURN_LEADS)
    return [[record.source for record in workload.records(turn)[some]] for turn in range(TURNS)]


def ours(workload: Workload) -> Tasks:
    """Writes headlines from one beam, grounded and judged, and then with the default candidates."""
    model, turns = api.load(), _turns(workload)
    return {
        "headlines_per_second": in_turn(
            lambda leads: len(model.generate(leads, "wire", candidates=1)), turns
        ),
        "chosen_per_second": in_turn(lambda leads: len(model.generate(leads, "wire")), turns),
    }


def peer(workload: Workload) -> Tasks:
    """Writes as many tokens as the mean reference has, since the checkpoint is not fine-tuned."""
    import ctranslate2
    import transformers

    checkpoint = ModelCard.read(ready.DIRECTORY).config.checkpoint
    assert checkpoint
    name, _, revision = checkpoint["name"].partition("@")
    path, cores = workload.folder / name / "int8", runtime.cores()
    if not (path / "model.bin").exists():
        converter = ctranslate2.converters.TransformersConverter(name, revision=revision)
        converter.convert(str(path), quantization="int8", force=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    records = workload.records()
    length = round(sum(len(tokenizer.encode(r.target)) for r in records) / len(records))
    translator = ctranslate2.Translator(str(path), inter_threads=cores, intra_threads=1)

    def write(leads: list[str]) -> int:
        results = translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(leads).input_ids],
            max_batch_size=math.ceil(_TURN_LEADS / cores),
            beam_size=4,
            min_decoding_length=length,
            max_decoding_length=length,
        )
        return len([tokenizer.convert_tokens_to_string(each.hypotheses[0]) for each in results])

    return {"headlines_per_second": in_turn(write, _turns(workload))}
