"""Training under torchrun, with two CPU processes that meet on loopback."""

import json
import os
import subprocess
import sys

import pytest

import tiny
from bmas_cli.errors import UsageError
from bmas_cli.inference.predict import predict
from bmas_cli.training.train import train
from helpers import jsonl

# torchrun's own store would listen on every interface, whatever --master-addr says. It shares one that is there first.
TORCHRUN = """
import socket, sys
from torch.distributed import TCPStore, run
listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
store = TCPStore("127.0.0.1", port, 1, True, multi_tenant=True, master_listen_fd=listener.detach())
run.main(["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}", *sys.argv[1:]])
"""
# The last keeps the store from asking a name server who 127.0.0.1 is.
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "RES_OPTIONS": "attempts:0"}

# The real loop, on a line to fit. Only the second process meets the batch that is not a number.
LOOP = """
import json, os, sys, types, torch
from pathlib import Path
from bmas_cli.errors import BmasError
from bmas_cli.models.registry import TRAINABLE
from bmas_cli.training import ranks
from bmas_cli.training.loop import fit
from bmas_cli.training.run import Lesson

class Line(torch.nn.Linear):
    def forward(self, x):
        return (super().forward(x) - x.sum()).square().mean()

def run(name, bad=None, loss=None, **settings):
    torch.manual_seed(0)
    model, seen = Line(2, 1), []
    def batch(number):
        seen.append(number)
        return torch.tensor([[float("nan") if number == bad else number / 50, 1.0]])
    settings = TRAINABLE["softmoe"].settings("softmoe", {"epochs": 1.0, "checkpoint_seconds": 0, **settings})
    job = types.SimpleNamespace(
        settings=settings, manifest=types.SimpleNamespace(data={}, tasks={}), train=types.SimpleNamespace(hashes=[]),
        checkpoint=Path(name + os.environ["RANK"]), seed=0, device="cpu", jobs=1)  # as on machines with no shared disk
    try:
        list(fit(Lesson(model, batch, 40, loss and (lambda: {"loss": loss(len(seen))})), job))
    except BmasError as error:
        return {"error": str(error), "seen": seen}
    return {"weights": model.weight.tolist(), "seen": seen}

def refuse():
    raise BmasError("bad input")

with ranks.together("cpu"):
    found = {"whole": run("a"), "broken": run("b", bad=21), "resumed": run("b")}
    found["stale"] = run("c", loss=lambda step: step if ranks.is_first() else -step, patience=1, evaluations=10)
    try:
        ranks.from_first(refuse)
    except BmasError as error:
        found["refused"] = str(error)
Path(os.environ["RANK"] + ".json").write_text(json.dumps(found))
"""


def torchrun(*arguments, cwd, input=b""):
    command = [sys.executable, "-c", TORCHRUN, *map(str, arguments)]
    done = subprocess.run(command, input=input, capture_output=True, cwd=cwd, env=os.environ | LOOPBACK, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    return done


def test_two_processes_train_one_model_from_standard_input(backbones, tmp_path):
    (tmp_path / "dev.jsonl").write_bytes(jsonl(tiny.documents(8, 1)))
    settings = [f"--set={key}={value}" for key, value in (tiny.QUICK | {"epochs": 10.0}).items()]
    command = ["-m", "bmas_cli", "train", "--backbone", backbones(), "--device", "cpu", "--dev", "dev.jsonl", *settings]
    files = ["--out", "model", "-o", "metrics.jsonl", "--rejects", "rejects.jsonl"]
    done = torchrun(*command, *files, cwd=tmp_path, input=jsonl(tiny.documents(64)) + b"broken\n")
    assert done.stdout == b""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dev.jsonl", "metrics.jsonl", "model", "rejects.jsonl"]
    assert (tmp_path / "rejects.jsonl").read_bytes() == b"broken\n"
    lines = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [line["step"] for line in lines] == sorted({line["step"] for line in lines})
    assert (lines[-1]["epoch"], lines[-1]["step"]) == (10, 10 * 64 / 8 / 2)
    assert tiny.accuracy(predict(tiny.documents(20, 2), tmp_path / "model", device="cpu", jobs=1)) >= 0.9


def test_processes_share_the_batches_and_stop_and_resume_together(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)
    torchrun("loop.py", cwd=tmp_path)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert sorted(first["whole"]["seen"] + second["whole"]["seen"]) == list(range(40))
    assert first["broken"]["error"] == second["broken"]["error"]
    assert "not a number by step 11" in first["broken"]["error"]
    assert (first["resumed"]["seen"][0], second["resumed"]["seen"][0]) == (20, 21)
    assert all(
        found[run]["weights"] == first["whole"]["weights"] for found in (first, second) for run in ("whole", "resumed")
    )
    assert len(first["stale"]["seen"]) == len(second["stale"]["seen"]) < 20
    assert first["refused"] == second["refused"] == "bad input"


def test_a_model_that_cannot_be_shared_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "1"), monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(UsageError, match="without the launcher"):
        next(train([], "lr", tmp_path / "model"))
