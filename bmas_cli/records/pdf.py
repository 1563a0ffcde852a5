"""The text of a PDF, without the page numbers and running headers that would interrupt its sentences."""

import io
import logging
import re
from collections import Counter

from bmas_cli.records.documents import Document
from bmas_cli.records.rows import MAX_RECORD_BYTES, UnreadableError

MAX_PAGES = 5000
# How many lines at either end of a page may be a header or a footer, and how long each may be.
_EDGE_LINES = 3
_LONGEST_HEADER = 150
# A scanner may stamp its name on a page, so a few words do not show that the page was typed.
_FEWEST_WORDS = 10
_PAGE_NUMBER = re.compile(r"\W*(?:(?:page|pg|p)\W*)?\d{1,4}(?:\s*(?:of|/)\s*\d{1,4})?(?:\s*\|\s*p ?a ?g ?e)?[^\w.]*")


def _shape(line: str) -> str:
    """What stays the same in a header from page to page."""
    return re.sub(r"\d+", "0", " ".join(line.lower().split()))


def _edges(lines: list[str]) -> set[str]:
    return {_shape(line) for line in lines[:_EDGE_LINES] + lines[-_EDGE_LINES:] if len(line) <= _LONGEST_HEADER}


def without_furniture(pages: list[str]) -> list[str]:
    """Each page's text, less the lines at its top and bottom that number it or recur on many pages."""
    split = [[line for line in page.split("\n") if line.strip()] for page in pages]
    seen = Counter(shape for lines in split for shape in _edges(lines))
    # Books alternate two headers, and a first page often has none.
    running = {shape for shape, count in seen.items() if count >= max(2, (len(pages) - 1) // 2)}

    def is_furniture(line: str, page: int) -> bool:
        if len(line) > _LONGEST_HEADER:
            return False
        numbered = page > 1 and re.fullmatch(rf"(?:[A-Z]\S* +){{1,3}}{page}", line.strip())  # "Okafor 2"
        return bool(numbered or _shape(line) in running or _PAGE_NUMBER.fullmatch(_shape(line)))

    for page, lines in enumerate(split, 1):
        for end in (0, -1):
            for _ in range(_EDGE_LINES):
                if lines and is_furniture(lines[end], page):
                    del lines[end]
    return ["\n".join(line.rstrip() for line in lines) for lines in split]


def _pages(stream: io.BufferedReader) -> tuple[list[str], list[bool]]:
    """Each page's text, and whether it draws pictures."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages = PdfReader(stream).pages
    if len(pages) > MAX_PAGES:
        raise UnreadableError(f"it has more than {MAX_PAGES} pages, the limit; split it")
    texts, size = [], 0
    for page in pages:
        texts.append(page.extract_text())
        if (size := size + len(texts[-1])) > MAX_RECORD_BYTES:
            raise UnreadableError(f"it has more than {MAX_RECORD_BYTES >> 20} MiB of text, the limit; split it")
    return texts, [len(text) < 1000 and len(page.images) > 0 for page, text in zip(pages, texts, strict=True)]


def read_pdf(stream: io.BufferedReader) -> Document:
    """The text layer of a PDF."""
    from pypdf.errors import FileNotDecryptedError, LimitReachedError

    try:
        raw, pictured = _pages(stream)
    except (UnreadableError, MemoryError):
        raise
    except FileNotDecryptedError:
        raise UnreadableError("it is locked with a password; save a copy without one") from None
    except LimitReachedError as error:
        raise UnreadableError(f"it is too large or tangled to unpack ({error}); save it as .docx or .txt") from None
    except Exception:  # a damaged file can fail anywhere in pypdf, with any error
        raise UnreadableError("it is damaged, or not a PDF; open it and save it again") from None
    pages = without_furniture(raw)
    blank = [
        number
        for number, (text, original, picture) in enumerate(zip(pages, raw, pictured, strict=True), 1)
        if not original.strip() or (picture and len(text.split()) < _FEWEST_WORDS)
    ]
    if len(blank) == len(pages):
        raise UnreadableError("it is a scan or a picture, with no text in it; ask for the typed document, or run OCR")
    numbers = ", ".join(map(str, blank[:10])) + (" and more" if len(blank) > 10 else "")
    warning = f"no text was found on page{'s' * (len(blank) > 1)} {numbers} of {len(pages)} (blank, or scanned)"
    text = "\n".join(filter(None, pages)) or "\n".join(raw)
    return Document(text, warning if blank else None)
