"""What a file that holds one document gives, and the plainest such file."""

import io
from typing import NamedTuple

from bmas_cli.records.rows import MAX_RECORD_BYTES, UnreadableError


class Document(NamedTuple):
    """A file's text, and what is known to be missing from it."""

    text: str
    warning: str | None = None


def encoding_of(data: bytes) -> str:
    """The encoding of a text that starts with `data`."""
    import chardet

    encoding = chardet.detect(data, max_bytes=max(len(data), 1), exclude_encodings=("hz", "utf-7"))["encoding"]
    if encoding is None:
        raise UnreadableError("it is not text, though named so; save it again as plain text, .docx or .pdf")
    return "utf-8" if encoding == "ascii" else encoding


def read_plain(stream: io.BufferedReader) -> Document:
    """Plain text or Markdown, as written."""
    data = stream.read(MAX_RECORD_BYTES + 1)
    if len(data) > MAX_RECORD_BYTES:
        raise UnreadableError(f"larger than {MAX_RECORD_BYTES >> 20} MiB, the limit for one text; split it")
    try:
        return Document(data.decode(encoding_of(data)))
    except UnicodeError:
        raise UnreadableError("its characters are damaged or cut off; save it again as UTF-8") from None
