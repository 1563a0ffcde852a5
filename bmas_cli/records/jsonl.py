"""One line of JSON to a record and back, with every value intact.

orjson does the work. The standard library takes over for the values that orjson would change or refuse: integers
beyond 64 bits, lone surrogates, and the NaN and Infinity that Python's own `json` writes.
"""

import json
import math
from typing import Any

import orjson

MAX_DEPTH = 200
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep; flatten the record"

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_LONG_NUMBER = b"0" * 19


class _NonFinite(float):
    """orjson refuses subclasses of float, which keeps it from writing these as null."""


def _parse_float(literal: str) -> float:
    value = float(literal)
    return value if math.isfinite(value) else _NonFinite(value)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return False
    return True


def _parse(data: bytes) -> Any:
    if _LONG_NUMBER not in data.translate(_DIGITS_TO_ZERO):
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:
            pass
    return json.loads(data.decode("utf-8-sig"), parse_float=_parse_float, parse_constant=_NonFinite)


def loads(data: bytes) -> Any:
    """Parse JSON. A ValueError says what is wrong and how to put it right."""
    try:
        value = _parse(data)
    except UnicodeDecodeError as error:
        raise ValueError(f"not UTF-8 (byte {error.start + 1}); save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and b"\r" in data.rstrip():
            raise ValueError(
                "lines end in a bare carriage return; save the file with Unix or Windows line ends"
            ) from None
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        remedy = "each line must be one whole JSON object" + ", or add --input-format text or csv" * (error.pos == 0)
        raise ValueError(f"not valid JSON ({cause} at column {error.colno}); {remedy}") from None
    except ValueError:
        raise ValueError("a number has thousands of digits; put it in double quotes") from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if isinstance(value, dict | list) and data.count(b"[") + data.count(b"{") > MAX_DEPTH and _too_deep(value):
        raise ValueError(TOO_DEEP)
    return value


def dumps(value: Any) -> bytes:
    """One line of JSON, with its line break."""
    try:
        return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:
        line = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=lambda array: array.tolist())
        return line.encode(errors="backslashreplace") + b"\n"
