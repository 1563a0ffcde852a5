"""Files as people have them."""

import csv
import io
import json
import textwrap

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from bmas_cli.errors import BmasError
from bmas_cli.records.reader import read_records
from bmas_cli.text.fold import read_as
from documents import ESSAY, write_docx, write_pdf
from helpers import bmas


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(name, data, **options):
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return list(read_records([folder / name], **options))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert read("A.TXT", ESSAY.encode(encoding))[0]["text"] == ESSAY
    assert read("a.csv", f"id\ttext\r\n7\t{ESSAY}\r\n".encode(encoding)) == [{"id": "7", "text": ESSAY}]


def test_one_essay_in_every_format_is_the_same_to_a_model(tmp_path):
    lines = [
        "The café closed in 1998, and nobody’s quite",
        "sure why. “It was the",
        "rent,” my aunt says –",
        "she would know.",
    ]
    (tmp_path / "a.txt").write_text("\r\n".join(lines), encoding="utf-8-sig")
    (tmp_path / "b.md").write_text(ESSAY.replace("rent", "**rent**"), encoding="utf-8")
    write_docx(tmp_path / "c.docx", [ESSAY])
    write_pdf(
        tmp_path / "d.pdf", [["History 101", *lines[:2], "Page 1 of 2"], ["History 101", *lines[2:], "Page 2 of 2"]]
    )
    write_pdf(tmp_path / "e.pdf", [lines[:2], ["Okafor 2", *lines[2:]]], password="")
    assert [read_as(record["text"], "folded") for record in read_records([tmp_path])] == [read_as(ESSAY, "folded")] * 5


def test_the_readers_feed_predict_and_report(tmp_path):
    text = f"{ESSAY} We went there every Sunday after church, and I still miss the smell of it."
    (tmp_path / "a.txt").write_text(text, encoding="utf-16")
    write_docx(tmp_path / "b.docx", [text])
    write_pdf(tmp_path / "c.pdf", [[*textwrap.wrap(text, 40), "1"]])
    write_pdf(tmp_path / "scan.pdf", [[]], scanned=[0])
    table = bmas("report", "--format", "csv", input=bmas("predict", tmp_path).out).out
    *read, scan = csv.DictReader(io.StringIO(table.decode()))
    assert [float(row["score"]) for row in read] == pytest.approx([float(read[0]["score"])] * 3)
    assert (scan["finding"], scan["score"]) == ("Could not be read", "")


