"""The rows of a file of any kind, and of a folder of such files."""

import os
from collections.abc import Callable, Iterator
from io import BufferedReader
from pathlib import Path
from typing import cast

from xopen import xopen

from bmas_cli.console import note
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.records.documents import Document, read_plain
from bmas_cli.records.files import PACKED, STDIN, files_in, identity, is_foreign, kind_of, unknown_kind
from bmas_cli.records.json_rows import json_rows, starts_as_record
from bmas_cli.records.pdf import read_pdf
from bmas_cli.records.rows import Row, UnreadableError
from bmas_cli.records.table_rows import table_rows
from bmas_cli.records.word import read_docx

_DOCUMENTS: dict[str, Callable[[BufferedReader], Document]] = {"text": read_plain, "docx": read_docx, "pdf": read_pdf}


def _stream_rows(stream: BufferedReader, name: str, kind: str | None, text_key: str | None) -> Iterator[Row]:
    if kind in ("csv", "text") and starts_as_record(stream.peek(1)):
        kind = "jsonl"
    if kind == "csv":
        yield from table_rows(stream, name, text_key)
    elif kind in _DOCUMENTS:
        text, warning = _DOCUMENTS[kind](stream)
        if warning:
            note(f"warning: {name}: {warning}")
        yield Row(name, b"", {"id": name, text_key or "text": text} | ({"read_warning": warning} if warning else {}))
    else:
        yield from json_rows(stream, name)


def file_rows(path: str, kind: str | None, text_key: str | None) -> Iterator[Row]:
    """The rows of a file, or of standard input. A `kind` of None is JSON."""
    name = "standard input" if path == STDIN else path
    if path == STDIN and os.isatty(0):
        raise UsageError('no input: name a file or a folder, pipe records in, or give --text "..."')
    if kind is None and is_foreign(path):
        raise UnreadableError(unknown_kind(path))
    reached = name
    # Standard input gets a file object of its own: Python aborts if it exits while a thread waits on sys.stdin.
    with open(0 if path == STDIN else path, "rb", buffering=2**20, closefd=path != STDIN) as raw:
        try:
            if path.lower().endswith(PACKED) and not cast(BufferedReader, raw).peek(1):
                raise EOFError("it is empty")
            for row in _stream_rows(cast(BufferedReader, xopen(raw, "rb", threads=0)), name, kind, text_key):
                reached = row.origin
                yield row
        except (BmasError, MemoryError):
            raise
        except Exception as error:  # each decompressor has error types of its own
            place = f"{reached}: {'what follows' if reached != name else 'the file'}"
            raise BmasError(f"{place} is cut off or damaged ({error}); copy or compress it again") from None


def folder_rows(folder: str, forced: str | None, text_key: str | None, rejects: Path | None) -> Iterator[Row]:
    """A file that gives no text becomes a record that says why, so that one bad essay does not hold up a class."""
    outputs = {identity(1), identity(2), rejects and identity(rejects)} - {None}
    paths = [path for path in files_in(Path(folder)) if identity(path) not in outputs]
    if not paths:
        raise BmasError(f"{folder}: the folder has no files to read; check the path")
    for path in paths:
        kind = kind_of(path) or forced
        try:
            if path.suffix != ".pages" and not path.is_file():
                raise UnreadableError("it is not a regular file, or is a link to nothing; copy it again")
            if not kind:
                raise UnreadableError(unknown_kind(path))
            yield from file_rows(str(path), kind, text_key)
        except (UnreadableError, PermissionError) as error:
            why = str(error) if isinstance(error, UnreadableError) else "it may not be read; check its permissions"
            note(f"warning: could not read {path}: {why}")
            yield Row(str(path), b"", {"id": str(path), text_key or "text": "", "unreadable": why})
