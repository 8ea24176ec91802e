"""The keyword options of the Python API, for editors and type checkers.

None leaves an option at its default. `make docs` writes this file from the code.
"""

import os
from collections.abc import Sequence
from typing import Literal, TypedDict


class InputKeywords(TypedDict, total=False):
    """The options of every call that reads records."""

    source_field: str | None
    target_field: str | None
    style_field: str | None
    sheet: str | None
    encoding: str | None
    strip_html: bool | None
    lead_sentences: int | None
    entity_tags: str | None


class DecodeKeywords(TypedDict, total=False):
    """The options of every call that searches."""

    beam_size: int | None
    n_best: int | None
    candidates: int | None
    suggestions: int | None
    include: Sequence[str] | None
    exclude: Sequence[str] | None
    style_strength: float | None
    beam_patience: int | None
    min_style_weight: float | None
    length_penalty: float | None
    min_length: int | None
    max_length: int | None
    max_chars: int | None
    no_repeat_ngram: int | None
    whole_words: bool | None
    grounded: bool | None
    caution: float | None
    min_confidence: float | None
    sample: bool | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    seed: int | None


class GenerateKeywords(DecodeKeywords, total=False):
    """The options of `Headliner.generate`."""

    prefix: str | Sequence[str] | None
    attention: bool
    verifier: str | None
    batch_size: int | None


class PrepareKeywords(InputKeywords, total=False):
    """The options of `prepare`."""

    vocab_size: int | None
    vocabulary_discount: float | None
    lexicon: str | os.PathLike[str] | None
    lexicon_field: str | None
    valid_share: float | None
    max_valid_pairs: int | None
    pairs_per_shard: int | None
    seed: int | None
    vocabulary_from: str | os.PathLike[str] | None
    pretrained: str | os.PathLike[str] | None
    overwrite: bool | None
    default_style: str | None
    styles: str | None
    held_out_styles: str | None
    test_pairs: int | None
    keep_duplicates: bool | None
    max_bad_share: float | None
    rush: bool | None
    valid_months: str | None
    test_months: str | None
    unused_months: str | None


class TrainKeywords(TypedDict, total=False):
    """The options of `train`."""

    preset: Literal["small", "tiny", "ready", "paper"] | None
    max_steps: int | None
    max_minutes: float | None
    epochs: int | None
    batch_size: int | None
    accumulation: int | None
    seed: int | None
    warm_start: str | os.PathLike[str] | None
    only_style: str | None
    min_support: float | None
    tune: Literal["all", "private", "decoder", "upper"] | None
    pretrained: str | os.PathLike[str] | None
    pretrained_rate: float | None
    optimizer: Literal["muon", "adam", "adagrad"] | None
    learning_rate: float | None
    schedule: Literal["linear", "cosine", "constant"] | None
    warmup_steps: int | None
    clip_norm: float | None
    weight_decay: float | None
    averaging: float | None
    precision: Literal["float32", "mixed_bfloat16", "mixed_float16"] | None
    valid_steps: int | None
    valid_pairs: int | None
    best_metric: Literal["loss", "rougeL"] | None
    calibrate: bool | None
    patience: int | None
    checkpoint_steps: int | None
    keep_checkpoints: int | None
    strategy: Literal["auto", "mirrored", "multi_worker", "parameter_server"] | None
    local_workers: int | None
    local_ps: int | None
    peer_timeout: float | None
    startup_timeout: float | None
    threads: int | None
    rank: int | None
    embedding_width: int | None
    shared_units: int | None
    private_units: int | None
    style_input: Literal["none", "one_hot", "embedding"] | None
    style_width: int | None
    depth: int | None
    bridge: Literal["concat", "sum"] | None
    attention_units: int | None
    classifier_units: int | None
    classifier_input: Literal["private", "shared"] | None
    classifier_gradient: Literal["all", "own"] | None
    copy: bool | None
    length_input: bool | None
    style_adapters: bool | None
    max_source_length: int | None
    max_target_length: int | None
    dropout: float | None
    label_smoothing: float | None


class AddStyleKeywords(InputKeywords, total=False):
    """The options of `add_style`."""

    start_from: str | None
    max_steps: int | None
    max_minutes: float | None
    learning_rate: float | None
    dropout: float | None
    valid_share: float | None
    max_takeover: float | None
    tune: Literal["private", "all"] | None
    seed: int | None


