"""The record, and where it came from."""

from collections.abc import Iterable
from typing import Any

from bmas_cli.errors import BmasError

Record = dict[str, Any]

# The only field of the line with which a failed stage ends its output.
ERROR_KEY = "bmas_error"
# What stages work out from a record's text, and so must be dropped when that text changes.
DERIVED_KEYS = ("normalized_text", "artifacts", "features", "prediction", "segmentation")


class Sourced(Record):
    """A record as read, which knows its file and line."""

    __slots__ = ("origin",)
    origin: str


def where(record: Record) -> str:
    """How an error message names a record."""
    return getattr(record, "origin", None) or (f"record {record['id']!r}" if "id" in record else "a record")


def listed(names: str | Iterable[str]) -> list[str]:
    """The fields or classes that an option names. A string is one name, not a list of letters."""
    return [names] if isinstance(names, str) else list(names)


def text_problem(record: Record, key: str) -> str | None:
    """What is wrong with the record's text, with the remedy, or None."""
    if key not in record:
        for field, task in ("text1", "pan24-pairs"), ("generation", "raid"):
            if field in record:
                return f'no "{key}" field; if this is a shared task\'s file, add --input-format {task}'
        fields = ", ".join(name[:30] for name in list(record)[:8]) or "none"
        return f'no "{key}" field (its fields: {fields}); name the field that holds the text with --text-key'
    if record[key] is None:
        return f'"{key}" is null, not a string; fill it in, or remove the record'
    if not isinstance(record[key], str):
        return f'"{key}" is {str(record[key])[:30]}, not a string; put the text in double quotes'
    return None


def as_record(item: Record) -> Record:
    """An item of what a caller passed as records. That of a text, a file's name or a lone record is a string."""
    if isinstance(item, str):
        remedy = 'pass [{"text": "..."}, ...] or read_records(FILE)'
        raise BmasError(f"this takes a list of records, not strings or one record; {remedy}")
    return item


def text_of(record: Record, key: str = "text") -> str:
    """The record's text."""
    text = as_record(record).get(key)
    if not isinstance(text, str):
        raise BmasError(f"{where(record)}: {text_problem(record, key)}")
    return text
