"""TF Serving's JSON bodies for `:predict`, in row format and in columnar format."""

import base64
import binascii
import dataclasses
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
_FLOAT32_MAX = float(np.finfo(np.float32).max)


class RequestError(Exception):
    """A refusal, with its HTTP status."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


@dataclasses.dataclass(frozen=True)
class Input:
    """An input of a signature: "string", "int32" or "float32", and its width if it is a matrix."""

    dtype: str
    width: int | None = None


@dataclasses.dataclass(frozen=True)
class Request:
    """A checked request. Every array has `rows` rows."""

    signature: str
    arrays: Arrays
    rows: int
    row_format: bool


def parse_object(body: bytes) -> dict[str, Any]:
    """Reads a body that must be a JSON object."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise RequestError(f"JSON Parse error: {error}") from None
    if not isinstance(document, dict):
        raise RequestError("The body must be a JSON object.")
    return document


def parse(body: bytes, signatures: Mapping[str, Mapping[str, Input]], max_rows: int) -> Request:
    """Checks a body against the signature that it names, so that it cannot fail a batch."""
    document = parse_object(body)
    name = document.get("signature_name", "")
    if not isinstance(name, str):
        raise RequestError("'signature_name' must be a string.")
    name = name or "serving_default"
    if name not in signatures:
        raise RequestError(
            f'Serving signature name: "{name}" not found in signature def. '
            f"The signatures are: {', '.join(sorted(signatures))}."
        )
    inputs = signatures[name]
    row_format = "instances" in document
    if row_format == ("inputs" in document):
        raise RequestError("The body needs exactly one of the keys 'instances' and 'inputs'.")
    if row_format:
        columns = _from_rows(document["instances"], inputs)
    else:
        columns = _named(document["inputs"], inputs, "'inputs'")

    for key, column in columns.items():
        if not isinstance(column, list) or not column:
            raise RequestError(f"Input {key!r} must be a list with one value for each row.")
    rows, *others = (len(column) for column in columns.values())
    if any(count != rows for count in others):
        raise RequestError("All inputs must have the same number of rows.")
    if rows > max_rows:
        raise RequestError(f"The request has {rows} rows, and the limit is {max_rows}.")
    arrays = {key: _array(column, key, inputs[key]) for key, column in columns.items()}
    return Request(name, arrays, rows, row_format)


def _from_rows(instances: Any, inputs: Mapping[str, Input]) -> dict[str, Any]:
    if not isinstance(instances, list) or not instances:
        raise RequestError("'instances' must be a list of at least one instance.")
    rows = [_named(instance, inputs, "Each instance") for instance in instances]
    return {key: [row[key] for row in rows] for key in inputs}


def _named(value: Any, inputs: Mapping[str, Input], what: str) -> dict[str, Any]:
    """Gives a value for each input. A signature with only one also takes it bare."""
    wanted = ", ".join(map(repr, sorted(inputs)))
    if not isinstance(value, dict) or _is_b64(value):
        if len(inputs) > 1:
            raise RequestError(f"{what} must be an object with the keys {wanted}.")
        return dict.fromkeys(inputs, value)
    if missing := sorted(inputs.keys() - value.keys()):
        raise RequestError(f"Missing named input: {missing[0]!r}. The inputs are {wanted}.")
    if unknown := sorted(value.keys() - inputs.keys()):
        raise RequestError(f"Unknown input: {unknown[0][:80]!r}. The inputs are {wanted}.")
    return value


def _is_b64(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"}


def _array(column: list[Any], key: str, spec: Input) -> np.ndarray:
    if spec.width is None:
        values = [_scalar(value, key, spec.dtype) for value in column]
        return np.array(values, object if spec.dtype == "string" else spec.dtype)
    if not all(isinstance(row, list) and len(row) == spec.width for row in column):
        raise RequestError(f"Each row of {key!r} must be a list of {spec.width} numbers.")
    return np.array([[_scalar(v, key, spec.dtype) for v in row] for row in column], spec.dtype)


def _scalar(value: Any, key: str, dtype: str) -> Any:
    if dtype == "string" and isinstance(value, str):
        return value.encode(errors="surrogatepass")
    if dtype == "string" and _is_b64(value):
        try:
            return base64.b64decode(value["b64"], validate=True)
        except (binascii.Error, TypeError, ValueError):
            raise RequestError(f"Unable to base64 decode a value of {key!r}.") from None
    if dtype == "int32" and type(value) is int and -(2**31) <= value < 2**31:
        return value
    if dtype == "float32" and type(value) in (int, float):
        return np.inf * (1 if value > 0 else -1) if abs(value) > _FLOAT32_MAX else value
    raise RequestError(f"A value of {key!r} is not of expected type: {dtype}.")


def render(outputs: Arrays, row_format: bool) -> bytes:
    """Writes the response. A signature's only output loses its name.

    It goes row by row, so that a large one neither stops other threads nor fills the memory.
    """
    rows = range(len(next(iter(outputs.values()))))
    if len(outputs) == 1:
        (values,) = outputs.values()
        result = _json_list(values[row] for row in rows)
    elif row_format:
        result = _json_list({name: values[row] for name, values in outputs.items()} for row in rows)
    else:
        columns = (_json(name) + b": " + _json_list(values) for name, values in outputs.items())
        result = b"{%b}" % b", ".join(columns)
    return b"{%b: %b}" % (_json("predictions" if row_format else "outputs"), result)


def _json_list(values: Iterable[Any]) -> bytes:
    return b"[%b]" % b", ".join(map(_json, values))


def _json(value: Any) -> bytes:
    return json.dumps(value, default=_plain, ensure_ascii=False).encode()


def _plain(value: bytes | np.ndarray | np.generic) -> Any:
    return value.decode() if isinstance(value, bytes) else value.tolist()
