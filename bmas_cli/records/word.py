"""The text of a Word document."""

import io
import zipfile
from collections import defaultdict
from typing import Any

from bmas_cli.records.documents import Document
from bmas_cli.records.rows import UnreadableError

# Of a .docx once unpacked: all of it, with its pictures, and the XML, which takes far more memory to hold.
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_XML_BYTES = 32 * 2**20


def _check_size(xml: int, whole: int = 0) -> None:
    if xml > MAX_XML_BYTES or whole > MAX_UNPACKED_BYTES:
        raise UnreadableError(
            f"it unpacks to more than the limit ({MAX_XML_BYTES >> 20} MiB of XML, {MAX_UNPACKED_BYTES >> 20} MiB "
            "in all); split it, or save it as plain text"
        )


def _check_archive(stream: io.BufferedReader) -> None:
    from docx.opc.pkgreader import PackageReader

    with zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        xml = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
        _check_size(xml, sum(part.file_size for part in parts))
        if archive.testzip():  # this reads in small steps, so a part that understates its size is caught cheaply
            raise zipfile.BadZipFile
    # A part is parsed if its declared type says XML, whatever its name.
    declared = PackageReader.from_file(stream).iter_sparts()
    _check_size(sum(len(data) for _, kind, _, data in declared if kind.endswith("+xml")))


def _body_text(body: Any) -> Document:
    """The runs are walked directly, since python-docx's paragraphs leave out tables, text boxes and tracked changes."""
    from docx.oxml.ns import qn

    # Text that was deleted or moved away, and the second copy that Word keeps of each text box.
    fallback = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
    left_out, paragraph, vanish = (
        (qn("w:del"), qn("w:moveFrom"), fallback),
        qn("w:p"),
        f"{qn('w:rPr')}/{qn('w:vanish')}",
    )
    paragraphs: dict[Any, list[str]] = defaultdict(list)
    hidden = 0
    for run in body.iter(qn("w:r")):
        if next(run.iterancestors(*left_out), None) is not None:
            continue
        if (flag := run.find(vanish)) is not None and flag.val:
            hidden += len(run.text.strip())
        else:
            paragraphs[next(run.iterancestors(paragraph), None)].append(run.text)
    text = "\n\n".join(filter(str.strip, map("".join, paragraphs.values())))
    return Document(text, f"{hidden} characters formatted as hidden were left out" if hidden else None)


def read_docx(stream: io.BufferedReader) -> Document:
    """The body of a Word document as it is shown, with tracked changes accepted."""
    import docx

    try:
        _check_archive(stream)
        document = _body_text(docx.Document(stream).element.body)
    except (UnreadableError, MemoryError):
        raise
    except Exception:  # zipfile, lxml and python-docx each have their own
        raise UnreadableError(
            "it is damaged, locked with a password, or not a Word document; open it and save it again as .docx"
        ) from None
    if not document.text:
        raise UnreadableError("it has no text, only pictures or nothing; ask for the typed document")
    return document
