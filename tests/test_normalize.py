"""The sample texts here are machine-written."""

import sys
from itertools import islice
from random import Random

import pytest

from bmas_cli.records.reader import read_records
from bmas_cli.text.attacks import attack
from bmas_cli.text.offsets import OffsetMap
from bmas_cli.text.repair import repair
from helpers import CORPUS, ROOT, bmas, needs_corpus

sys.path.append(str(ROOT / "recipes"))
from held_out_attacks import HELD_OUT
from robustness import normalizer_figures

PROSE = (
    "I walked to the harbour with a friend from London, and we talked about AI all morning. It was cold, but the "
    "little boats were already out. Illness had kept her at home for a year, so every ordinary thing pleased her. "
    "We ate a pie, bought a copy of the paper, and took the slow train back."
)
NOTHING = {"invisible": 0, "homoglyph": 0, "case": 0, "spelling": 0}
FLAG_OF_WALES = "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"

CLEAN = [
    "",
    PROSE,
    "McDonald sold his iPhone on eBay to a PhD who studies mRNA with PyTorch, LaTeX and JavaScript on macOS.",
    "We tune LoRA and MoE models on SQuAD and CoLA, at pH 7, with two GPUs and the IDs of their CPUs.",
    "Call setUp and tearDown, then getElementById(fileName) or `recieve_msg`, as in https://exmaple.com/teh/pAge.",
    "This is the code that we have for it:\n```\nfor itme in lsit:\n    tHe = vaLue\n```\nand it is not to be changed.",
    "THIS WHOLE SENTENCE IS SHOUTED, AND THAT IS THE WRITER'S CHOICE.",
    "The Rise And Fall Of The Empire In The West\n\nIt fell slowly, and for many reasons.",
    f"A family 👨‍👩‍👧‍👦, a heart ❤️, a key 1️⃣, a flag 🏳️‍🌈, a pilot 👩🏽‍✈️ and {FLAG_OF_WALES}.",
    "The naïve café owner, Zoë Müller, sent a résumé to São Paulo, to Fatih Akın and to cafe\u0301 Nguyễn.",
    "Она сказала, что сор у реки, а мама и папа уже дома. Это хорошо.",
    "He wrote «а он сор выносит» on the wall, and signed it.",
    "The word мама is the first that a child in Москва learns.",
    "Ο καιρός είναι καλός και το νερό είναι κρύο.",
    "Kadın sıra bekliyor, kız tıp okuyor, arı bal yapıyor ve sık sık ışık yanıyor.",
    "Je voudrais une tasse de chocolat, parce que nous sommes ensemble dans cette maison.",
    "La lista de valores no existe, y este campo debe tener un punto.",
    "The sign that she read to the guests said: Bitte geben Sie eine gültige Adresse ein.",
    "Ich habe das Problem nicht verstanden, aber die Antwort war interessant.",
    "می\u200cخواهم به خانه\u200cها بروم",
    "क्\u200dष और क्\u200cष",
    "He said שלום\u200f, and left.",
    "日本語のＡＢＣと葛\U000e0100城。",
    "Cells of 5μm made TNFα and Aβ within 3 μs, so αs ≈ ρgh, with σn = 2×4 and a|b, in CaII and FeII lines.",
    "Let 𝑥 ∈ ℝ, so that 𝑓(𝑥) = 𝑎𝑥 + 𝑏 and sin\u2061(𝑥) ≤ 1, for A ∪ B.",
    "The vowel of /bɪt/ is not that of /bɑt/.",
    "The ﬁrst ofﬁce is 5\xa0km away\u200a—\u200aor so they say, at 20\u202f°C.",
    "lone \ud800 surrogate and line\u2028separator",
]


@pytest.mark.parametrize("text", CLEAN, ids=range(len(CLEAN)))
def test_clean_text_is_unchanged(text):
    result = repair(text)
    assert (result.text, result.counts, result.rounds) == (text, NOTHING, [])


