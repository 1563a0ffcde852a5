"""The sample texts here are machine-written."""

import re

import pytest
from rapidfuzz.distance import OSA

from bmas_cli.errors import BmasError, UsageError
from bmas_cli.text.attack_names import OTHERS, PAPER
from bmas_cli.text.attacks import ATTACKS, attack, attack_edits
from bmas_cli.text.perturb import perturb
from helpers import bmas
from llm_server import serve

FIRST = "The lawyers often watched films in 1984, and an attorney from Boston liked their color. "
SECOND = "It was a huge success. We frequently remembered the 12 prisoners and a gray theater."
TEXT = FIRST + SECOND
SPANS = [{"start": 0, "end": len(FIRST), "label": "human"}, {"start": len(FIRST), "end": len(TEXT), "label": "ai"}]


def parts(record):
    return [record["text"][span["start"] : span["end"]] for span in record["spans"]]


def test_all_is_the_sixfold_set():
    record = {"id": "a", "text": TEXT, "label": "ai", "big": 2**70, "prediction": {"label": "ai"}}
    out = bmas("perturb", "--attack", "all", input=[record, {**record, "id": "b", "group": "g"}]).records
    assert [r["attack"] for r in out] == ["none", *PAPER] * 2
    assert [(r["source_id"], r["group"]) for r in out] == [("a", "a")] * 6 + [("b", "g")] * 6
    assert len({r["id"] for r in out} | {"a", "b"}) == 14
    assert [r["text"] == TEXT for r in out[:6]] == ["prediction" in r for r in out[:6]] == [True] + [False] * 5
    assert all((r["label"], r["big"]) == ("ai", 2**70) for r in out)


def test_attacks_stack_and_take_rates():
    options = ["--attack", "homoglyph:1+zero-width", "--attack", "number:0", "--rate", "1", "--text-key", "body"]
    stacked, untouched = bmas("perturb", *options, input=[{"body": "ax 1"}]).records
    assert (stacked["attack"], stacked["body"]) == ("homoglyph:1+zero-width", "ах \u200b1\u200b")
    assert untouched["body"] == "ax 1"
    assert [r["attack"] for r in perturb([untouched], attacks="none,number", text_key="body")] == [
        "number:0",
        "number:0+number",
    ]


@pytest.mark.parametrize(
    ("name", "text", "attacked"),
    [
        ("synonym", "Lawyers saw films with an attorney.", "Attorneys saw movies with a lawyer."),
        ("synonym", "We met Ann Films and `the films here`.", "We met Ann Films and `the films here`."),
        ("upper-lower", "Hello, Wörld", "hELLO, wöRLD"),
        ("zero-width", "a👨‍👩e\u0301", "a\u200b👨‍👩e\u0301"),
        ("article-deletion", "The cat ate an egg in plan A today.", "Cat ate egg in plan A today."),
        ("whitespace", "a b\nc", "a  b\nc"),
        ("insert-paragraphs", "Dr. Lee left. He ran.", "Dr. Lee left.\n\nHe ran."),
        ("alternative-spelling", "Color the centre of Pearl Harbor.", "Colour the center of Pearl Harbor."),
    ],
)
def test_what_each_attack_does(name, text, attacked):
    assert attack(text, name, rate=1) == attacked


def test_numbers_change_and_nothing_else():
    attacked = attack("In 1984, 12 of B52", "number", rate=1)
    assert re.fullmatch(r"In 198[^4], 1[^2] of B52", attacked)


def test_a_misspelling_is_one_slip_and_spares_names():
    pairs = list(zip(TEXT.split(), attack(TEXT, "misspelling", rate=1).split(), strict=True))
    for old, new in pairs:
        assert OSA.distance(old, new) == bool(re.match("[a-z]{4}", old))


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.6])
def test_the_rate_is_the_share_of_sites(rate):
    assert len(attack_edits("word " * 5000, "misspelling", rate)) / 5000 == pytest.approx(rate, abs=0.02)


