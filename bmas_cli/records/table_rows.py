"""The records of CSV and TSV files, as spreadsheets save them."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from bmas_cli.console import note
from bmas_cli.errors import BmasError
from bmas_cli.records.documents import encoding_of
from bmas_cli.records.rows import MAX_RECORD_BYTES, Row, UnreadableError, too_long

_DELIMITERS = ",\t;|"
# A title, a date and such may stand above the header.
_MOST_TITLE_ROWS = 20


class _Header(NamedTuple):
    delimiter: str
    row: int
    cells: list[str]


def _find_header(head: str, wanted: str | None) -> _Header:
    """The first row that has a column named `wanted`; if that is None, the first row with the most columns."""
    candidates: list[_Header] = []
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            candidates += (_Header(delimiter, *row) for row in enumerate(islice(rows, _MOST_TITLE_ROWS)))
    candidates.sort(key=lambda header: header.row)
    for name in (wanted.strip().casefold(),) if wanted else ("id", "label", "text"):
        if found := [header for header in candidates if name in (cell.strip().casefold() for cell in header.cells)]:
            return max((header for header in found if header.row == found[0].row), key=lambda header: len(header.cells))
    first = next((header.row for header in candidates if any(header.cells)), None)
    tops = [header for header in candidates if header.row == first] or [_Header(",", 0, [])]
    widest = max(tops, key=lambda header: len(header.cells))
    if wanted and widest.cells:
        names = ", ".join(cell[:30] for cell in widest.cells[:8])
        raise UnreadableError(f'no "{wanted}" column (its first row: {names}); name the right one with --text-key')
    return widest


def _field_names(cells: list[str], wanted: str | None) -> list[str]:
    """A distinct name for each column. The columns that bmas reads may be in any case."""
    known = {name.casefold(): name for name in ("id", "label", wanted or "text")}
    names = [cell.strip() for cell in cells]
    names = [name if (usual := known.get(name.casefold(), name)) in names else usual for name in names]
    if wanted and names.count(wanted) > 1:
        raise UnreadableError(f'two columns are named "{wanted}"; rename one')
    seen: Counter[str] = Counter()
    for place, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1 and name:
            names[place] = f"{name} (column {place + 1})"
    return names


def _fields(names: list[str], cells: list[str], wanted: str | None, ended: bool) -> dict[str, str] | ValueError:
    # A spreadsheet may leave out a row's last empty cells, but it does end the row.
    if any(names[len(cells) :]) and not ended:
        return ValueError(f"the last row is cut off, at cell {len(cells)} of {len(names)}; copy the file again")
    if wanted in names[len(cells) :]:
        return ValueError(f'the row ends before the "{wanted}" column; fill it in, or remove the row')
    if any(cells[len(names) :]):
        return ValueError(f"{len(cells)} cells, but the header has {len(names)}; put the text in double quotes")
    pairs = enumerate(zip(names, cells, strict=False), 1)
    return {name or f"column {place}": cell for place, (name, cell) in pairs if cell or name not in ("", "id")}


class _Lines:
    """A text's lines, keeping those of the current row."""

    def __init__(self, text: io.TextIOWrapper, name: str) -> None:
        self._text, self._name = text, name
        self._before = self._size = 0
        self.taken: list[str] = []

    @property
    def origin(self) -> str:
        return f"{self._name}, line {self._before + 1}"

    def start_row(self) -> None:
        self._before, self._size, self.taken = self._before + len(self.taken), 0, []

    def __iter__(self) -> Iterator[str]:
        try:
            while line := self._text.readline(MAX_RECORD_BYTES + 1):
                if not self.taken:  # in tables that were joined end to end, each header has a byte order mark
                    line = line.removeprefix("\ufeff")
                self.taken.append(line)
                self._size += len(line)
                if self._size > MAX_RECORD_BYTES:
                    raise too_long(self.origin)
                yield line
        except UnicodeError:
            raise BmasError(
                f"{self.origin} or soon after: not {self._text.encoding}, as the start is; save the file as UTF-8"
            ) from None


def table_rows(stream: io.BufferedReader, name: str, text_key: str | None) -> Iterator[Row]:
    """The rows below the header, with every value a string."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    head = stream.peek(1)
    encoding = encoding_of(head.rstrip(bytes(range(128, 256))))  # half a character would not look like UTF-8
    header = _find_header(head[: 2**16].decode(encoding, errors="replace"), text_key)
    names = _field_names(header.cells, text_key)
    lines = _Lines(io.TextIOWrapper(stream, encoding, newline=""), name)
    source = iter(lines)
    titles = list(islice(csv.reader(source, delimiter=header.delimiter, skipinitialspace=True), header.row + 1))[:-1]
    if any(any(row) and not row[0].startswith("sep=") for row in titles):
        note(f"{name}: the header is row {header.row + 1}; the rows above it are not records")
    spaced = header.delimiter + " " in "".join(lines.taken[-1:])
    reader = csv.reader(source, delimiter=header.delimiter, strict=True, skipinitialspace=spaced)
    while True:
        lines.start_row()
        value: dict[str, str] | ValueError
        try:
            if (cells := next(reader, None)) is None:
                return
            if not "".join(cells).strip() or cells == header.cells:
                continue
            value = _fields(names, cells, text_key, ended=lines.taken[-1].endswith(("\n", "\r")))
        except csv.Error as error:
            cells = lines.taken[0].rstrip("\r\n").split("\t")
            if header.delimiter == "\t" and len(lines.taken) == 1 and len(cells) == len(names):
                value = _fields(names, cells, text_key, ended=True)  # TSV from a script has no quoting
            else:
                value = ValueError(f"a double quote is out of place ({error}); double each one that is part of a text")
        yield Row(lines.origin, "".join(lines.taken).encode(errors="backslashreplace"), value)
