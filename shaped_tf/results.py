"""What the calls of `shaped_tf.api` return. Each is a plain dict, ready for JSON."""

from typing import Any, NotRequired, TypedDict


class SplitStats(TypedDict):
    """The training or the validation pairs of a data directory."""

    pairs: int
    styles: dict[str, int]
    target_words: dict[str, float]
    targets_repeating_ngram: dict[str, float]
    source_tokens: dict[str, Any]
    target_tokens: dict[str, Any]


class ModelChoice(TypedDict):
    """The options that `train` takes unless it is told which model to use, and why."""

    options: dict[str, str]
    reason: str


class DataStats(TypedDict):
    """What `prepare` found, as in `stats.json`."""

    vocab_size: int
    records: int
    dropped: dict[str, int]
    duplicates: int
    leaks: int
    near_duplicates: int
    repeated_titles: int
    boilerplate: list[str]
    limits: dict[str, int]
    cases: dict[str, str]
    reading: dict[str, int | str]
    defaults: dict[str, int]
    model: ModelChoice
    tests: dict[str, dict[str, int]]
    train: SplitStats
    valid: SplitStats


class TrainVerdict(TypedDict):
    """Samples, and each style's `pairs` and ROUGE-L: the `model`'s, `lead`'s and `start`'s."""

    styles: dict[str, dict[str, float]]
    samples: list[dict[str, str]]


class TrainSummary(TypedDict):
    """How a run of `train` went."""

    first_step: int
    last_step: int
    updates: int
    stopped_by: str
    epochs: float
    minutes: float
    first_step_seconds: float | None
    input_wait_share: float
    parameters: int
    best_step: int
    validation: dict[str, float]
    verdict: TrainVerdict | None


class AddedStyle(TypedDict):
    """What `add_style` learned."""

    style: str
    started_from: str
    pairs: int
    tuned: str
    step: int
    validation: dict[str, float]
    classifier: dict[str, float]
    minutes: float
    from_titles: bool
    against_mixture: dict[str, float]
    writes_as_mixture: bool


class Update(TypedDict):
    """What `update` found. `kept` is "new" or "old", and `worse` says why if it is "old"."""

    kept: str
    worse: list[str]
    pairs: int
    corrections: int
    new_templates: list[str]
    comparison: list[dict[str, Any]]
    minutes: float


class DistilledCounts(TypedDict):
    """How much `distill` wrote, and how much of that an earlier run had."""

    leads: int
    parts: int
    parts_kept: int


class Scores(TypedDict):
    """The measures of some headlines. Those that need the leads are absent without them."""

    pairs: int
    rouge1: float
    rouge2: float
    rougeL: float
    intervals: dict[str, list[float]]
    cased: dict[str, float]
    words: float
    reference_words: float
    unsupported: NotRequired[float]
    reference_unsupported: NotRequired[float]
    baseline: NotRequired[dict[str, Any]]
    supported: NotRequired[float]


class Coverage(TypedDict):
    """The headlines that a `min_confidence` keeps, and the supported among them, in percent."""

    min_confidence: float
    coverage: float
    precision: float
    mean_confidence: float


class Evaluation(Scores):
    """What `evaluate` measured. The measures that need a model are absent without one."""

    measure: str
    byte_limit: int
    styles: dict[str, Scores]
    verifier: NotRequired[str]
    coverage: NotRequired[list[Coverage]]
    truncated: NotRequired[int]
    classifier: NotRequired[dict[str, Any] | None]
    style_control: NotRequired[dict[str, Any] | None]


class ExperimentResults(TypedDict):
    """What `experiment` found, as in `results.json`."""

    format_version: int
    steps: int
    flags: dict[str, Any]
    styles: dict[str, int]
    systems: dict[str, dict[str, Any]]
    comparisons: list[dict[str, Any]]
    examples: dict[str, list[dict[str, str]]]
    paper: dict[str, Any]


class Segmentation(TypedDict):
    """The stems and suffixes that `segment` found."""

    discount: float
    sweeps: int
    seed: int
    types: int
    tokens: int
    tables: int
    scored_types: int
    type_accuracy: float | None
    token_accuracy: float | None
    suffixes: dict[str, dict[str, int]]
    never_split: dict[str, float | None]
    splits: list[dict[str, Any]]


class DiscountComparison(TypedDict):
    """What `segment` found with `compare_dir`, as in `discounts.json`."""

    types: int
    tokens: int
    sweeps: int
    discounts: list[dict[str, Any]]
    baselines: dict[str, list[dict[str, Any]]]
    reference: dict[str, Any]
