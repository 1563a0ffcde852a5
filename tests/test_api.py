"""The Python API, called as a newcomer first calls it."""

import inspect
import re

import pytest

import bmas_cli as bmas
from helpers import ROOT

ESSAYS = list(bmas.read_records(ROOT / "examples" / "essays.jsonl"))
STAGES = {
    "normalize": bmas.normalize,
    "perturb": bmas.perturb,
    "split": bmas.split,
    "featurize": lambda records: bmas.featurize(records, "implicit"),
    "predict": lambda records: bmas.predict(records, "tfidf"),
    "segment": bmas.segment,
    "evaluate": bmas.evaluate,
    "train": lambda records: bmas.train(records, "lr", "model"),
    "dev": lambda records: bmas.train(ESSAYS, "lr", "model", dev=records),
    "write": lambda records: bmas.write_records(records, "out.jsonl"),
}


@pytest.mark.parametrize("wrong", ["A text.", ["A text."], {"text": "A text."}], ids=["text", "texts", "record"])
@pytest.mark.parametrize("stage", STAGES)
def test_strings_in_place_of_records_get_the_remedy(stage, wrong, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bmas.BmasError, match="list of records"):
        list(STAGES[stage](wrong))
    assert not list(tmp_path.iterdir())


def test_a_string_is_one_name_and_not_its_letters(tmp_path):
    assert list(bmas.split(ESSAYS, by="family")) == list(bmas.split(ESSAYS, by=["family"]))
    judged = [{"label": label, "prediction": "human"} for label in ("human", "humanized")]
    overall, *slices = bmas.evaluate(judged, by="label", classes="humanized")
    assert overall["left_out"] == 1
    assert [(one["by"], one["value"]) for one in slices] == [("label", "humanized")]
    list(bmas.train(ESSAYS, "lr", tmp_path / "m", targets="family", jobs=1))
    assert list(bmas.load_model(tmp_path / "m").manifest.tasks) == ["family"]


def test_the_page_gives_every_keyword():
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)\((.*?)\)` \|(.*?)\|", page, re.MULTILINE)
    assert len(rows) == len(bmas.__all__) - 1  # all but BmasError
    for name, positional, keywords in rows:
        shown = set(re.findall(r"\w+", f"{positional} {keywords}"))
        assert shown == set(inspect.signature(getattr(bmas, name)).parameters) - {"text_key", "device", "jobs"}, name
