"""Each command that reads records, on each kind of bad input. They run in this process, which saves the start-up."""

import gzip
import io
import resource
import sys
from pathlib import Path

import pytest

import bmas_cli
import tiny
from bmas_cli.commands.app import COMMANDS
from bmas_cli.commands.main import run
from helpers import jsonl
from terminal import on_terminal

CPU = "--device cpu -j 1"
LINES = {
    "normalize": "--replace -j 1 -o out",
    "predict": f"{CPU} -o out",
    "segment": f"{CPU} -o out",
    "report": "-o out",
    "generate": "--mode splice -o out",
    "perturb": "-j 1 -o out",
    "split": "-j 1 --out out",
    "featurize": "--features tfidf -j 1 --fit out",
    "train": f"-m lr --features nela {CPU} --out out",
    "calibrate": f"-m tfidf --fpr 0.25 {CPU} --out out",
    "evaluate": "--by length --by group -o out",
    "export": "--format pan25-binary -o out",
}
ODD = "\ud800\0\u2028"
each_command = pytest.mark.parametrize("name", LINES)


@pytest.fixture(scope="module")
def records():
    documents = [{"id": number, **record} for number, record in enumerate(tiny.documents(10))]
    return list(bmas_cli.predict(documents, "tfidf", device="cpu", jobs=1))


@pytest.fixture
def outcome(name, tmp_path, monkeypatch, capfd):
    """Runs the command on some bytes. Gives None if it made its output, and otherwise the error."""
    monkeypatch.chdir(tmp_path)

    def outcome(data, size_limit=None):
        Path("in.jsonl").write_bytes(data)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit or limits[0], limits[1]))
        monkeypatch.setattr(sys, "stderr", errors := io.StringIO())
        try:
            code = run([name, *LINES[name].split(), "in.jsonl"])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        made = [path for path in Path().rglob("*") if path.is_file() and path.name not in ("in.jsonl", "partial-out")]
        assert (code, bool(made)) in [(0, True), (1, False)]
        if not code:
            return None
        [error] = [line for line in errors.getvalue().splitlines() if line.startswith("bmas: error: ")]
        assert "unexpected" not in error
        assert "; " in error  # the remedy follows the cause
        return error

    return outcome


def test_no_command_is_left_out():
    assert COMMANDS.keys() - LINES.keys() == {"models", "batch"}  # one reads nothing, and the other runs these


@each_command
def test_empty_input(name, outcome):
    streams = name in ("normalize", "predict", "segment", "generate", "perturb")
    assert outcome(b"") is None if streams else "no records" in outcome(b"")


@pytest.mark.parametrize("name", ["predict", "report", "generate", "split", "train", "evaluate"])
def test_a_terminal_with_nothing_piped(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "no input" in on_terminal(name, *LINES[name].split(), code=2)


@each_command
def test_broken_files(outcome, records):
    whole = jsonl(records)
    assert "line 11: not UTF-8" in outcome(whole + b'{"text": "\xff"}\n')
    assert "UTF-16" in outcome(whole.decode().encode("utf-16"))
    assert "line 10: not valid JSON" in outcome(whole[:-9])
    assert "cut off" in outcome(gzip.compress(whole)[:-9])


@pytest.mark.parametrize("name", [name for name in LINES if name != "export"])  # which reads no text
def test_a_missing_or_wrong_text(outcome, records):
    for text in {}, {"text": None}, {"text": 5}, {"text": ["a"]}:
        last = {"label": "ai", "prediction": records[0]["prediction"], **text}
        assert "line 11" in outcome(jsonl([*records, last]))


@each_command
def test_duplicate_ids(name, outcome, records):
    error = outcome(jsonl([*records[:-1], records[-1] | {"id": 0}]))
    assert "occurs twice" in error if name == "export" else error is None


@each_command
@pytest.mark.parametrize("value", [ODD, 10**400], ids=["characters", "integer"])
def test_odd_characters_and_huge_integers(value, outcome, records):
    odd = dict.fromkeys(["id", "group", "source", "domain", "title"], value) | {"text": ODD + records[0]["text"]}
    assert outcome(jsonl([records[0] | odd, *records[1:]])) is None


@each_command
def test_a_text_of_5_mb_with_no_spaces_finishes(outcome, records):
    assert outcome(jsonl([*records, records[0] | {"id": "long", "text": "a" * 5_000_000}])) is None


@each_command
def test_a_full_disk(outcome, records):
    error = outcome(jsonl(records), size_limit=100)
    assert "File too large" in error
    assert "/out" in error or " out:" in error