class UpdateKeywords(InputKeywords, total=False):
    """The options of `update`."""

    max_steps: int | None
    max_minutes: float | None
    learning_rate: float | None
    correction_weight: int | None
    seed: int | None


class PredictKeywords(DecodeKeywords, InputKeywords, total=False):
    """The options of `predict` and `distill`."""


class EvaluateKeywords(PredictKeywords, total=False):
    """The options of `evaluate`."""

    ignore_style: bool | None
    uniform_mixture: bool | None
    recall: bool | None
    byte_limit: int | None
    lead_words: int | None
    resamples: int | None
    bootstrap_seed: int | None
    style_leads: int | None


class ExperimentKeywords(TypedDict, total=False):
    """The options of `experiment`."""

    systems: str | None
    seeds: int | None
    tagger: str | None
    tagged_pairs: int | None
    preset: Literal["small", "tiny", "ready", "paper"] | None
    max_steps: int | None
    max_minutes: float | None
    epochs: int | None
    batch_size: int | None
    accumulation: int | None
    seed: int | None
    min_support: float | None
    optimizer: Literal["muon", "adam", "adagrad"] | None
    learning_rate: float | None
    schedule: Literal["linear", "cosine", "constant"] | None
    warmup_steps: int | None
    clip_norm: float | None
    weight_decay: float | None
    averaging: float | None
    precision: Literal["float32", "mixed_bfloat16", "mixed_float16"] | None
    valid_pairs: int | None
    best_metric: Literal["loss", "rougeL"] | None
    checkpoint_steps: int | None
    keep_checkpoints: int | None
    threads: int | None
    rank: int | None
    embedding_width: int | None
    shared_units: int | None
    private_units: int | None
    style_width: int | None
    depth: int | None
    bridge: Literal["concat", "sum"] | None
    attention_units: int | None
    classifier_units: int | None
    classifier_input: Literal["private", "shared"] | None
    classifier_gradient: Literal["all", "own"] | None
    copy: bool | None
    length_input: bool | None
    style_adapters: bool | None
    max_source_length: int | None
    max_target_length: int | None
    dropout: float | None
    label_smoothing: float | None
    recall: bool | None
    byte_limit: int | None
    lead_words: int | None
    resamples: int | None
    bootstrap_seed: int | None
    style_leads: int | None
    beam_size: int | None
    candidates: int | None
    include: Sequence[str] | None
    exclude: Sequence[str] | None
    style_strength: float | None
    beam_patience: int | None
    min_style_weight: float | None
    length_penalty: float | None
    min_length: int | None
    max_length: int | None
    max_chars: int | None
    no_repeat_ngram: int | None
    whole_words: bool | None
    grounded: bool | None
    caution: float | None
    min_confidence: float | None
    sample: bool | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    source_field: str | None
    target_field: str | None
    style_field: str | None
    sheet: str | None
    encoding: str | None
    strip_html: bool | None
    lead_sentences: int | None


class ExportKeywords(DecodeKeywords, total=False):
    """The options of `export`."""

    weights: Literal["float32", "int8"] | None
    precision: Literal["float32", "mixed_bfloat16"] | None


class ServeKeywords(TypedDict, total=False):
    """The options of `serve`."""

    model_name: str | None
    model_config_file: str | os.PathLike[str] | None
    model_config_file_poll_wait_seconds: float | None
    rest_api_port: int | None
    host: str | None
    allowed_hosts: str | None
    auth_token_file: str | os.PathLike[str] | None
    file_system_poll_wait_seconds: float | None
    max_body_bytes: int | None
    max_request_rows: int | None
    max_batch_size: int | None
    max_queued_rows: int | None
    max_held_bytes: int | None
    read_timeout_seconds: float | None
    shutdown_seconds: int | None


class SegmentKeywords(TypedDict, total=False):
    """The options of `segment`."""

    discount: float | None
    strength: float | None
    sweeps: int | None
    classes: int | None
    class_prior: float | None
    stem_prior: float | None
    suffix_prior: float | None
    seed: int | None
    word_field: str | None
    sheet: str | None
    encoding: str | None
    discounts: str | None
    seeds: int | None
