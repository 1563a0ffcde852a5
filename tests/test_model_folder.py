"""A model folder appears whole or not at all, and a bad one is refused by name."""

import json
import shutil
import signal
import subprocess
import time
from contextlib import nullcontext
from functools import reduce
from operator import getitem

import pytest

import bmas_cli
import tiny
from bmas_cli.errors import BmasError
from bmas_cli.models.encoder_files import encoder_hash
from bmas_cli.models.folder import new_folder, open_folder, seal
from helpers import BMAS, ROOT, bmas, jsonl

MODELS = ROOT / "tests" / "data" / "models"


@pytest.mark.parametrize(
    ("model", "place", "value", "message"),
    [
        ("lr", ["format"], 2, "upgrade bmas"),
        ("lr", ["format"], "1", "damaged"),
        ("lr", ["tasks"], [], "damaged.*tasks"),
        ("lr", ["view"], "plain", "damaged.*view"),
        ("lr", ["screen"], "short", "damaged.*screen"),
        ("lr", ["tasks", "binary", "labels"], "ha", "damaged.*labels"),
        ("lr", ["settings"], {}, "damaged.*features"),
        ("lr", ["files", "../svm/seen.npy"], None, "damaged.*files"),
        ("cnn-bigru", ["settings", "units"], 4, "damaged.*units"),
        ("softmoe", ["settings", "window"], "64", "damaged.*window"),
        ("softmoe", ["tasks", "binary", "head"], {}, "damaged.*head"),
        ("softmoe", ["tasks", "binary", "calibration", "fpr"], "1%", "damaged.*fpr"),
        ("softmoe", ["tasks", "binary", "calibration", "bands", 0, "margins"], None, "damaged.*margins"),
        ("bigru-crf", ["tasks", "segment", "calibration"], {"floor": "high"}, "damaged.*floor"),
    ],
)
def test_a_wrong_field_is_named(model, place, value, message, tmp_path):
    path = shutil.copytree(MODELS / model, tmp_path / "m") / "manifest.json"
    manifest = json.loads(path.read_text())
    reduce(getitem, place[:-1], manifest)[place[-1]] = value
    path.write_text(json.dumps(manifest))
    with pytest.raises(BmasError, match=message):
        open_folder(path.parent)


def test_no_file_outside_the_folder_is_accepted(tmp_path):
    path = shutil.copytree(MODELS / "lr", tmp_path / "m") / "manifest.json"
    manifest, outside = json.loads(path.read_text()), shutil.copy(MODELS / "lr" / "seen.npy", tmp_path)
    for name in "../seen.npy", outside:
        path.write_text(json.dumps(manifest | {"files": {name: manifest["files"]["seen.npy"]}}))
        with pytest.raises(BmasError, match="missing or damaged"):
            open_folder(path.parent)


@pytest.mark.parametrize("model_type", ["deberta-v2", "own"])
def test_code_in_a_folder_never_runs(model_type, tmp_path):
    folder = shutil.copytree(MODELS / "starbert", tmp_path / "m")
    manifest, config = open_folder(folder).manifest, json.loads((folder / "config.json").read_text())
    config |= {"model_type": model_type, "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    seal(folder, manifest)
    manifest.tasks["binary"].encoder = encoder_hash(manifest.files)
    seal(folder, manifest)
    with pytest.raises(BmasError) if model_type == "own" else nullcontext():
        list(bmas_cli.predict(tiny.documents(1), folder, device="cpu", jobs=1))
    assert not (tmp_path / "ran").exists()


def test_two_runs_cannot_make_the_same_folder(tmp_path):
    with new_folder(tmp_path / "m") as draft:
        assert "another run" in bmas("train", "-m", "lr", "--out", tmp_path / "m", input=tiny.documents(4), code=1).err
        assert draft.is_dir()
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_train_leaves_no_draft_or_the_next_one_removes_it(number, tmp_path):
    endless = ["--features", "word2vec", "--set", "passes=1000000", "--device", "cpu", "-j", "1"]
    command = [*BMAS, "train", "-m", "lr", *endless, "--out", tmp_path / "m"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        process.stdin.write(jsonl(tiny.documents(10)))
        process.stdin.close()
        while process.poll() is None and not any(tmp_path.glob(".*.m")):
            time.sleep(0.01)
        process.send_signal(number)
    if number == signal.SIGKILL:
        assert any(tmp_path.glob(".*.m"))
        with new_folder(tmp_path / "m"):
            pass
        (tmp_path / "m").rmdir()
    else:
        assert process.returncode == 128 + number
    assert not any(tmp_path.iterdir())
