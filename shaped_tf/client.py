"""A REST client for TF Serving or `shaped_tf.serve`. It needs only the standard library."""

import json
import logging
import re
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping, Sequence
from typing import Any, overload

from shaped_tf.common.errors import ShapedError

Row = dict[str, Any]
_FIRST_ROWS, _MOST_ROWS = 4, 32
_SECONDS_A_REQUEST = 10.0
"""Well within TF Serving's default deadline of 30 seconds."""
_BLEND_WEIGHT = re.compile(r"= ?[0-9.]+ ?(?:,|$)")
_BY_HEADLINE = (
    *("headlines", "found", "scores", "confidence", "unsupported"),
    *("headline_tokens", "attention"),
)
logger = logging.getLogger(__name__)


class ServerError(ShapedError):
    """A failed call. `status` is the HTTP status, or None if the server was not reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Calls one model. Methods take one lead and give one result, or take and give lists.

    Args:
        url: The server, such as "http://127.0.0.1:8501".
        version: The version to call, if not the newest.
        timeout: Seconds to wait for each request.
        label: The label of the version to call, such as "canary", in place of its number.
        token: The server's bearer token, if it has one.
    """

    def __init__(
        self,
        url: str,
        model_name: str,
        version: int | None = None,
        timeout: float = 60.0,
        *,
        label: str | None = None,
        token: str | None = None,
    ) -> None:
        if version is not None and label is not None:
            raise ShapedError("Give a version or a label, not both.")
        self._url = f"{url.rstrip('/')}/v1/models/{urllib.parse.quote(model_name)}"
        if version is not None:
            self._url += f"/versions/{version}"
        if label is not None:
            self._url += f"/labels/{urllib.parse.quote(label)}"
        self._timeout, self._token = timeout, token
        self._checked_styles = {""}

    @overload
    def generate(self, text: str, style: str = "", max_chars: int = 0, prefix: str = "") -> Row: ...  # type: ignore[overload-overlap]

    @overload
    def generate(
        self, text: Sequence[str], style: str = "", max_chars: int = 0, prefix: str = ""
    ) -> list[Row]: ...

    def generate(
        self, text: str | Sequence[str], style: str = "", max_chars: int = 0, prefix: str = ""
    ) -> Row | list[Row]:
        """Gives `headline`, `confidence` and the other outputs. No style means the mixture.

        So does an unknown one, with a warning.
        """
        if max_chars or prefix:
            return self._each("constrained", text, style=style, max_chars=max_chars, prefix=prefix)
        return self._each("styled", text, style=style)

    @overload
    def blend(self, text: str, weights: Mapping[str, float]) -> Row: ...  # type: ignore[overload-overlap]

    @overload
    def blend(self, text: Sequence[str], weights: Mapping[str, float]) -> list[Row]: ...

    def blend(self, text: str | Sequence[str], weights: Mapping[str, float]) -> Row | list[Row]:
        """Writes with a weight for each of some styles."""
        styles = self.styles()
        if unknown := [name for name in weights if name not in styles]:
            raise ShapedError(f"Cannot blend {unknown[0]!r}. The model knows {', '.join(styles)}.")
        return self._each("blend", text, style_weights=[weights.get(s, 0.0) for s in styles])

    @overload
    def alternatives(self, text: str, style: str = "") -> Row: ...  # type: ignore[overload-overlap]

    @overload
    def alternatives(self, text: Sequence[str], style: str = "") -> list[Row]: ...

    def alternatives(self, text: str | Sequence[str], style: str = "") -> Row | list[Row]:
        """Gives the n best headlines, with attention."""
        return self._each("alternatives", text, style=style)

    def suggest(
        self,
        text: str,
        style: str = "",
        *,
        suggestions: int = 0,
        max_chars: int = 0,
        prefix: str = "",
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        style_strength: float = -1.0,
    ) -> Row:
        """Gives `headlines` under an editor's controls. `style` may be a blend, as "a=3,b=1"."""
        numbers = {
            "suggestions": suggestions,
            "max_chars": max_chars,
            "style_strength": style_strength,
        }
        lists = {"include": _lines(include), "exclude": _lines(exclude)}
        return self._each("suggest", text, style=style, prefix=prefix, **numbers, **lists)

    def classify(self, text: str) -> dict[str, float]:
        """Gives each style's probability."""
        row = self._each("classify", text)
        return dict(zip(row["style_names"], row["style_probs"], strict=True))

    def score(self, text: str, headline: str, style: str = "") -> float:
        """Gives a headline's log-probability."""
        return self._each("score", text, headline=headline, style=style)["log_prob"]

    def check(self, text: str, headline: str, style: str = "") -> Row:
        """Gives anyone's headline its `confidence`, `unsupported` and `truncated`."""
        return self._each("check", text, headline=headline, style=style)

    def styles(self) -> list[str]:
        """Lists the model's styles, in the order of `style_probs`."""
        return list(self.classify(""))

    def status(self) -> list[Row]:
        """Gives the state of each version."""
        return self._call("")["model_version_status"]

    def predict(self, signature: str, instances: Sequence[Row]) -> list[Row]:
        """Calls any signature, in requests that fit either server's batches and deadline."""
        rows: list[Row] = []
        first, size = 0, _FIRST_ROWS
        while part := list(instances[first : first + size]):
            first, started = first + size, time.monotonic()
            body = {"signature_name": signature, "instances": part}
            rows += self._call(":predict", body)["predictions"]
            seconds_a_row = max(time.monotonic() - started, 1e-6) / len(part)
            size = max(min(int(_SECONDS_A_REQUEST / seconds_a_row), _MOST_ROWS), 1)
        return rows

    def _each(self, signature: str, text: str | Sequence[str], **others: Any) -> Any:
        texts = [text] if isinstance(text, str) else text
        rows = self.predict(signature, [{"text": lead, **others} for lead in texts])
        if rows and others.get("style") and not rows[0].get("style_used"):
            self._warn_if_unknown(others["style"])
        rows = [_unpadded(row) for row in rows]
        return rows[0] if isinstance(text, str) else rows

    def _warn_if_unknown(self, style: str) -> None:
        """Asks the server about each new name in a style or a blend, since it does the matching."""
        names = [name.strip() for name in _BLEND_WEIGHT.split(style)]
        outcome = "using the mixture" if len(names) == 1 else "leaving it out of the blend"
        for name in names:
            if name in self._checked_styles:
                continue
            (row,) = self.predict("styled", [{"text": "", "style": name}])
            self._checked_styles.add(name)
            if not row["style_used"]:
                known = ", ".join(self.styles())
                logger.warning("Unknown style %r: %s. The model knows %s.", name, outcome, known)

    def _call(self, suffix: str, body: Row | None = None) -> Row:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self._url + suffix, data, {"Content-Type": "application/json"}
        )
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token.strip()}")
        try:
            with urllib.request.urlopen(request, timeout=self._timeout) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            try:
                message = json.load(error)["error"]
            except (ValueError, KeyError, TypeError):
                message = str(error)
            raise ServerError(message, error.code) from None
        except OSError as error:
            raise ServerError(
                f"Cannot reach {self._url}: {getattr(error, 'reason', error)}"
            ) from error


def _lines(phrases: Sequence[str]) -> str:
    return phrases if isinstance(phrases, str) else "".join(f"{phrase}\n" for phrase in phrases)


def _unpadded(row: Row) -> Row:
    """Takes out what only fills a row to the shape of its batch."""
    row = row | {name: _filled(row[name]) for name in ("unsupported", "unmet") if name in row}
    if "found" not in row:
        return row
    ranks = [rank for rank, is_found in enumerate(row["found"]) if is_found]
    row |= {name: [row[name][rank] for rank in ranks] for name in _BY_HEADLINE if name in row}
    source = _without_empty_end(row["source_tokens"])
    headlines = [_without_empty_end(tokens) for tokens in row["headline_tokens"]]
    attention = [
        [weights[: len(source)] for weights in steps[: len(tokens)]]
        for tokens, steps in zip(headlines, row["attention"], strict=True)
    ]
    return row | {"source_tokens": source, "headline_tokens": headlines, "attention": attention}


def _filled(values: list[Any]) -> list[Any]:
    return [_filled(value) if isinstance(value, list) else value for value in values if value]


def _without_empty_end(tokens: list[str]) -> list[str]:
    length = max((place for place, token in enumerate(tokens, 1) if token), default=0)
    return tokens[:length]
