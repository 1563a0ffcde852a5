"""The training loop, and what `train` does with bad data."""

import json
import subprocess
import time

import numpy as np
import pytest

import tiny
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.training.data import assign_targets, find_targets, load_dataset
from bmas_cli.training.sampling import draw_weights
from helpers import BMAS, bmas, jsonl

TRAIN, DEV = tiny.documents(32), tiny.documents(8, seed=1)


def weights(folder):
    return json.loads((folder / "manifest.json").read_text())["files"]


def test_a_killed_run_resumes_to_the_same_weights(backbones, tmp_path):
    (tmp_path / "train.jsonl").write_bytes(jsonl(TRAIN))
    settings = tiny.QUICK | {"epochs": 25.0, "backbone": backbones()}
    options = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    command = [
        "train",
        "-j",
        "1",
        "--device",
        "cpu",
        "--out",
        str(tmp_path / "m"),
        *options,
        str(tmp_path / "train.jsonl"),
    ]
    process = subprocess.Popen([*BMAS, *command, "--set", "checkpoint_seconds=0"], stdout=subprocess.DEVNULL)
    while process.poll() is None and not (tmp_path / "m.checkpoint").exists():
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert not (tmp_path / "m").exists()
    with pytest.raises(UsageError, match="other data or settings"):
        tiny.fit("softmoe", DEV, tmp_path / "m", **settings)

    assert "resuming from step" in bmas(*command).err
    tiny.fit("softmoe", TRAIN, tmp_path / "whole", **settings)
    assert weights(tmp_path / "m") == weights(tmp_path / "whole")
    assert not (tmp_path / "m.checkpoint").exists()


def test_it_stops_when_dev_gets_worse_or_time_is_up(backbones, tmp_path):
    wrong = [{**record, "label": "ai" if record["label"] == "human" else "human"} for record in DEV]
    assert len(tiny.fit("plain", TRAIN, tmp_path / "a", backbones(), dev=wrong, epochs=30.0, patience=2)) < 15
    assert tiny.fit("plain", TRAIN, tmp_path / "b", backbones(), epochs=1e6, time_limit=0.2)[-1]["epoch"] < 1e3


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([], {}, "no records"),
        (TRAIN[::2], {}, "at least two classes"),
        ([*TRAIN, {"id": "x", "text": "No label."}], {}, "record 'x': no \"label\""),
        ([*TRAIN, {"id": "x", "text": "Typed.", "label": "Human "}], {}, "record 'x'.*spell it one way"),
        (TRAIN, {"targets": ["family"]}, "--target"),
        (TRAIN, {"dev": [{"id": "y", "text": "New.", "label": "cat"}]}, "record 'y': the label 'cat'"),
        (TRAIN, {"learning_rate": 1e30}, "not a number"),
        (TRAIN, {"pooling": "last"}, "unknown pooling"),
        (TRAIN, {"colour": "red"}, "no setting 'colour'"),
        (TRAIN, {"epochs": "many"}, "wrong type"),
    ],
)
def test_a_failed_run_says_why_and_leaves_nothing(records, options, message, backbones, tmp_path):
    with pytest.raises(BmasError, match=message):
        tiny.fit("plain", records, tmp_path / "m", backbones(), **options)
    assert not list(tmp_path.iterdir())


def test_the_command_refuses_an_unknown_model_and_a_full_folder(tmp_path):
    assert "did you mean softmoe" in bmas("train", "--model", "softmoee", "--out", tmp_path / "m", code=2).err
    assert "--model lr" in bmas("train", "--model", "tfidf", "--out", tmp_path / "m", code=2).err
    (tmp_path / "precious").write_text("kept")
    assert "never overwrites" in bmas("train", "--out", tmp_path, input=TRAIN, code=2).err
    assert (tmp_path / "precious").read_text() == "kept"


def test_a_word_index_is_not_learnt_as_a_class(tmp_path):
    cut = [{"text": record["text"], "label": 1 + number % 3} for number, record in enumerate(TRAIN)]
    done = bmas("train", "--model", "lr", "--input-format", "semeval-c", "--out", tmp_path / "m", input=cut, code=2)
    assert "for spans" in done.err


def test_overlap_with_dev_is_reported(backbones, tmp_path, capsys):
    tiny.fit("plain", TRAIN, tmp_path / "m", backbones(), dev=DEV + TRAIN[:3], epochs=1.0)
    assert "3 of 11 dev records overlap" in capsys.readouterr().err


def test_balance_keeps_topic_from_predicting_the_label():
    cells = [("human", "news", 900), ("ai", "news", 30), ("human", "essay", 30), ("ai", "essay", 300)]
    records = [{"text": "x", "label": label, "domain": domain} for label, domain, count in cells for _ in range(count)]
    data = load_dataset(records, "raw", "text", False, 1)
    assign_targets(data, find_targets(data, ["label"]))
    mass = np.add.reduceat(draw_weights(data), [0, 900, 930, 960])
    assert mass[0] + mass[2] == pytest.approx(0.5)
    assert 0.5 < mass[0] / mass[1] < 2
    assert 0.5 < mass[2] / mass[3] < 2
