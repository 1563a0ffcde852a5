"""The one reader that every stage takes its records from."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from xopen import xopen

from bmas_cli.console import note
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.records import jsonl
from bmas_cli.records.file_rows import file_rows, folder_rows
from bmas_cli.records.files import STDIN, identity, kind_of
from bmas_cli.records.record import ERROR_KEY, Record, Sourced, text_problem
from bmas_cli.records.rows import Row, UnreadableError
from bmas_cli.records.tasks import TASKS, Task

_FORMATS = (*TASKS, "jsonl", "csv", "text")
_ERROR_START = f'{{"{ERROR_KEY}":'.encode()


def _rows(paths: list[str], input_format: str | None, text_key: str | None, rejects: Path | None) -> Iterator[Row]:
    task = TASKS.get(input_format or "")
    forced = None if task else input_format
    text_key = task.column if text_key and task and task.column else text_key
    for path in paths:
        if path != STDIN and Path(path).is_dir():
            yield from folder_rows(path, forced, text_key, rejects)
            continue
        try:
            kind = forced or kind_of(path) or (task.container if task else None)
            yield from file_rows(path, kind, text_key)
        except UnreadableError as error:
            raw = jsonl.dumps({"id": path, "unreadable": str(error)})
            yield Row("standard input" if path == STDIN else path, raw, ValueError(error))


def _records(row: Row, number: int, task: Task | None, text_key: str | None) -> list[Record]:
    """The record in a row, or two for a pair. A ValueError says why the row is bad."""
    value = row.value
    if isinstance(value, ValueError):
        if _ERROR_START not in row.raw:
            raise value
        value = {ERROR_KEY: "it stopped in the middle of a record"}
    if not isinstance(value, dict):
        raise ValueError('not a JSON object; each line must look like {"text": "..."}')
    if ERROR_KEY in value:
        raise BmasError(f"{row.origin}: the input is incomplete, because an earlier stage failed: {value[ERROR_KEY]}")
    value.setdefault("id", number)
    records: list[Record] = []
    for fields in task.adapt(value) if task else (value,):
        if text_key and (problem := text_problem(fields, text_key)):
            raise ValueError(problem)
        record = Sourced(fields)
        record.origin = row.origin
        records.append(record)
    return records


def _check_paths(paths: list[str], rejects: Path | None) -> None:
    """Fail before any work is done if a file is missing, or would grow as it is read."""
    for path in paths:
        if path != STDIN:
            Path(path).stat()
        if rejects and identity(rejects) and identity(rejects) == identity(0 if path == STDIN else path):
            raise UsageError(f"{rejects} is also the input; give --rejects another file")


def _save(rejects: Path, data: bytes) -> None:
    try:
        with xopen(rejects, "ab", threads=0) as stream:
            stream.write(data)
    except OSError as error:
        error.filename = str(rejects)
        raise


def read_records(
    paths: str | Path | Iterable[str | Path] = STDIN,
    *,
    text_key: str | None = "text",
    rejects: str | Path | None = None,
    input_format: str | None = None,
    texts: Sequence[str] = (),
) -> Iterator[Record]:
    """Yield a record for each of `texts`, then those of the files and folders in `paths`; "-" is standard input.

    Each must have a string under `text_key`, unless that is None. A bad line is an error, unless there is a `rejects`
    file to save it in. A record without an id gets its row number, which counts rejected rows too. `input_format` is
    the name of a shared task, or "jsonl", "csv" or "text" to overrule a file's suffix.
    """
    if input_format not in (None, *_FORMATS):
        raise UsageError(f"no input format is named {input_format!r}; choose from {', '.join(_FORMATS)}")
    names = [str(paths)] if isinstance(paths, str | Path) else [str(path) for path in paths]
    rejects = Path(rejects) if rejects else None
    _check_paths(names, rejects)
    task = TASKS.get(input_format or "")
    given = (Row("--text", b"", {text_key or "text": text}) for text in texts)
    number = rejected = 0
    if rejects:
        _save(rejects, b"")
    for row in chain(given, _rows(names, input_format, text_key, rejects)):
        try:
            records = _records(row, number, task, text_key)
        except ValueError as error:
            if rejects is None:
                raise BmasError(f"{row.origin}: {error} (--rejects FILE sets bad input aside)") from None
            _save(rejects, row.raw if row.raw.endswith(b"\n") else row.raw + b"\n")
            rejected += 1
            note(f"rejected {row.origin}: {error}")
        else:
            yield from records
        number += 1
    if rejected:
        note(f"{rejected} of {number} records were rejected and saved in {rejects}")
