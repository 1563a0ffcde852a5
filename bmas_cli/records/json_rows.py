"""The records of JSON lines, of a JSON array, and of indented objects such as jq prints, all read as a stream."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from io import BufferedReader

from bmas_cli.errors import BmasError
from bmas_cli.records import jsonl
from bmas_cli.records.rows import MAX_RECORD_BYTES, Row, too_long

_NOT_LINES = re.compile(rb'\s*+(?:\[\s*+(?:[{\]]|\Z)|\{\r?\n\s*+")')
# Everything up to the next bracket that is outside a string. It stops short at a string that has yet to end.
_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+', re.DOTALL)
_BETWEEN = re.compile(rb"[\s,]*+")


def starts_as_record(head: bytes) -> bool:
    """Whether a file that starts with `head` holds JSON records, whatever its name says."""
    return re.match(rb'\{\s*"[^"\n]*"\s*:', head.removeprefix(BOM_UTF8)) is not None


def _row(origin: str, raw: bytes) -> Row:
    try:
        return Row(origin, raw, jsonl.loads(raw))
    except ValueError as error:
        return Row(origin, raw, error)


def _lines(stream: BufferedReader, name: str) -> Iterator[Row]:
    number = 0
    while line := stream.readline(MAX_RECORD_BYTES + 1):
        number += 1
        if len(line) > MAX_RECORD_BYTES:
            raise too_long(f"{name}, line {number}")
        if not line.isspace():
            yield _row(f"{name}, line {number}", line)


def _skip(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    match = pattern.match(data, start)
    return match.end() if match else start


def _objects(stream: BufferedReader, name: str) -> Iterator[Row]:
    """Each object at the top level, or in an array there."""
    data, start, at, depth, line, in_array = b"", 0, 0, 0, 1, False
    while True:
        at = _skip(_TO_BRACKET if depth else _BETWEEN, data, at)
        if not depth:
            line, start = line + data.count(b"\n", start, at), at
        mark = data[at : at + 1]
        if at - start > MAX_RECORD_BYTES or (mark == b'"' and len(data) - start > MAX_RECORD_BYTES):
            raise too_long(f"{name}, line {line}")
        if not mark or (depth and mark == b'"'):
            pending = len(data) - start
            # A long record doubles the read, so that scanning it again and again stays linear.
            if not (more := stream.read(pending) if pending > 2**18 else stream.read1(2**16)):
                break
            data, start, at = data[start:] + more, 0, at - start
            continue
        at += 1
        if depth or mark == b"{":
            depth += 1 if mark in b"[{" else -1
            if depth > jsonl.MAX_DEPTH:
                raise BmasError(f"{name}, line {line}: {jsonl.TOO_DEEP}")
            if not depth:
                row = _row(f"{name}, line {line}", data[start:at])
                yield row._replace(raw=row.raw.replace(b"\n", b" "))
        elif mark == (b"]" if in_array else b"["):
            in_array = not in_array
        else:
            raise BmasError(f'{name}, line {line}: not a JSON object; each record must look like {{"text": "..."}}')
    if depth or in_array:
        raise BmasError(f"{name}, line {line}: the JSON is cut off, or has an unmatched quote; copy or save it again")


def json_rows(stream: BufferedReader, name: str) -> Iterator[Row]:
    """The rows of a stream of JSON."""
    head = stream.peek(4)
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or b"\0" in head[:2]:
        raise BmasError(f"{name}, line 1: not UTF-8 (it looks like UTF-16); save the file as UTF-8")
    if head.startswith(BOM_UTF8):
        stream.read(len(BOM_UTF8))
    return (_objects if _NOT_LINES.match(stream.peek(1)) else _lines)(stream, name)
