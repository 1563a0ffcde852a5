"""Whatever edits a text must know where each character went. The sample texts are machine text."""

import copy
import json
import re
from itertools import accumulate, pairwise

from hypothesis import strategies as st

from bmas_cli.records import jsonl
from bmas_cli.records.spans import boundaries, gold_spans
from bmas_cli.text.attacks import ATTACKS, attack_edits
from bmas_cli.text.fold import read_as
from bmas_cli.text.normalize import normalize
from bmas_cli.text.offsets import OffsetMap, apply_edits
from bmas_cli.text.perturb import perturb
from bmas_cli.text.repair import repair
from bmas_cli.text.sentences import sentence_spans
from fuzz import fuzz

PROSE = (
    "The lawyers often watched films in 1984, and an attorney from Boston liked their color. It was a huge success. "
    "We frequently remembered that I saw the 12 prisoners with a gray theater, but she did not. "
)
PIECES = [
    *"aIlt .,!?:\n\r\t'`*#_-=ıİßαμоеІӏжᎪ𝑥ｅ❤👩ש’…ﬁ。\0\x85\x92\xa0\xad\u0301\u2028",
    *"\u200a\u200b\u200c\u200d\u200f\u2061\u2800\u3164\ufe0f\ufeff\U000e0067",
    *["\ud83d", "\u200b\ude00", "\\n", "\r\n", "\n1. ", "[a](b)", "\x1b[1m", "---", "```", "extra-\nordinary", " = "],
    *["Sure! Here is one: ", "tHe ", " Of ", " And ", " With ", "hOUSE ", "aII ", "teh ", "recieve ", "WAS "],
    *["сор ", "слово ", "bυt ", "a'İ ", "a ", "The ", *re.findall(r"\w+\W+", PROSE), PROSE],
]


def as_read(text):
    """In JSON, two halves of a surrogate pair that stand together are one character."""
    return json.loads(json.dumps(text))


TEXTS = st.lists(st.sampled_from(PIECES) | st.sampled_from(PIECES) | st.characters(), max_size=30).map("".join)
STEPS = st.lists(st.tuples(st.sampled_from(list(ATTACKS)), st.sampled_from([0.05, 0.3, 1])), max_size=3)


def follow(text, rounds):
    """Replay the edits, and check the map against a plain list of where each character came from."""
    edited, origins = text, list(range(len(text)))
    for edits in rounds:
        cuts = [0, *(edge for edit in edits for edge in edit[:2]), len(edited)]
        assert cuts == sorted(cuts)
        edited = apply_edits(edited, edits)
        for start, end, new in reversed(edits):
            origins[start:end] = [None] * len(new)
    offsets = OffsetMap(*rounds)
    forward, back = [*map(offsets.forward, range(len(text) + 1))], [*map(offsets.back, range(len(edited) + 1))]
    for moved, size in (forward, len(edited)), (back, len(text)):
        assert [0, *moved] == sorted([0, *moved])
        assert moved[-1] == size
    assert all((forward[old], back[new]) == (new, old) for new, old in enumerate(origins) if old is not None)
    return edited


def maps_follow_the_edits(draw):
    text = as_read(draw(TEXTS))
    for name, rate in draw(STEPS):
        text = follow(text, [attack_edits(text, name, rate)])
    spelling = draw(st.booleans())
    repaired = repair(text, spelling=spelling)
    assert follow(text, repaired.rounds) == repaired.text
    assert repair(as_read(repaired.text), spelling=spelling).text == repaired.text
    view, rounds = "normalized" if spelling else "folded", []
    assert read_as(text, view, rounds) == read_as(text, view) == follow(text, rounds).rstrip()
    sentences = sentence_spans(text)
    assert "".join(text[start:end] for start, end in sentences) == text
    assert all(text[start - 1].isspace() and not text[start].isspace() for start, _ in sentences[1:])


def spans_tile(draw):
    text = as_read(draw(TEXTS))
    cuts = sorted({0, len(text), *draw(st.lists(st.integers(0, len(text)), max_size=4))})
    spans = [{"start": a, "end": b, "label": ("human", "ai")[n % 2], "n": n} for n, (a, b) in enumerate(pairwise(cuts))]
    record = {"text": text, "spans": spans, "boundaries": boundaries(text, spans)}
    before = copy.deepcopy(record)
    attacks = "+".join(f"{name}:{rate}" for name, rate in draw(STEPS)) or "none"
    [attacked] = perturb([record], attacks=attacks, jobs=1)
    [cleaned] = normalize([attacked], replace=True, jobs=1)
    assert record == before
    assert [span["n"] for span in attacked["spans"]] == list(range(len(spans)))
    for result in (jsonl.loads(jsonl.dumps(made)) for made in (attacked, cleaned)):
        edges = [*accumulate((span["end"] - span["start"] for span in result["spans"]), initial=0)]
        assert [(span["start"], span["end"]) for span in result["spans"]] == list(pairwise(edges))
        assert edges[-1] == len(result["text"])
        assert result["boundaries"] == boundaries(result["text"], gold_spans(result))


def test_maps_follow_attacks_repair_and_folding_and_repair_is_idempotent():
    fuzz(maps_follow_the_edits, cases=200)


def test_spans_tile_the_text_after_any_attacks_and_their_repair():
    fuzz(spans_tile, cases=100)
