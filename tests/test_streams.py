"""How every stage reads, writes and fails, tried on the cheapest one."""

import io
import json
import os
import resource
import select
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from pypdf import PdfWriter
from pypdf.generic import StreamObject
from xopen import xopen

from bmas_cli.errors import BmasError
from bmas_cli.records.reader import read_records
from bmas_cli.records.writer import error_line, write_records
from documents import write_docx, write_pdf
from helpers import BMAS, bmas, jsonl
from terminal import on_terminal

STAGE = ["normalize", "--no-spelling", "--jobs", "1"]
GOOD = b'{"text":"one"}\n'
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, /dev/full and resource limits")


@contextmanager
def running(*arguments, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*BMAS, *STAGE, *map(str, arguments)], bufsize=0, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def next_record(process):
    assert select.select([process.stdout], [], [], 60)[0], "no output while the input was still open"
    return json.loads(process.stdout.readline())


def feed_forever(process, data):
    def feed():
        with suppress(OSError, ValueError):
            while True:
                os.write(process.stdin.fileno(), data)

    threading.Thread(target=feed, daemon=True).start()


def limited(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


def refusal_under_a_memory_cap(path):
    with running(path, preexec_fn=limited(resource.RLIMIT_DATA, 600 * 2**20)) as process:
        error = process.communicate()[1].decode()
        assert process.wait() == 1
    return error


@pytest.mark.parametrize(("start", "record"), [(b"", GOOD), (b"[", b'{"text":"one"},')])
def test_results_flow_from_a_slow_producer(start, record):
    with running() as process:
        process.stdin.write(start)
        for number in range(3):
            process.stdin.write(record)
            assert next_record(process)["id"] == number


@linux
def test_memory_is_flat_on_endless_input_and_head_ends_it_quietly():
    def peak_after(megabytes):
        left = megabytes * 2**20
        while left > 0:
            left -= len(process.stdout.read(2**16))
        return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])

    with running() as process:
        feed_forever(process, jsonl([{"text": "word " * 20, "payload": "x" * 3000}]))
        peaks = [peak_after(120) for _ in range(5)]
        # Workers start when they are needed, which is a step up at any time. A leak would raise every peak.
        assert min(later - earlier for earlier, later in pairwise(peaks)) < 5_000
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_stage_is_quiet_and_marks_its_output(number):
    with running() as process:
        process.stdin.write(GOOD)
        next_record(process)
        process.send_signal(number)
        assert list(next_record(process)) == ["bmas_error"]
        assert (process.wait(), process.stderr.read()) == (128 + number, b"")


def test_an_interrupted_run_leaves_the_old_output(tmp_path):
    (tmp_path / "out.jsonl").write_text("old")
    with running("-o", tmp_path / "out.jsonl") as process:
        for _ in range(200):  # more than a pipe holds, so the stage has begun
            process.stdin.write(GOOD * 100)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.jsonl": "old"}


def test_a_bad_line_stops_this_stage_and_the_next(tmp_path):
    first = bmas(*STAGE, input=GOOD + b"\n{oops\n" + GOOD, code=1)
    assert "standard input, line 3: not valid JSON" in first.err
    assert first.err.count("\n") == 1
    assert first.records[0]["text"] == "one"
    second = bmas(*STAGE, "-o", "out.jsonl", "--rejects", "bad", input=first.out, cwd=tmp_path, code=1)
    assert "an earlier stage failed" in second.err
    assert not (tmp_path / "out.jsonl").exists()
    assert (tmp_path / "partial-out.jsonl").read_bytes().startswith(first.out.split(b"\n")[0])


def test_rejects_cannot_hide_a_stage_that_stopped_in_mid_record(tmp_path):
    (tmp_path / "in").write_bytes(GOOD + GOOD[:9] + error_line("stopped"))
    with pytest.raises(BmasError, match="an earlier stage failed"):
        list(read_records([tmp_path / "in"], rejects=tmp_path / "bad"))


def test_rejects_keeps_bad_lines_whole(tmp_path):
    bad = [b"[1]\n", b'{"text":5}\n', b'{"body":"x"}\n', b'{"text":"\xff"}\r\n', b'{"text":"cut']
    done = bmas(*STAGE, "--rejects", tmp_path / "bad", input=b"".join(line for row in bad for line in (GOOD, row)))
    assert [record["id"] for record in done.records] == [0, 2, 4, 6, 8]
    assert (tmp_path / "bad").read_bytes() == b"".join(bad) + b"\n"
    assert "5 of 10 records were rejected" in done.err


def test_odd_values_pass_through_intact():
    record = {"id": "a", "text": "a\ud800\0\u2028\x85b", "big": 10**40, "deep": [[{"x": -(2**63) - 1}]], "f": 1e-300}
    record["infinite"] = float("inf")
    [result] = bmas(*STAGE, input=b"\xef\xbb\xbf\r\n" + jsonl([record])).records
    assert result.items() >= record.items()


def test_empty_input_gives_empty_output_and_a_terminal_an_error():
    assert bmas(*STAGE).out == b""
    assert "no input" in on_terminal(*STAGE, code=2)


@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_closed_stream_is_no_error(descriptor, tmp_path):
    with running("-o", tmp_path / "out", preexec_fn=lambda: os.close(descriptor)) as process:
        assert (process.communicate(GOOD), process.wait()) == ((b"", b""), 0)
    assert [record["text"] for record in read_records(tmp_path / "out")] == ["one"]


def test_progress_shows_on_a_terminal_only(tmp_path):
    assert "Normalizing" in on_terminal(*STAGE, "--text", "one", "-o", tmp_path / "out")
    assert bmas(*STAGE, "--text", "one", "-o", tmp_path / "out").err == ""


