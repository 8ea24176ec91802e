"""T5-small in CTranslate2 with 8-bit weights."""

import ctranslate2
import transformers

from shaped_tf.common import runtime
from speed.harness import Tasks
from speed.workload import LEADS, SINGLES, Workload

_NAME = "google-t5/t5-small"


def convert(workload: Workload) -> None:
    """Downloads and converts the model, unless that has been done."""
    if not (workload.folder / "t5" / "model.bin").exists():
        converter = ctranslate2.converters.TransformersConverter(_NAME)
        converter.convert(str(workload.folder / "t5"), quantization="int8", force=True)


def decoding(workload: Workload) -> Tasks:
    """Writes as many tokens as the mean reference has, since the model is not fine-tuned."""
    tokenizer, records = transformers.AutoTokenizer.from_pretrained(_NAME), workload.records()
    length = round(sum(len(tokenizer.encode(r.target)) for r in records) / len(records))
    path, cores = str(workload.folder / "t5"), runtime.cores()
    for_batches = ctranslate2.Translator(path, inter_threads=cores, intra_threads=1)
    for_one = ctranslate2.Translator(path, inter_threads=1, intra_threads=cores)

    def write(translator: ctranslate2.Translator, leads: list[str]) -> list[str]:
        results = translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(leads).input_ids],
            max_batch_size=32,
            beam_size=4,
            min_decoding_length=length,
            max_decoding_length=length,
        )
        return [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results]

    leads = [f"{record.style}: {record.source}" for record in records]
    singles = leads[:: LEADS // SINGLES]
    return {
        "headlines_per_second": lambda: len(write(for_batches, leads[::2])),
        "singles_per_second": lambda: len([write(for_one, [lead]) for lead in singles]),
    }
