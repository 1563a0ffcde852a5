"""Making small PDF and Word files."""

import docx
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, NumberObject, StreamObject

# Machine text.
ESSAY = "The café closed in 1998, and nobody’s quite sure why. “It was the rent,” my aunt says – she would know."


def _dictionary(**fields):
    values = {key: NameObject(value) if isinstance(value, str) else value for key, value in fields.items()}
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})


def write_pdf(path, pages, password=None, scanned=()):
    """Each page is a list of lines. Those whose index is in `scanned` also draw a picture."""
    writer = PdfWriter()
    font = _dictionary(Type="/Font", Subtype="/Type1", BaseFont="/Times-Roman", Encoding="/WinAnsiEncoding")
    picture = StreamObject()
    picture.set_data(b"\0")
    one, eight = NumberObject(1), NumberObject(8)
    picture.update(
        _dictionary(Subtype="/Image", Width=one, Height=one, ColorSpace="/DeviceGray", BitsPerComponent=eight)
    )
    for index, lines in enumerate(pages):
        page, content = writer.add_blank_page(612, 792), StreamObject()
        pictures = _dictionary(I=writer._add_object(picture)) if index in scanned else _dictionary()
        page.update(_dictionary(Resources=_dictionary(Font=_dictionary(F=font), XObject=pictures)))
        shown = "".join(f"<{line.encode('cp1252').hex()}> Tj T* " for line in lines)
        content.set_data(f"{'/I Do ' * len(pictures)}BT /F 11 Tf 14 TL 72 720 Td {shown}ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(path)


def write_docx(path, paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(path)
