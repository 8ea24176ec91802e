"""What the page asks of a model beyond TF Serving's protocol: its description, and spreadsheets.

The server keeps nothing between calls. The page sends a file to `rows`, those rows a few at a time
to `headlines`, and then the file again to `file`, with the results and the editor's corrections.
So the page can show progress, and can go on after it is reloaded or the server is restarted.
"""

import asyncio
import base64
import concurrent.futures
import dataclasses
import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from shaped_tf.common.iterables import batched
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference.headliner import Headliner
from shaped_tf.inference.result import Alternative, Result
from shaped_tf.records.record import Fields
from shaped_tf.serving import sheets
from shaped_tf.serving.batcher import Batcher
from shaped_tf.serving.config import ServeOptions
from shaped_tf.serving.protocol import Arrays, Request, RequestError, parse_object
from shaped_tf.serving.servable import Servable

T = TypeVar("T")
Body = dict[str, Any]
_FIELDS = ("source_field", "style_field", "sheet", "encoding")
_CONTROLS = ("max_chars", "include", "exclude", "style_strength")
_SHOWN = (
    *("headline", "draft", "confidence", "unsupported"),
    *("unmet", "truncated", "unfamiliar", "style_probs"),
)
_KIND_NAMES: dict[Any, str] = {str: "a string", list: "a list", dict: "an object"}


@dataclasses.dataclass(frozen=True)
class _Correction:
    """The editor's headline for a row, with the page's own controls that it does not meet."""

    row: int
    text: str
    style: str
    headline: str
    unmet: list[str]


class Desk:
    """Answers the page. The model's work waits its turn in the batcher, as any caller's does."""

    def __init__(self, batcher: Batcher, options: ServeOptions) -> None:
        self._batcher, self._most_bytes = batcher, options.max_body_bytes
        self._most_rows = min(options.max_request_rows, options.max_queued_rows)
        # One thread, so that however many files come at once, only one is unpacked at a time.
        self._file_thread = concurrent.futures.ThreadPoolExecutor(1)

    def about(self, servable: Servable) -> Body:
        """Describes a model, and gives the limits that the page must keep to."""
        card = servable.card
        return {
            "styles": list(card.config.styles),
            "pairs": card.data.pairs,
            "target_words": dict(card.data.target_words),
            "min_style_weight": card.decoding.min_style_weight,
            "has_controls": "suggest" in servable.inputs,
            "has_check": "check" in servable.inputs,
            "most_bytes": self._most_bytes,
            "most_rows": self._most_rows,
        }

    async def rows(self, servable: Servable, content: bytes) -> Body:
        """Reads a file, and refuses now one that could not be written later."""
        body = await self._in_file_thread(parse_object, content)
        sheet = self._sheet(servable, body)
        records = await self._in_file_thread(sheet.records, _settings(servable, body))
        rows = [
            {"text": r.source and r.text, "style": r.style, "where": r.where, "error": r.error}
            for r in records
        ]
        return {"rows": rows, "titled_name": sheet.titled_name}

    async def headlines(self, servable: Servable, content: bytes) -> Body:
        """Writes for some rows. Each result has all of itself in `stored`, to give to `file`."""
        body = parse_object(content)
        rows, prefix = _list(body, "rows", dict), _get(body, "prefix", str)
        if not 0 < len(rows) <= self._most_rows:
            raise RequestError(f"Send from 1 to {self._most_rows} rows, not {len(rows)}.")
        asked = [(_get(row, "text", str), _get(row, "style", str)) for row in rows]
        model, controls = servable.headliner(), _chosen(body, "controls", _CONTROLS)

        def write(part: list[tuple[str, str]]) -> list[Result]:
            texts, styles = zip(*part, strict=True)
            return model.generate(texts, styles, prefix=prefix, batch_size=len(part), **controls)

        results = [result.to_dict() for result in await self._in_turn(write, asked)]
        return {"results": [_for_the_page(result) for result in results]}

    async def file(self, servable: Servable, content: bytes) -> bytes:
        """Writes the titled file. A corrected row's figures are those of its new headline."""
        body = await self._in_file_thread(parse_object, content)
        sheet, settings = self._sheet(servable, body), _settings(servable, body)
        results = await self._in_file_thread(_results, body)
        corrections, model = _corrections(body, len(results)), servable.headliner()

        def judge(part: list[_Correction]) -> list[Result]:
            return _corrected(servable, model, part, [results[each.row] for each in part])

        for each, result in zip(corrections, await self._in_turn(judge, corrections), strict=True):
            results[each.row] = result
        return await self._in_file_thread(sheet.titled, results, settings)

    def _sheet(self, servable: Servable, body: Body) -> sheets.Sheet:
        name = _get(body, "name", str)
        try:
            content = base64.b64decode(_get(body, "content", str), validate=True)
        except ValueError:
            raise RequestError("'content' must be the file in base64.") from None
        if len(content) > self._most_bytes:
            message = f"{name} is over {self._most_bytes:,} bytes. {sheets.USE_PREDICT}"
            raise RequestError(message, 413)
        fields = Fields(**_chosen(body, "fields", _FIELDS))
        return sheets.Sheet(name, content, fields, servable.card.style_column)

    async def _in_file_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._file_thread, work, *arguments)

    async def _in_turn(
        self, work: Callable[[list[T]], list[Result]], items: Sequence[T]
    ) -> list[Result]:
        """Does `work` on as many items at a time as the batcher allows."""

        def run(_: str, arrays: Arrays) -> Arrays:
            return {"result": np.array(work([items[i] for i in arrays["item"]]), object)}

        results: list[Result] = []
        for numbers in batched(range(len(items)), self._most_rows):
            request = Request("sheet", {"item": np.array(numbers)}, len(numbers), True)
            results += list((await self._batcher.submit(run, request))["result"])
        return results


