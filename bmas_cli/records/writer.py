"""The one writer that every stage hands its records to."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from bmas_cli.atomic import staged
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.records import jsonl
from bmas_cli.records.files import suffix_of
from bmas_cli.records.record import ERROR_KEY, Record, as_record


def error_line(message: str) -> bytes:
    """The line that marks a stream as cut off, and that every reader fails on."""
    return jsonl.dumps({ERROR_KEY: message})


def is_stdout(path: Path | None) -> bool:
    """Whether output to `path` goes to standard output."""
    return path is None or str(path) in ("-", "/dev/stdout", "/dev/fd/1")


@contextmanager
def open_output(path: Path | None, keep_partial: bool = False) -> Iterator[IO[bytes]]:
    """Standard output, or a file, compressed as its name says, that takes that name only once it is complete.

    With `keep_partial`, what was written before bad data stopped the run is kept in a file named "partial-NAME".
    """
    if path is None or is_stdout(path):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # a device or a named pipe
        with path.open("wb") as stream:
            try:
                yield stream
            except BaseException as error:
                if keep_partial and not isinstance(error, OSError):
                    stream.write(error_line(str(error)))
                raise
    else:
        with staged(path) as draft, xopen(draft, "wb", threads=0) as packed:
            # Without a write that gets past the buffer, a .zst is left with no frame, which reads as cut off.
            getattr(packed, "raw", packed).write(b"")
            try:
                yield packed
            except BmasError as error:
                if keep_partial and packed.tell():
                    packed.write(error_line(str(error)))
                    packed.close()
                    kept = draft.replace(path.with_name(f"partial-{path.name}"))
                    raise BmasError(f"{error}. The records before it are in {kept}") from None
                raise


def write_records(records: Iterable[Record], path: str | Path | None = None) -> None:
    """Write records as JSONL, to `path` or else to standard output. A pipe gets each one at once."""
    path = None if path is None else Path(path)
    if path and (suffix := suffix_of(path)) in (".csv", ".tsv", ".docx", ".pdf", ".html", ".xlsx"):
        raise UsageError(f"this writes JSON lines, not {suffix}; name the file .jsonl, or pipe into bmas report")
    with open_output(path, keep_partial=True) as stream:
        is_file = stream is not sys.stdout.buffer and path and not path.is_fifo()
        for record in map(as_record, records):
            stream.write(jsonl.dumps(record))
            if not is_file:
                stream.flush()
