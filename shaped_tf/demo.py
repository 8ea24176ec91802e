"""Runs prepare, train, evaluate, export and predict on a built-in synthetic corpus."""

import logging
import os
import sys
from collections.abc import Sequence

from shaped_tf import api, synthetic
from shaped_tf.common import cli, destination, runtime

LEAD = "The city of Wenmarlom will sell its museum for $42 million, mayor Halzan said on Friday."
logger = logging.getLogger("shaped_tf.demo")


def _holds_synthetic_data(data_dir: str) -> bool:
    """Tells whether an earlier demo prepared `data_dir`, and refuses any other contents."""
    runtime.start_tensorflow()
    from shaped_tf.data import prepared

    is_prepared = prepared.KIND.is_at(data_dir)
    if is_prepared and set(prepared.PreparedData.open(data_dir).styles) == set(synthetic.STYLES):
        return True
    destination.check_whole(data_dir, "output_dir")
    return False


def _demo(values: cli.Values) -> None:
    folder = values.get("output_dir", os.path.join("runs", "demo"))
    export_dir = values.get("export_dir", os.path.join(folder, "export"))
    train, test, data, model = (
        os.path.join(folder, name)
        for name in ("synthetic_train.jsonl", "synthetic_test.jsonl", "data", "model")
    )
    logger.info("1/4 Generating and preparing a synthetic corpus in %s", folder)
    is_prepared = _holds_synthetic_data(data)
    synthetic.write(train, 6000, seed=0)
    synthetic.write(test, 300, seed=1)
    if not is_prepared:
        api.prepare(train, data, vocab_size=600)
    logger.info("2/4 Training preset tiny")
    summary = api.train(data, model, preset="tiny", max_steps=values.get("max_steps", 400))
    if summary["stopped_by"].startswith("SIG"):
        raise KeyboardInterrupt
    logger.info("3/4 Exporting")
    exported = api.export(model, export_dir)
    logger.info("4/4 Evaluating the export")
    headliner = api.load(exported)
    from shaped_tf.evaluation.summary import format_report  # Slow to import, so not for --help.

    cli.print_text("Scores on the synthetic test set, which is far easier than real text:\n")
    cli.print_text(format_report(api.evaluate(headliner, test)))
    cli.print_text(f"\nSavedModel: {exported}\n\nSynthetic lead: {LEAD}")
    for style in headliner.styles:
        cli.print_text(f"  {style:<11} {headliner.generate(LEAD, style)}")


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("demo", __doc__)
    command.flag("output_dir", "Where the corpus, data and model go.", default="runs/demo")
    command.flag("export_dir", "Where the SavedModel goes.", default="OUTPUT_DIR/export")
    command.flag("max_steps", "Training steps.", int, default=400)
    command.short_help(example="--output_dir=runs/demo")
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_demo, argv)


if __name__ == "__main__":
    sys.exit(main())