def _for_the_page(result: Body) -> Body:
    """A browser would turn 1.0 into 1, so the whole result travels as a string."""
    shown = {name: value for name, value in result.items() if name in _SHOWN}
    return {**shown, "stored": json.dumps(result)}


def _corrected(
    servable: Servable, model: Headliner, corrections: list[_Correction], results: list[Result]
) -> list[Result]:
    """Puts the editor's headlines in place of the model's, and judges them."""
    texts, styles = [c.text for c in corrections], [c.style for c in corrections]
    headlines = [c.headline for c in corrections]
    verdicts = model.check(texts, headlines, styles, batch_size=len(texts))
    known_styles = [model.known_style(style) or "" for style in styles]
    scored = servable.run(
        "score",
        {"text": _utf8(texts), "headline": _utf8(headlines), "style": _utf8(known_styles)},
    )
    corrected = []
    for i, (correction, verdict) in enumerate(zip(corrections, verdicts, strict=True)):
        own = Alternative(
            correction.headline,
            float(scored["score"][i]),
            float(scored["log_prob"][i]),
            confidence=verdict.confidence,
            unsupported=verdict.unsupported,
        )
        changes = {"unmet": [], **vars(own), **vars(verdict), "truncated": results[i].truncated}
        changes["unmet"] = list(dict.fromkeys([*changes["unmet"], *correction.unmet]))
        changes["alternatives"] = [own, *results[i].alternatives[1:]]
        corrected.append(dataclasses.replace(results[i], **changes))
    return corrected


def _utf8(texts: list[str]) -> np.ndarray:
    return np.array([text.encode(errors="ignore") for text in texts], object)


def _settings(servable: Servable, body: Body) -> DecodeOptions:
    return servable.card.decoding.for_request(**_chosen(body, "controls", _CONTROLS))


def _results(body: Body) -> list[Result]:
    try:
        return [Result.from_dict(json.loads(each)) for each in _list(body, "results", str)]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise RequestError("These results are not this server's. Write them again.") from None


def _corrections(body: Body, rows: int) -> list[_Correction]:
    corrections = {}
    for each in _list(body, "corrections", dict):
        if type(row := each.get("row")) is not int or not 0 <= row < rows:
            raise RequestError(f"A correction's 'row' must be from 0 to {rows - 1}.")
        text, style, headline = (_get(each, name, str) for name in ("text", "style", "headline"))
        corrections[row] = _Correction(row, text, style, headline, _list(each, "unmet", str))
    return list(corrections.values())


def _get(body: Body, name: str, kind: type[T]) -> T:
    """Gives a value of some type, which is empty if it was left out."""
    if not isinstance(value := body.get(name, kind()), kind):
        raise RequestError(f"{name!r} must be {_KIND_NAMES[kind]}.")
    return value


def _list(body: Body, name: str, kind: type[T]) -> list[T]:
    values = _get(body, name, list)
    if not all(isinstance(value, kind) for value in values):
        raise RequestError(f"Each of {name!r} must be {_KIND_NAMES[kind]}.")
    return values


def _chosen(body: Body, name: str, allowed: Sequence[str]) -> Body:
    """Gives the options that the page may set. Others could load a model or cost any time."""
    options = _get(body, name, dict)
    if unknown := sorted(options.keys() - set(allowed)):
        raise RequestError(f"{name!r} takes {', '.join(allowed)}, not {unknown[0][:80]!r}.")
    return {key: value for key, value in options.items() if value is not None}
