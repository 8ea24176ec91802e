"""Precision against coverage, as a picture."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from shaped_tf.common import destination, storage
from shaped_tf.results import Coverage

_CREATOR = "shaped_tf.evaluate"
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": _CREATOR, "font.size": 9}


def check_free(path: storage.PathLike) -> None:
    """Refuses a path that holds anything but an earlier plot."""
    destination.check_file(path, lambda old: _CREATOR.encode() in storage.read_bytes(old))


def write(path: storage.PathLike, points: Sequence[Coverage]) -> None:
    """Writes an SVG file, in which each point is labelled with its `min_confidence`."""
    kept = [point["coverage"] for point in points]
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(6.5, 4), layout="constrained")
        axes = figure.subplots()
        axes.plot(kept, [point["precision"] for point in points], "o-", label="Supported")
        axes.plot(kept, [point["mean_confidence"] for point in points], ":", label="Confidence")
        for point in points:
            place = point["coverage"], point["precision"]
            label = f"{point['min_confidence']:.2f}"
            axes.annotate(label, place, (0, 6), textcoords="offset points", ha="center")
        axes.set(xlabel="Headlines kept at each min_confidence, %", xlim=(0, 105))
        axes.set(ylabel="Mean of those kept, %")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower left")
        text = io.BytesIO()
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": _CREATOR})
    check_free(path)
    storage.write_bytes(path, text.getvalue())
