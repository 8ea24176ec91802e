"""The progress bar and TensorBoard."""

import logging
import sys
import time
from collections.abc import Iterable, Mapping

import numpy as np
import tensorflow as tf
import tqdm

from shaped_tf.common import storage
from shaped_tf.training.validation import Validation

_SUMMARY_STEPS = 20
_LINE_SECONDS = 30.0
logger = logging.getLogger(__name__)


class Reporter:
    """Shows a run's progress on standard error, and writes its summaries to `model_dir/logs`."""

    def __init__(self, model_dir: str, progress: float) -> None:
        with storage.explained(f"write to {model_dir}"):
            self._writer = tf.summary.create_file_writer(storage.join(model_dir, "logs"))
        self._window: list[Mapping[str, float]] = []
        self._pairs, self._since = 0, time.monotonic()
        self._writing = True
        self._bar = tqdm.tqdm(
            total=1.0,
            initial=progress,
            bar_format="{percentage:3.0f}%|{bar:20}| {remaining} left, {desc}",
            disable=None,
            leave=False,
        )
        self._first: tuple[float, float] | None = None
        self._last_line = self._since

    def close(self) -> None:
        """Takes the bar away and flushes the summaries."""
        self._bar.close()
        self._write(0, {}, close=True)

    def stepped(
        self,
        step: int,
        progress: float,
        rate: float,
        pairs: int,
        finished: Iterable[Mapping[str, float]],
    ) -> None:
        """Records a step that was started, and the figures of those that have finished."""
        self._window += finished
        self._pairs += pairs
        now = time.monotonic()
        if self._window and (step % _SUMMARY_STEPS == 0 or now - self._since > 10 or progress >= 1):
            means = {k: float(np.mean([row[k] for row in self._window])) for k in self._window[0]}
            means["token_loss"] = means["sequence_loss"] / means.pop("tokens")
            means |= {"learning_rate": rate, "pairs_per_second": self._pairs / (now - self._since)}
            self._write(step, {f"train/{name}": value for name, value in means.items()})
            self._window, self._pairs, self._since = [], 0, now
            self._show(
                f"step {step}, loss {means['token_loss']:.3f}, style loss "
                f"{means['style_loss']:.3f}, {means['pairs_per_second']:.0f} pairs/s",
                progress,
            )
        if not self._bar.disable:
            self._bar.update(progress - self._bar.n)

    def validated(self, step: int, validation: Validation, best: bool) -> None:
        """Records a validation."""
        overall = validation.overall
        values: dict[str, float | str] = {f"valid/{k}": value for k, value in overall.items()}
        for style, figures in validation.styles.items():
            values |= {f"valid_{name}/{style}": value for name, value in figures.items()}
        samples = list({r.style: (r, headline) for r, headline in validation.written}.values())
        # Indented, so that TensorBoard's Markdown leaves the user's text as it is.
        values["valid/samples"] = "\n".join(
            f"    [{r.style}] {r.source}\n    reference: {r.target}\n    model:     {headline}\n"
            for r, headline in samples[:8]
        )
        self._write(step, values)
        rouge = f", ROUGE-L {overall['rougeL']:.1f}" if "rougeL" in overall else ""
        with tqdm.tqdm.external_write_mode(sys.stderr):
            logger.info(
                "Validation at step %d: loss %.3f%s, style accuracy %.1f%%%s",
                *(step, overall["loss"], rouge, 100 * overall["style_accuracy"]),
                " (best)" if best else "",
            )

    def _show(self, text: str, progress: float) -> None:
        """Puts text on the bar or, in a log file, on a line of its own now and then."""
        now = time.monotonic()
        if not self._bar.disable:
            self._bar.set_description_str(text, refresh=False)
        elif self._first is None:  # The first step is mostly tracing, and says nothing of the pace.
            self._first, self._last_line = (now, progress), now
            logger.info("%3.0f%% %s", 100 * progress, text)
        elif now - self._last_line >= _LINE_SECONDS:
            since, initial = self._first
            left = (1 - progress) * (now - since) / max(progress - initial, 1e-9)
            logger.info(
                "%3.0f%% %s left, %s", 100 * progress, self._bar.format_interval(left), text
            )
            self._last_line = now

    def _write(self, step: int, values: Mapping[str, float | str], close: bool = False) -> None:
        if not self._writing:
            return
        try:
            with self._writer.as_default(step):
                for name, value in values.items():
                    (tf.summary.text if isinstance(value, str) else tf.summary.scalar)(name, value)
            self._writer.close() if close else self._writer.flush()
        except tf.errors.OpError as error:  # Training is worth more than its charts.
            self._writing = False
            logger.warning("No more TensorBoard summaries: %s", error.message.splitlines()[0])
