"""Which files an argument stands for, and what their names say of them."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from bmas_cli.console import note

STDIN = "-"
# A report says this near its start, so that one saved beside the essays is not taken for an essay.
REPORT_MARK = '<meta name="generator" content="bmas">'
# The folder, beside a batch's results, that holds their receipts and drafts.
BOOKS = ".bmas"

PACKED = (".gz", ".zst", ".xz", ".bz2")
_KINDS = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".txt", ".text", ".md", ".markdown"], "text"),
    ".docx": "docx",
    ".pdf": "pdf",
}
_SAVE_AS = "save it as .docx, .pdf or .txt"
_REMEDIES = {
    **dict.fromkeys([".doc", ".docm", ".dotx", ".odt", ".rtf", ".pages", ".wps", ".gdoc"], _SAVE_AS),
    **dict.fromkeys([".html", ".htm", ".epub", ".pptx", ".odp"], _SAVE_AS),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".gsheet"], "save it as .csv"),
    ".parquet": "save it as .jsonl",
    **dict.fromkeys([".jpg", ".jpeg", ".png", ".heic", ".tif", ".tiff"], "ask for the typed document, or run OCR"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".rar"], "unpack it first"),
}
# What operating systems, word processors and an unfinished `-o` leave in a folder.
_CLUTTER = re.compile(
    r"\.DS_Store|Icon\r|Thumbs\.db|desktop\.ini|__MACOSX|\.git|~WR[A-Z]\d+\.tmp"
    r"|(~\$|\._|\.~lock\.|\.[0-9a-f]{12}\.).*",
    re.IGNORECASE,
)


def suffix_of(path: str | Path) -> str:
    """The suffix that says what a file holds: that of its name before any compression."""
    path = Path(str(path).lower())
    return Path(path.stem).suffix if path.suffix in PACKED else path.suffix


def kind_of(path: str | Path) -> str | None:
    """How a file of this name is read, or None if its name does not say."""
    return _KINDS.get(suffix_of(path))


def is_foreign(path: str | Path) -> bool:
    """Whether the name is that of a well-known format that bmas does not read."""
    return suffix_of(path) in _REMEDIES


def unknown_kind(path: str | Path) -> str:
    """Why a file of this name is not read, and what to do."""
    suffix = suffix_of(path)
    remedy = _REMEDIES.get(suffix, _SAVE_AS)
    return f"bmas does not read {f'{suffix} files' if suffix else 'files without a suffix'}; {remedy}"


def identity(file: str | Path | int) -> tuple[int, int] | None:
    """What all the names of one regular file have in common; None for anything else."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _natural(path: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]


def _is_report(path: Path) -> bool:
    if path.suffix != ".html" or not os.access(path, os.R_OK) or not path.is_file():
        return False
    with path.open("rb") as stream:
        return REPORT_MARK.encode() in stream.read(1024)


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Everything below `folder` that might be an essay, with essay2 before essay10."""
    above = (*above, folder.resolve())
    for path in sorted(sorted(folder.iterdir()), key=_natural):
        if path.name == BOOKS or _CLUTTER.fullmatch(path.name):
            continue
        if (path.name.startswith(".") and not kind_of(path)) or _is_report(path):
            note(f"skipped {path}: it is {'hidden' if path.name.startswith('.') else 'a bmas report'}")
        elif not path.is_dir() or path.suffix == ".pages":
            yield path
        elif path.resolve() not in above:
            yield from files_in(path, above)
