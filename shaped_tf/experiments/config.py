"""The options of `experiment`."""

import dataclasses

from shaped_tf.common.errors import ShapedError
from shaped_tf.common.options import Options, option
from shaped_tf.experiments.systems import SYSTEMS

SET_BY_EXPERIMENT = (
    *("warm_start", "only_style", "style_input", "calibrate", "patience", "valid_steps"),
    *("strategy", "local_workers", "local_ps", "peer_timeout", "startup_timeout"),
    *("ignore_style", "uniform_mixture", "n_best", "suggestions", "entity_tags"),
    *("tune", "pretrained", "pretrained_rate"),
)
"""Options of the other commands that an experiment does not take."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExperimentOptions(Options):
    """Which systems to compare. These may change when an experiment resumes."""

    systems: str = option(
        "",
        f"With commas, some of: {', '.join(SYSTEMS)}. By default all, the tagged ones only if "
        "there is a --tagger.",
    )
    seeds: int = option(3, "Seeds for S, SP and M-SP. The other systems get one.", least=1, most=99)
    tagger: str = option("", "The spaCy pipeline of the tagged systems, such as en_core_web_sm.")
    tagged_pairs: int = option(0, "The most training pairs to tag. 0: all.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.chosen()

    def chosen(self) -> list[str]:
        """Names the systems to run, in the tables' order."""
        spellings = {name.lower(): name for name in SYSTEMS}
        asked = [name.strip().lower() for name in self.systems.split(",") if name.strip()]
        for name in asked:
            if name not in spellings:
                raise ShapedError(f"No system {name!r}. The systems are: {', '.join(SYSTEMS)}.")
            if name.startswith("tagged") and not self.tagger:
                raise ShapedError(f"{spellings[name]} needs a --tagger, such as en_core_web_sm.")
        possible = [key for key in spellings if self.tagger or not key.startswith("tagged")]
        return [spellings[key] for key in possible if key in asked or not asked]
