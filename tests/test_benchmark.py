"""The benchmark's logic, at a tiny size. No test here looks at a time."""

import io
import os
import re
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import pytest

import tiny
from bmas_cli.commands.main import run
from helpers import BMAS, ROOT


@pytest.fixture
def speed(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    with patch.dict(os.environ):  # which the baselines, and Trainer, write to
        yield import_module("speed")


def in_this_process(command, env, keep):
    """In place of `measure`, which would import transformers for every command."""
    with redirect_stdout(io.TextIOWrapper(output := io.BytesIO(), write_through=True)) as stream:
        if command[: len(BMAS)] == BMAS:
            assert run(command[len(BMAS) :]) == 0
        else:
            with pytest.raises(SystemExit, match=r"^0$"):
                import_module(Path(command[1]).stem).app(command[2:])
        stream.flush()
        if keep:
            keep.write_bytes(output.getvalue())
        return import_module("measure").Run(1, 1, 1, 1, output.getvalue().count(b"\n"), output.getvalue())


def cells(capsys):
    return [row.strip("| ").split(" | ") for row in capsys.readouterr().out.splitlines() if row.startswith("| ")][1:]


def test_the_cuda_rows_run_on_random_weights(speed, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("bmas_cli.training.train.usable_cores", lambda: 1)
    records = [{**record, "text": record["text"][:130]} for record in tiny.documents(40)]
    bench = speed.Bench(records, tmp_path, "cpu", scale=1e-4, tiny=True, measure=in_this_process)
    assert not speed.print_table("ratios", list(speed.CUDA), bench)
    rows = cells(capsys)
    assert {re.match("`(.*)`", row[0])[1] for row in rows} == set(speed.CUDA)
    assert all(("random weights" in row[0]) == (not row[0].startswith("`crf")) for row in rows)
    # A "second" of this measure is the whole run, so a stream's rate is the number of lines that it wrote.
    assert [row[2:5] for row in rows[:2]] == [["20", "20.0", "6.0"], ["9", "9.0", "3.0"]]
    assert "tokens a second" in rows[0][0]
    assert [row[1].partition(",")[0] for row in rows[2:4]] == ["Trainer"] * 2


def test_a_stage_is_measured_as_a_process_and_a_failure_spares_the_other_rows(speed, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(speed.STAGES["normalize"], "command", "normalize --no-such-option")
    bench = speed.Bench(tiny.documents(20), tmp_path, scale=1e-4)
    assert speed.print_table("sizes", ["normalize", "perturb-homoglyph"], bench) == ["normalize"]
    failed, command, api = cells(capsys)
    assert failed == ["`normalize`", "failed"]
    assert command[:3] == ["`perturb-homoglyph`", "10", "1,000"]
    assert all(re.fullmatch(r"[\d.]+ s, \d+ MB", cell) for cell in command[3:7])
    assert api[0] == "from Python"


def test_peak_memory_is_the_command_s_own(speed):
    measure = import_module("measure").measure
    small, large = (measure([sys.executable, "-Sc", f"b'x' * {size} * 2**20"], {}, None) for size in (1, 100))
    assert small.megabytes < 50 < 100 < large.megabytes


def test_a_steady_rate_starts_between_bursts(speed):
    # Ten seconds of start-up, and then a hundred lines a second, each hundred in two pieces.
    arrivals = [(10 + burst + late, 100 * burst - rest) for burst in (1, 2, 3) for late, rest in ((-0.01, 50), (0, 0))]
    assert import_module("measure").steady_rate(arrivals) == pytest.approx(100)
    assert import_module("measure").steady_rate([(9.99, 50), (10, 100)]) == 10