def test_every_attack_is_named_and_changes_even_a_short_text():
    assert list(ATTACKS) == [*PAPER, *OTHERS]
    assert all(attack(TEXT, name, rate=1e-9) != TEXT == attack(TEXT, name, rate=0) for name in ATTACKS)


def test_results_depend_on_the_seed_alone(monkeypatch):
    monkeypatch.setattr("bmas_cli.parallel._SOLO_SECONDS", 0)
    records = [{"id": n, "text": f"{n} {TEXT}"} for n in range(20)]

    def texts(records, **options):
        return {record["id"]: record["text"] for record in perturb(records, **options)}

    assert texts(records, jobs=2) == texts(records[::-1], jobs=1) != texts(records, jobs=1, seed=1)


@pytest.mark.parametrize("name", ATTACKS)
def test_spans_and_boundaries_stay_with_their_words(name):
    (out,) = perturb([{"text": TEXT, "spans": SPANS, "boundaries": [15]}], attacks=name, rate=1)
    first, second = (part.replace("\u200b", "") for part in parts(out))
    assert first.rstrip()[-1] == "." != first[-1]
    assert len(second.split()[0]) == 2
    assert out["boundaries"] == [len(parts(out)[0].split())]


@pytest.mark.parametrize(
    "gold", [{"boundaries": [15], "pattern": "hm"}, {"sentences": [FIRST, SECOND], "sentence_labels": [0, 1]}]
)
def test_gold_in_other_forms_becomes_spans(gold):
    (out,) = perturb([{"text": TEXT, **gold}], attacks="article-deletion:1")
    assert [part.split()[0] for part in parts(out)] == ["Lawyers", "It"]
    assert out.get("boundaries", [13]) == [13]
    assert "sentences" not in out


def test_paraphrase_rewrites_each_span_alone_and_leaves_out_failures():
    def paraphrase(texts):
        return [None if "refuse" in text else f"<{text[:2]}> " for text in texts]

    records = [{"text": TEXT, "spans": SPANS}, {"text": "refuse"}, {"text": ""}]
    mixed, empty = perturb(records, attacks="paraphrase+upper-lower:1", paraphrase=paraphrase)
    assert parts(mixed) == ["<tH> ", "<iT> "]
    assert (empty["source_id"], empty["text"]) == (2, "")


def test_paraphrase_through_a_server(tmp_path):
    with serve() as server:
        options = ["--base-url", server.url, "--model", "m", "--cache", tmp_path / "replies"]
        (out,) = bmas("perturb", "--attack", "paraphrase", *options, input=[{"text": TEXT, "spans": SPANS}]).records
    assert "".join(parts(out)) == out["text"] != TEXT
    assert len(out["spans"]) == 2


@pytest.mark.parametrize(
    "attacks", ["typo", "homoglyph:2", "homoglyph:nan", "number:x", "all+number", "paraphrase", ""]
)
def test_bad_attacks_are_refused(attacks):
    with pytest.raises(UsageError):
        list(perturb([], attacks=attacks))


def test_bad_usage_names_the_remedy():
    assert "zero-width" in bmas("perturb", "--attack", "typo", code=2).err
    assert "--model" in bmas("perturb", "--attack", "paraphrase", code=2).err


def test_gold_without_sentences_is_refused():
    with pytest.raises(BmasError, match='"sentences" is empty'):
        list(perturb([{"text": TEXT, "sentences": [], "sentence_labels": []}]))


@pytest.mark.parametrize("spans", ["x", [1], [{"start": 0}], [{"start": 0, "end": 9}], [{"start": 2, "end": 1}]])
def test_bad_spans_stop_the_run_after_the_earlier_records(spans):
    out = perturb([{"text": "one"}, {"id": "b", "text": "two", "spans": spans}], attacks="none")
    assert next(out)["text"] == "one"
    with pytest.raises(BmasError, match=r"record 'b'.*spans"):
        next(out)