def test_word_tables_and_tracked_changes(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Kept ")
    for tag, word in ("ins", "added"), ("moveFrom", "moved"):
        paragraph._p.append(parse_xml(f"<w:{tag} {nsdecls('w')}><w:r><w:t>{word}</w:t></w:r></w:{tag}>"))
    paragraph.add_run("secret").font.hidden = True
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.add_paragraph("Last")
    document.save(tmp_path / "a.docx")
    [record] = read_records([tmp_path / "a.docx"])
    assert record["text"] == "Kept added\n\nIn a table\n\nLast"
    assert "6 characters formatted as hidden" in record["read_warning"]


def test_a_text_box_is_read_once_and_deletions_field_codes_and_comments_are_not(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Body")
    document.add_comment(paragraph.runs, "The teacher's remark")
    document.sections[0].header.add_paragraph("Header")
    names = f'{nsdecls("w")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    box = "<w:txbxContent><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></w:txbxContent>"
    both = f"<mc:Choice><w:drawing>{box}</w:drawing></mc:Choice><mc:Fallback><w:pict>{box}</w:pict></mc:Fallback>"
    for xml in (
        f"<w:r {names}><mc:AlternateContent>{both}</mc:AlternateContent></w:r>",
        f"<w:del {names}><w:r><w:tab/><w:delText>deleted</w:delText></w:r></w:del>",
        f'<w:r {names}><w:footnoteReference w:id="2"/><w:instrText>ADDIN ZOTERO_ITEM</w:instrText></w:r>',
        f'<w:hyperlink {names}><w:r><w:t xml:space="preserve"> and link.</w:t></w:r></w:hyperlink>',
    ):
        paragraph._p.append(parse_xml(xml))
    document.save(tmp_path / "a.docx")
    assert [record["text"] for record in read_records(tmp_path / "a.docx")] == ["Body and link.\n\nBoxed"]


def test_a_mixed_folder_loses_nothing_in_silence(tmp_path):
    (tmp_path / "late").mkdir()
    (tmp_path / "late" / "loop").symlink_to(tmp_path)
    for name in (
        "essay10.txt",
        "essay2.md",
        "late/z.txt",
        ".DS_Store",
        "~$ssay.docx",
        "~WRL0001.tmp",
        ".~lock.essay.odt#",
        "Icon\r",
        "old.doc",
        "old.odt",
        "old.rtf",
        "old.pages",
        "broken.docx",
        "broken.pdf",
        "marks.csv",
        ".notes",
        ".bmas",
    ):
        (tmp_path / name).write_text(ESSAY, encoding="utf-8")
    write_pdf(tmp_path / "scan.pdf", [["Scanned with a phone"]], scanned=[0])
    write_pdf(tmp_path / "half.pdf", [[ESSAY], []], scanned=[1])
    write_pdf(tmp_path / "locked.pdf", [[ESSAY]], password="secret")
    write_docx(tmp_path / "blank.docx", [" "])
    done = bmas("normalize", "--no-spelling", ".", cwd=tmp_path)
    records = {record["id"]: record for record in done.records}
    assert [name for name in records if records[name]["text"] == ESSAY] == [
        "essay2.md",
        "essay10.txt",
        "half.pdf",
        "late/z.txt",
    ]
    causes = {"broken.docx": "damaged", "broken.pdf": "damaged", "marks.csv": "column"}
    causes |= {"scan.pdf": "scan", "locked.pdf": "password", "blank.docx": "no text"}
    causes |= dict.fromkeys(["old.doc", "old.odt", "old.rtf", "old.pages"], "save it as")
    assert len(records) == 4 + len(causes)
    for name, cause in causes.items():
        assert cause in records[name]["unreadable"]
        assert f"could not read {name}" in done.err
    assert "page 2 of 2" in records["half.pdf"]["read_warning"]
    assert "skipped .notes" in done.err
    assert ".bmas" not in done.err


def test_a_named_file_that_cannot_be_read_is_an_error_or_a_reject(tmp_path):
    write_pdf(tmp_path / "scan.pdf", [[]], scanned=[0])
    with pytest.raises(BmasError, match=r"scan\.pdf: it is a scan"):
        list(read_records([tmp_path / "scan.pdf"]))
    assert not list(read_records([tmp_path / "scan.pdf"], rejects=tmp_path / "bad"))
    assert json.loads((tmp_path / "bad").read_text())["id"].endswith("scan.pdf")


def test_text_from_the_command_line_and_from_a_pipe():
    stage = "normalize", "--no-spelling"
    assert [record["text"] for record in bmas(*stage, "--text", "a", "--text", "", input=b"unread").records] == [
        "a",
        "",
    ]
    assert bmas(*stage, "--input-format", "text", input=ESSAY.encode()).records[0]["text"] == ESSAY


@pytest.mark.parametrize(
    "table",
    [
        'id,text\n1,"a, b"\n',
        "sep=;\r\nID;Text\r\n1;a, b\r\n;\r\n",
        'Class 9,\n\nid, text,\n1, "a, b",\nid, text,\n',
        "id\ttext\r1\ta, b",
        '\ufeffid,text\n1,"a, b"\n\ufeffid,text\n',
        'id,text,note\n1,"a, b"\n',
    ],
)
def test_tables_as_spreadsheets_save_them(read, table):
    assert read("a.csv", table) == [{"id": "1", "text": "a, b"}]


def test_tsv_without_quoting(read):
    assert read("a.tsv", 'id\ttext\n1\t"No," he said\n')[0]["text"] == '"No," he said'


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", 'id,text\n1,"a\nb"\n2,a, b\n', "line 4: 3 cells"),
        ("a.csv", 'id,text\n1,"cut off\n2,b\n', "line 2: a double quote"),
        ("a.csv", "id,text,label\n1,whole,ai\n2,cut o", "line 3: the last row is cut off"),
        ("a.csv", "id,text\n1,a\nTotal\n", 'line 3: the row ends before the "text" column'),
        ("essay", "Plain text.", "--input-format text"),
        ("a.docm", "PK", "save it as .docx"),
        ("a.JSONL.GZ", "", "cut off"),
        ("a.csv", "name,essay\nx,y\n", "name, essay.*--text-key"),
        ("a.csv", "text,text\nx,y\n", "two columns"),
        ("a.json", '[\n{"text":"a"},\n{"text":"b"}', "line 3: the JSON is cut off"),
        ("a.json", '[{"text":"a"},\n"b"]', "line 2: not a JSON object"),
        ("a.jsonl", '{"text":"a"}\n'.encode("utf-16"), "UTF-16"),
        ("a.jsonl", '{"text":"a"}\r{"text":"b"}\r', "carriage return"),
        ("a.jsonl", '{"text":"a","n":' + "9" * 5000 + "}", "thousands of digits"),
        ("a.jsonl", '{"text":"a","n":' + "[" * 300 + "]" * 300 + "}", "200 deep"),
        ("a.jsonl", '{"text":null}', "not a string"),
        ("a.txt", bytes(range(256)) * 4, "not text"),
        ("a.xlsx", "PK", "save it as .csv"),
        ("a.parquet", "PAR1", "save it as .jsonl"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_cause(read, name, data, message):
    with pytest.raises(BmasError, match=message):
        read(name, data)