@pytest.mark.parametrize("suffix", [".gz", ".zst", ".xz"])
def test_archives_whole_and_cut_off(suffix, tmp_path):
    path = tmp_path / f"data.jsonl{suffix}"
    records = [{"text": str(number), "id": number} for number in range(50)]
    write_records(records, path)
    whole = path.read_bytes()
    assert len(bmas(*STAGE, input=whole + whole).records) == 100
    for size in 0, 3, len(whole) // 2, len(whole) - 1:
        path.write_bytes(whole[:size])
        with pytest.raises(BmasError, match=r"data\.jsonl.*cut off"):
            list(read_records([path], rejects=tmp_path / "bad"))


@linux
def test_a_full_disk(tmp_path):
    data = GOOD * 2000
    assert "No space left" in bmas(*STAGE, "-o", "/dev/full", input=data, code=1).err
    assert "/dev/full: No space left" in bmas(*STAGE, "--rejects", "/dev/full", input=b"bad\n", code=1).err
    with Path("/dev/full").open("wb") as full, running(stdout=full) as process:
        assert process.communicate(GOOD)[1].count(b"\n") == process.wait() == 1
    for name in "out.jsonl", "out.jsonl.gz":
        with running("-o", tmp_path / name, preexec_fn=limited(resource.RLIMIT_FSIZE, 1000)) as process:
            assert f"{name}: File too large".encode() in process.communicate(data)[1]
            assert (process.wait(), list(tmp_path.iterdir())) == (1, [])


def test_output_onto_the_input(tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_bytes(GOOD * 2)
    bmas(*STAGE, path, "-o", path)
    assert [record["normalized_text"] for record in read_records([path])] == ["one", "one"]
    before = path.read_bytes()
    with path.open("ab") as same, running(path, stdout=same) as process:
        assert process.wait() == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "arguments",
    [
        [*STAGE, "essay.txt", "-o", "essay.txt"],
        [*STAGE, ".", "-o", "essay.txt"],
        [*STAGE, "data.jsonl", "--rejects", "data.jsonl"],
        [*STAGE, "data.jsonl", "--rejects", "out", "-o", "out"],
        [*STAGE, "data.jsonl", "-o", "out.csv"],
        ["evaluate", "data.jsonl", "-o", "data.jsonl"],
        ["train", "--text", "a", "--out", "m", "--dev", "data.jsonl", "-o", "data.jsonl"],
    ],
)
def test_outputs_that_would_lose_data_are_refused(arguments, tmp_path):
    files = {"essay.txt": b"My essay.", "data.jsonl": GOOD}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    bmas(*arguments, cwd=tmp_path, code=2)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_a_missing_file_is_named_before_any_work(tmp_path):
    (tmp_path / "a").write_bytes(GOOD)
    done = bmas(*STAGE, "a", "typo", cwd=tmp_path, code=1)
    assert "typo: No such file" in done.err
    assert "free space" not in done.err
    assert len(done.records) == 1


@linux
@pytest.mark.parametrize(
    ("name", "start", "filler", "message"),
    [
        ("a.jsonl.zst", b'{"text":"', b"a", "64 MiB"),
        ("a.json.zst", b'[{"text":"', b"a", "64 MiB"),
        ("a.csv.zst", b'text\n"', b"a", "64 MiB"),
        ("a.txt.zst", b"", b"a", "64 MiB"),
        ("deep.json.zst", b'[{"a":', b"[", "200 deep"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(name, start, filler, message, tmp_path):
    path = tmp_path / name
    frames = []
    for data in start, filler * 2**20:
        with xopen(path, "wb", threads=0) as stream:
            stream.write(data)
        frames.append(path.read_bytes())
    path.write_bytes(frames[0] + frames[1] * 4096)  # frames can be repeated, which makes 4 GiB cheaply
    assert message in refusal_under_a_memory_cap(path)


@linux
@pytest.mark.parametrize(("body", "megabytes"), [("document.xml", 33), ("document.png", 33), ("document.png", 257)])
def test_a_word_file_past_a_limit_is_refused_under_a_memory_cap(body, megabytes, tmp_path):
    write_docx(small := io.BytesIO(), ["text"])
    with ZipFile(small) as old, ZipFile(tmp_path / "a.docx", "w", ZIP_DEFLATED, compresslevel=1) as new:
        for name in old.namelist():
            data = old.read(name).replace(b"document.xml", body.encode())
            if name == "word/document.xml":
                data = data.replace(b"<w:body>", b"<w:body>" + b"<a/>" * (megabytes * 2**18))
            new.writestr(name.replace("document.xml", body), data)
    assert "32 MiB of XML, 256 MiB in all" in refusal_under_a_memory_cap(tmp_path / "a.docx")


@linux
def test_a_pdf_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    write_pdf(tmp_path / "a.pdf", [[]] * 5001)
    write_pdf(tmp_path / "b.pdf", [[]])
    assert "5000 pages" in refusal_under_a_memory_cap(tmp_path / "a.pdf")
    writer, content = PdfWriter(clone_from=tmp_path / "b.pdf"), StreamObject()
    content.set_data(b" " * 80 * 2**20)
    writer.pages[0].replace_contents(content.flate_encode(1))
    writer.write(tmp_path / "b.pdf")
    assert "too large or tangled" in refusal_under_a_memory_cap(tmp_path / "b.pdf")


@pytest.mark.parametrize("suffix", ["gz", "zst", "xz"])
def test_an_archive_of_no_records_reads_as_empty(suffix, tmp_path):
    bmas("normalize", "-o", tmp_path / f"none.jsonl.{suffix}")
    assert bmas("normalize", tmp_path / f"none.jsonl.{suffix}").records == []
