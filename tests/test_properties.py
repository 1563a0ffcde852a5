"""What holds for every stage, and the Python API that gives them. Spans and offsets are in test_fuzz_offsets.py."""

import copy
import random
import re
from functools import partial

import pytest

import bmas_cli
import tiny
from bmas_cli.errors import UsageError
from helpers import ROOT

STAGES = {
    "normalize": partial(bmas_cli.normalize, replace=True),
    "perturb": partial(bmas_cli.perturb, attacks="synonym+homoglyph"),
    "featurize": partial(bmas_cli.featurize, features=["tfidf"], using=ROOT / "tests" / "data" / "models" / "lr"),
    "predict": partial(bmas_cli.predict, device="cpu"),
    "predict-tfidf": partial(bmas_cli.predict, model="tfidf", device="cpu"),
    "segment": partial(bmas_cli.segment, device="cpu"),
    "split": bmas_cli.split,
}
UNKNOWN = {"big": -(10**40), "tiny": 1e-300, "none": None, "": [{"text": "a\ud800\0\u2028"}, [], {}], "ключ": True}
RECORDS = [
    {"id": number, "text": record["text"].replace("e", "e\u200b", number), "row": number, **UNKNOWN}
    for number, record in enumerate(tiny.documents(8))
]


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [*map(rounded, value)]
    return pytest.approx(value, abs=1e-5) if isinstance(value, float) else value


def through_a_file(records, path):
    bmas_cli.write_records(records, str(path))
    return list(bmas_cli.read_records(str(path)))


@pytest.mark.parametrize("name", STAGES)
def test_unknown_fields_and_order_survive_and_the_input_is_untouched(name, tmp_path):
    given = copy.deepcopy(RECORDS)
    results = through_a_file(STAGES[name](given, jobs=1), tmp_path / "out.jsonl")
    assert [{key: result[key] for key in ("row", *UNKNOWN)} for result in results] == [
        {"row": row, **UNKNOWN} for row in range(len(RECORDS))
    ]
    assert given == RECORDS


@pytest.mark.parametrize("name", STAGES)
def test_results_do_not_depend_on_batch_order_or_workers(name, monkeypatch, tmp_path):
    def results(*batches, jobs):
        made = [result for batch in batches for result in STAGES[name](batch, jobs=jobs)]
        return sorted(through_a_file(made, tmp_path / "out.jsonl"), key=lambda result: result["row"])

    expected = rounded(results(RECORDS, jobs=1))
    if name != "split":  # whose shares are those of the whole input
        assert results(*([record] for record in RECORDS), jobs=1) == expected
    monkeypatch.setattr("bmas_cli.parallel._SOLO_SECONDS", 0)
    assert results(random.Random(0).sample(RECORDS, len(RECORDS)), jobs=2) == expected


def test_normalize_is_idempotent():
    essays = bmas_cli.read_records(ROOT / "examples" / "essays.jsonl")
    attacked = bmas_cli.perturb(essays, attacks="misspelling+upper-lower+homoglyph+zero-width", jobs=1)
    once = list(bmas_cli.normalize(attacked, replace=True, jobs=1))
    twice = list(bmas_cli.normalize(once, replace=True, jobs=1))
    assert [record["text"] for record in twice] == [record["text"] for record in once]
    assert {count for record in twice for count in record["artifacts"].values()} == {0}


def test_the_api_is_what_its_page_lists():
    listed = re.findall(r"^\| `(\w+)", (ROOT / "docs" / "python.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(bmas_cli.__all__)
    assert all(getattr(bmas_cli, name).__name__ == name and name in dir(bmas_cli) for name in listed)


def test_an_unknown_format_is_not_read_as_json():
    with pytest.raises(UsageError, match="pan25-binary"):
        list(bmas_cli.read_records(ROOT / "examples" / "essays.jsonl", input_format="pan25"))
