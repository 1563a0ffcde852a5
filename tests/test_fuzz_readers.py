"""A valid file gives exactly its records, and a damaged one gives records or a one-line error of ours."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zipfile
from pathlib import Path

import pytest
from hypothesis import strategies as st
from xopen import xopen

from bmas_cli.errors import BmasError
from bmas_cli.records import jsonl
from bmas_cli.records.reader import read_records
from bmas_cli.records.tasks import TASKS
from documents import ESSAY, write_docx, write_pdf
from fuzz import fuzz

TEXTS = st.text(st.sampled_from('ab ,;|\t"\\[]{}:\r\né\u2028\x85😀'), max_size=12)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXTS
    | st.text("a\0\ud800", max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=6,
)
SPLINTERS = st.binary(max_size=3) | st.sampled_from(
    [
        *(mark.encode() for mark in '"\\{}[],;\t\r\n\0<>/()\ufeff\u2028'),
        *[b"null", b"-1", b"1e999", b"9" * 30, b"\\ud800", b"true", b'"text":', b"[[]]", b" 0 R", b"<w:del>", b"&#0;"],
    ]
)
JSON_LAYOUTS = [
    lambda records: b"".join(map(jsonl.dumps, records)),
    lambda records: "\r\n\r\n".join(map(json.dumps, records)).encode("utf-8-sig"),
    lambda records: json.dumps(records).encode(),
    lambda records: json.dumps(records, indent=1).encode(),
    lambda records: "\n".join(json.dumps(record, indent=0) for record in records).encode(),
]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, data):
    with xopen(name, "wb", threads=0) as stream:
        stream.write(data)
    return name


def valid_files_give_their_records(draw):
    kind, packing = draw(st.sampled_from(["json", "csv", "txt"])), draw(st.sampled_from(["", "", ".gz", ".zst"]))
    padding = "a" * draw(st.sampled_from([0] * 8 + [2**13 - 30, 2**16 - 30, 2**19]))  # the sizes of buffers
    texts = [f"Some words {padding}{text}" for text in draw(st.lists(TEXTS, min_size=1, max_size=4))]
    records = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    if kind == "json":
        records = [record | {"value": draw(VALUES)} for record in records]
        data = draw(st.sampled_from(JSON_LAYOUTS))(records)
    elif kind == "csv":
        table = io.StringIO()
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        writer = csv.writer(table, delimiter=draw(st.sampled_from(",;\t|")), quoting=quoting)
        writer.writerows([("id", "text"), *enumerate(texts)])
        data = table.getvalue().removesuffix(draw(st.sampled_from(["", "\r\n"]))).encode(encoding)
    else:
        records, data = [{"id": f"a.txt{packing}", "text": texts[0]}], texts[0].encode(encoding)
    assert list(read_records(save(f"a.{kind}{packing}", data))) == records


def valid_documents_give_their_words(draw):
    words = st.lists(st.text("abZ<&(\\)é’", min_size=1, max_size=5), min_size=1, max_size=4).map(" ".join)
    lines = draw(st.lists(words, min_size=1, max_size=5))
    if (name := draw(st.sampled_from(["a.docx", "a.pdf"]))) == "a.docx":
        write_docx(name, lines)
    else:
        write_pdf(name, [lines])
    assert [record["text"].split() for record in read_records(name)] == [" ".join(lines).split()]


def samples():
    write_pdf("a.pdf", [[ESSAY], ["More"]], scanned=[1])
    write_pdf("locked.pdf", [[ESSAY]], password="")
    write_docx("a.docx", [ESSAY, "More"])
    lines = b'{"text":"a b","label":1,"text1":"","text2":"","is_human":[true,false],"model":"m"}\n' * 2
    return {name: Path(name).read_bytes() for name in ("a.pdf", "locked.pdf", "a.docx", save("a.zst", lines))} | {
        "a.csv": f'id,label,text\n1,0,"{ESSAY}"\n2,1,b\n'.encode("utf-16"),
        "b.csv": f'Title\r\nid;generation;text\r\n1;"a\n""b""";{ESSAY}\r\n'.encode("cp1252"),
        "a.tsv": f"id\ttext\n1\t{ESSAY}\n".encode(),
        "a.json": json.dumps([{"text": ESSAY, "label": 1}] * 2, indent=1).encode(),
        "a.jsonl": lines,
        "a.gz": gzip.compress(lines, mtime=0),
        "a.xz": lzma.compress(lines),
        "a.bz2": bz2.compress(lines),
        "a.txt": ESSAY.encode(),
    }


def damage(draw, data):
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        data[start : start + draw(st.sampled_from([0, 1, 1, 2, 9, 10**6]))] = draw(SPLINTERS)
    return bytes(data)


def damage_inside(draw, docx):
    """Damage to the archive seldom gets past its checksums."""
    part = draw(st.sampled_from(["word/document.xml"] * 3 + ["[Content_Types].xml", "_rels/.rels"]))
    with zipfile.ZipFile(io.BytesIO(docx)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, damage(draw, old.read(name)) if name == part else old.read(name))
    return packed.getvalue()


def test_valid_tables_texts_and_json():
    fuzz(valid_files_give_their_records, cases=150)


def test_valid_word_and_pdf_files():
    fuzz(valid_documents_give_their_words, cases=15)


def test_damaged_files():
    files, rejects = samples(), Path("rejects")

    def damaged_files_give_records_or_an_error(draw):
        name = draw(st.sampled_from(list(files)))
        data = (damage_inside if name == "a.docx" and draw(st.booleans()) else damage)(draw, files[name])
        Path(name).write_bytes(data)
        rejects.write_bytes(b"")
        task = draw(st.none() | st.sampled_from(list(TASKS)))
        try:
            records = list(read_records(name, input_format=task, rejects=draw(st.sampled_from([None, rejects]))))
        except BmasError as error:
            assert str(error).startswith(name)
            # These words are for a decompressor's errors, and must not cover a fault of ours.
            assert "cut off or damaged" not in str(error) or name.endswith((".gz", ".xz", ".bz2", ".zst"))
            return
        assert all(isinstance(jsonl.loads(jsonl.dumps(record))["text"], str) for record in records)
        if name == "a.jsonl" and not task and re.match(rb"\{[^\r\n]", data):
            lines = [line for line in data.split(b"\n") if line.strip()]
            assert len(records) + rejects.read_bytes().count(b"\n") == len(lines)

    fuzz(damaged_files_give_records_or_an_error, cases=300)
