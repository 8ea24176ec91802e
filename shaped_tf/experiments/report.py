"""Writing an experiment's results, and the page that shows them with nothing to fetch."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from shaped_tf.common import storage
from shaped_tf.experiments import figures, tables

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem;
       color: #1c1c1c; background: #fff }
h2 { font-size: 1.1rem; margin: 2.2rem 0 .5rem }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: .8rem }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left }
.scores th, .scores td { white-space: pre }
.scores tr > :not(:first-child) { text-align: right }
.prose { width: 100% }
.prose th { width: 7rem }
p { color: #555 }
"""


def write(output_dir: storage.PathLike, results: Mapping[str, Any]) -> None:
    """Writes `results.json`, `report.html`, and each figure by itself under `figures/`."""
    storage.write_json(storage.join(output_dir, "results.json"), results)
    charts = figures.make(results)
    storage.makedirs(folder := storage.join(output_dir, "figures"))
    for chart in charts:
        storage.write_bytes(storage.join(folder, f"{chart.number}.svg"), chart.svg.encode())
    storage.write_bytes(storage.join(output_dir, "report.html"), _page(results, charts).encode())


def _page(results: Mapping[str, Any], charts: Sequence[figures.Figure]) -> str:
    styles = ", ".join(f"{style} ({pairs:,})" for style, pairs in results["styles"].items())
    flags = " ".join(f"--{name}={value}" for name, value in results["flags"].items())
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>SHAPED experiment</title>',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<style>{_STYLE}</style><h1>SHAPED experiment</h1>",
        _tag(
            "p", f"Training pairs: {styles}. Steps for each system: {results['steps']:,}. {flags}"
        ),
        _fields({name: system["description"] for name, system in results["systems"].items()}),
    ]
    for table in tables.make(results):
        header, *rows = table.rows
        lines = ["".join(_tag("th", cell) for cell in header)]
        lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
        parts += [_tag("h2", table.title), _table("scores", lines), _tag("p", table.note)]
    for chart in charts:
        parts += [_tag("h2", f"Figure {chart.number}"), f"<div>{chart.svg}</div>"]
        parts.append(_tag("p", chart.caption))
    for name, examples in results["examples"].items():
        if examples:
            kind = ", with tags for content" if name.startswith("tagged") else ""
            parts.append(_tag("h2", f"Table 3. Examples drawn at random{kind}"))
            parts += map(_fields, examples)
    return "\n".join([*parts, "</html>\n"])


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _fields(values: Mapping[str, str]) -> str:
    return _table("prose", [_tag("th", key) + _tag("td", text) for key, text in values.items()])


def _table(kind: str, rows: Sequence[str]) -> str:
    return f'<div><table class="{kind}">{"".join(f"<tr>{row}</tr>" for row in rows)}</table></div>'