@pytest.mark.parametrize(
    ("text", "repaired", "counts"),
    [
        ("the c\u200bat s\xadat\0", "the cat sat", {"invisible": 3}),
        ("the\u3164cat\u3164sat down", "the cat sat down", {"invisible": 2}),
        ("\ufeffThe cat", "The cat", {}),
        ("a \ud83d\u200b\ude00", "a 😀", {"invisible": 1}),
        ("Thе cаt", "The cat", {"homoglyph": 2}),
        ("She saw а сор there.", "She saw a cop there.", {"homoglyph": 4}),
        ("Thе TNFα level of 5μm cеlls", "The TNFα level of 5μm cells", {"homoglyph": 2}),
        ("Hе sаid «а он сор выносит» tо mе.", "He said «а он сор выносит» to me.", {"homoglyph": 4}),
        ("ӏt is aІІ about AІ", "It is all about AI", {"homoglyph": 4}),
        ("heIIo worId, lt is", "hello world, It is", {"homoglyph": 4}),
        ("The qUick brown fox", "The quick brown fox", {"case": 1}),
        ("tHE QUICK FOX", "The quick fox", {"case": 11}),
        ("ThiS iS a tEsT oF lONdon", "This is a test of London", {"case": 8}),
        ("I did not recieve teh mesage.", "I did not receive the message.", {"spelling": 3}),
        ("It is the bе\u200bautifull hOuse.", "It is the beautiful house.", dict.fromkeys(NOTHING, 1)),
        ("a 👨\u200b\u200d\u200b👩\u200d a\u200d", "a 👨\u200d👩 a", {"invisible": 4}),
    ],
)
def test_repairs_are_made_and_counted(text, repaired, counts):
    result = repair(text)
    assert (result.text, result.counts) == (repaired, NOTHING | counts)


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 1])
def test_our_attacks_are_undone_at_any_rate(rate):
    for seed in range(5):
        hidden = attack(attack(PROSE, "homoglyph", rate, seed), "zero-width", rate, seed)
        assert repair(hidden, spelling=False).text == PROSE
        assert repair(attack(hidden, "upper-lower", rate, seed), spelling=False).text.lower() == PROSE.lower()


@pytest.mark.parametrize("rate", [0.3, 0.5, 1])
def test_swapped_case_is_restored(rate):
    assert repair(attack(PROSE, "upper-lower", rate)).text == PROSE


@pytest.mark.parametrize("name", HELD_OUT)
@pytest.mark.parametrize("rate", [0.5, 1])
def test_held_out_attacks_are_undone(name, rate):
    attacked = HELD_OUT[name](PROSE, rate, Random(0))
    assert attacked != PROSE
    assert repair(attacked, spelling=False).text == PROSE


def test_offsets_lead_back_to_the_original():
    text = "\ufeffW\u200be recieve teh lеtter tomorow, at\u200b noon"
    result = repair(text)
    back = OffsetMap(*result.rounds).back
    assert result.text == "We receive the letter tomorrow, at noon"
    assert text[back(result.text.index("noon")) :] == "noon"
    assert text[back(15) : back(21)] == "lеtter"


@pytest.mark.parametrize("unit", ["a", "aB", "aI", "аbІ", "α", "x\u200d", "❤\ufe0f\ufe0f", "a\u3164", "`", "{"])
def test_a_long_text_without_spaces_finishes(unit):
    text = unit * 100_000
    assert 0 < len(repair(text).text) <= len(text)


def test_command_adds_fields_and_keeps_the_rest():
    record = {"id": "a", "body": "Thе c\u200bat is in teh house", "big": 2**70, "prediction": {"label": "ai"}}
    (out,) = bmas("normalize", "--text-key", "body", input=[record]).records
    counts = {"invisible": 1, "homoglyph": 1, "case": 0, "spelling": 1}
    assert out == {**record, "normalized_text": "The cat is in the house", "artifacts": counts}


def test_replace_moves_spans_and_drops_what_is_stale():
    spans = [{"start": 0, "end": 7, "label": "human"}, {"start": 7, "end": 15, "label": "ai"}]
    verdict = {"label": "ai", "probabilities": {}, "model": "m"}
    record = {"text": "O\u200bn\u200be, teh two.", "spans": spans, "prediction": verdict, "second": verdict, "note": 1}
    (out,) = bmas("normalize", "--replace", "--no-spelling", input=[record]).records
    assert [out["text"][span["start"] : span["end"]] for span in out["spans"]] == ["One, ", "teh two."]
    assert set(out) == {"id", "text", "spans", "note", "normalized_text", "artifacts"}


@needs_corpus
def test_published_prose_is_kept_and_misspellings_are_restored():
    records = list(islice(read_records([CORPUS / "documents" / "test.jsonl.zst"]), 600))
    altered, restored = normalizer_figures(records)
    assert altered.of > 10_000
    assert altered.value < 0.2
    assert restored.value >= 80
