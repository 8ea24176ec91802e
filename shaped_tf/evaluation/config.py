"""The options of `evaluate`."""

import dataclasses

from shaped_tf.common.options import Options, option


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluateOptions(Options):
    """What to measure, and how."""

    ignore_style: bool = option(False, "Hide the records' styles from the model: use the mixture.")
    uniform_mixture: bool = option(False, "Mix all styles with equal weights, for every record.")
    recall: bool = option(False, "Report ROUGE recall in place of F1, as DUC does.")
    byte_limit: int = option(0, "Cut each text to this many bytes for ROUGE. DUC: 75.", least=0)
    lead_words: int = option(20, "Words in the baseline that copies the lead's start.", least=1)
    resamples: int = option(1000, "Bootstrap resamples behind each 95% interval.", least=10)
    bootstrap_seed: int = option(0, "Seeds the resampling.", least=0)
    style_leads: int = option(
        250, "Leads to write in every style, to see whether the style shows. 0: skip.", least=0
    )
