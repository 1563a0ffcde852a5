"""Features, checked against the libraries that define them. All the texts here are machine text."""

import math
import random
import re
import subprocess
import sys
from collections import Counter

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from sacrebleu import sentence_bleu
from sklearn.feature_extraction.text import TfidfVectorizer
from vaderSentiment.vaderSentiment import BOOSTER_DICT, NEGATE, SPECIAL_CASES, SentimentIntensityAnalyzer

import tiny
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.features import nela_words, vocabulary
from bmas_cli.features.borrowed import literals, lone_module
from bmas_cli.features.featurize import featurize
from bmas_cli.features.featurizer import fit_featurizer
from bmas_cli.features.implicit import implicit_features
from bmas_cli.features.names import FIT_SETTINGS, IMPLICIT, KINDS, NELA
from bmas_cli.features.nela import nela_features
from bmas_cli.features.sentiment import vader_scores
from bmas_cli.features.tokens import LONGEST, TOKEN_PATTERN
from bmas_cli.text.attack_names import PAPER
from bmas_cli.text.attacks import attack
from bmas_cli.text.repair import repair
from helpers import bmas

RECORDS = tiny.documents(30)
PROSE = (
    "The committee met in London on 3 March 2021, and its members didn't agree about the important question.\n"
    'One of them said, "This is a terrible plan!" Perhaps it was, but the people of New York were very happy.'
)
PIECES = [
    "a",
    "B",
    "the",
    "é",
    "É",
    "İ",
    "日本",
    "—",
    "_",
    ".",
    "'",
    " ",
    "  ",
    "\n",
    "\xa0",
    "\u2028",
    "\0",
    "\x1c",
    "🙂",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "12345678", "internationalise"]), max_size=14).map("".join)


def tfidf(texts, **settings):
    return fit_featurizer("tfidf", "raw", texts, FIT_SETTINGS | settings, 0)


def terms_of(featurizer):
    return featurizer.terms.decode().split("\n")[:-1]


@given(st.lists(TEXTS, max_size=6), st.lists(TEXTS, min_size=1, max_size=4), st.integers(1, 4))
def test_tfidf_is_that_of_scikit_learn(known, new, ngrams):
    known = [*known, "the a"]
    ours = tfidf(known, ngrams=ngrams)
    options = {"token_pattern": TOKEN_PATTERN, "ngram_range": (1, ngrams), "sublinear_tf": True}
    every = TfidfVectorizer(**options).fit(known).vocabulary_
    assert set(terms_of(ours)) == {t for t in every if max(len(word.encode()) for word in t.split(" ")) <= LONGEST}
    theirs = TfidfVectorizer(vocabulary=terms_of(ours), **options).fit(known).transform(known + new)
    assert np.allclose(ours(known + new).dense(ours.width), theirs.toarray(), atol=1e-6)


def test_the_vocabulary_keeps_the_widespread_terms_when_memory_is_short(monkeypatch):
    rng = random.Random(0)
    texts = [" ".join(f"w{int(rng.paretovariate(0.4))}" for _ in range(60)) for _ in range(200)]
    spread = Counter(word for text in texts for word in set(text.split()))
    batches = vocabulary.batches
    monkeypatch.setattr(vocabulary, "_CANDIDATES", 100)
    monkeypatch.setattr(vocabulary, "batches", lambda texts, size=0: batches(texts, 5000))
    assert terms_of(tfidf(texts, ngrams=1, terms=10)) == sorted(spread, key=lambda word: (-spread[word], word))[:10]


def test_a_word_of_one_text_alone_is_not_saved():
    assert "secret" not in terms_of(tfidf([record["text"] for record in RECORDS] + ["secret " * 99]))


def test_word2vec_is_seeded_and_averages_its_words():
    texts = [record["text"] for record in RECORDS]
    first, again, other = (fit_featurizer("word2vec", "raw", texts, FIT_SETTINGS, seed) for seed in (1, 1, 2))
    assert first.fit == again.fit != other.fit
    river, delve = (first.table[terms_of(first).index(word)] for word in ("river", "delve"))
    assert np.allclose(first(["River river unknown delve", ""]), [(2 * river + delve) / 3, 0 * river], atol=1e-6)


def test_nela_has_its_87_names_and_counts_what_they_say():
    assert len(set(NELA)) == 87
    values = dict(zip(NELA, nela_features(PROSE), strict=True))
    words, tokens, sentences = 40, 48, 3
    assert values["word_count"] == words
    for name, count in {"num_locations": 2, "num_dates": 1, "hedges": 2, "negative_opinion_words": 1}.items():
        assert values[name] * words == pytest.approx(count), name
    for name, count in {"quotes": 2, "``": 1, "''": 1, "exclaim": 1, ",": 3, ".": 3, "CD": 3, "allpunc": 8}.items():
        assert values[name] * tokens == pytest.approx(count), name
    assert values["lix"] == pytest.approx(words / sentences + 100 * 6 / words)
    simple = dict(zip(NELA, nela_features("The cat sat on the mat. In my view the war is unfair."), strict=True))
    assert simple["flesch_kincaid_grade_level"] == pytest.approx(0.39 * 13 / 2 + 11.8 * 14 / 13 - 15.59)
    assert [simple[name] for name in ("hedges", "HarmVice", "FairnessVice")] == [1 / 13] * 3


VADER = SentimentIntensityAnalyzer()
LADEN = "good BAD no not never so very least at but kind of the bomb bad ass kiss death without doubt or :) 🙂 ! ?? cat"


@given(st.lists(st.sampled_from(LADEN.split()), max_size=25).map(" ".join))
def test_sentiment_is_that_of_vader(text):
    scores = VADER.polarity_scores(text)
    assert vader_scores(text) == [scores["neg"], scores["neu"], scores["pos"]]


def test_every_rule_of_vader_applies_at_every_distance():
    for phrase in [*BOOSTER_DICT, *NEGATE, *SPECIAL_CASES, "no", "least", "this", "mayn't", "GOOD"]:
        for gap in range(4):
            text = f"a b c good {'x ' * gap}{phrase} {'x ' * gap}bad"
            scores = VADER.polarity_scores(text)
            assert vader_scores(text) == [scores["neg"], scores["neu"], scores["pos"]], text


def test_nela_starts_without_the_big_libraries():
    script = "import sys, bmas_cli.features.nela as n; n.nela_features('Cats zorbing.'); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"nltk", "scipy", "sklearn", "textblob"} & set(imported.split())


def test_borrowed_parts_are_those_of_the_libraries():
    from nela_features.nela_features import ACL13_DICT
    from nltk.stem import PorterStemmer
    from textblob.en import parser

    words = [*PROSE.split(), "dying", "skies", "Zorbing", "zorbing", "12:30", "un-zorbed"]
    assert literals("nela_features.nela_features", "ACL13_DICT") == [ACL13_DICT]
    assert lone_module("textblob.en").parser.find_tags(words) == parser.find_tags(words)
    assert [*map(lone_module("nltk.stem.porter").PorterStemmer().stem, words)] == [*map(PorterStemmer().stem, words)]


def test_no_word_with_a_moral_stem_goes_unstemmed():
    from nela_features.nela_features import MORAL_FOUNDATION_DICT
    from nltk.stem import PorterStemmer

    entries, stem = set().union(*MORAL_FOUNDATION_DICT.values()), PorterStemmer().stem
    endings = ["s", "ies", "ying", "ing", "ed", "y", "ility", "ity", "ational", "ation", "ness"]
    for word in {entry[: len(entry) - cut] + ending for entry in entries for cut in range(3) for ending in endings}:
        assert stem(word) not in entries or word.startswith(nela_words._MORAL_STARTS), word


def test_a_module_that_needs_its_package_is_imported_as_usual(tmp_path, monkeypatch):
    (tmp_path / "needy").mkdir()
    (tmp_path / "needy" / "__init__.py").write_text("SHARED = 7")
    (tmp_path / "needy" / "part.py").write_text("from needy import SHARED")
    monkeypatch.syspath_prepend(tmp_path)
    assert lone_module("needy.part").SHARED == 7


def plainly(text):
    clean = repair(text)
    old, new = Counter(text.split()), Counter(clean.text.split())
    spaced = " ".join(text.split()), " ".join(clean.text.split())
    return [
        sum(old[word] * new[word] for word in old) / math.hypot(*old.values()) / math.hypot(*new.values()),
        Levenshtein.distance(text, clean.text),
        len(old.keys() & new.keys()) / len(old.keys() | new.keys()),
        clean.counts["homoglyph"],
        sentence_bleu(spaced[0], [spaced[1]], tokenize="none").score / 100,
        jiwer.wer(spaced[1], spaced[0]),
    ]


@pytest.mark.parametrize("name", PAPER)
def test_implicit_features_are_those_of_the_libraries(name):
    for text in [PROSE, PROSE * 120, f"\u200b {PROSE}", *(attack(PROSE, name, seed=seed) for seed in range(8))]:
        assert implicit_features(text) == pytest.approx(plainly(text))
    long = attack(PROSE * 120, name)
    assert implicit_features(long) == pytest.approx(plainly(long), rel=0.01)


def test_fit_saves_and_using_reuses(tmp_path):
    fitted = bmas("featurize", "--features", "tfidf,implicit", "--fit", tmp_path / "v", "--terms", 40, input=RECORDS)
    before = {path: path.read_bytes() for path in (tmp_path / "v").iterdir()}
    new = {"text": "Wоrds thе fit never saw, by thе river", "own": [1], "features": {"mine": 2}}
    reused = bmas("featurize", "--using", tmp_path / "v", input=[*RECORDS[:2], new]).records
    assert [record["features"]["tfidf"] for record in reused[:2]] == [
        r["features"]["tfidf"] for r in fitted.records[:2]
    ]
    assert before == {path: path.read_bytes() for path in (tmp_path / "v").iterdir()}
    assert fitted.records[0]["features"]["implicit"] == dict(zip(IMPLICIT, [1, 0, 1, 0, 1, 0], strict=True))
    assert (reused[2]["own"], reused[2]["features"]["mine"]) == ([1], 2)
    terms = (tmp_path / "v" / "tfidf.terms").read_text().splitlines()
    assert len(terms) == 40
    assert {"the", "river"} <= {terms[index] for index in reused[2]["features"]["tfidf"]["indices"]}
    assert "exists already" in bmas("featurize", "--fit", tmp_path / "v", input=RECORDS, code=2).err


def test_awkward_texts_get_finite_features_whatever_their_neighbours(tmp_path):
    texts = ["", " ", "\ud800 \0 \u2028", "\u200b", "...", "x" * 300_000, "a\u200b" * 50_000, "A." * 20_000, PROSE]
    records = [{"text": text} for text in texts]
    list(featurize(RECORDS, ["tfidf", "word2vec"], fit=tmp_path / "v"))
    together = list(featurize(records, KINDS, using=tmp_path / "v", jobs=1))
    assert not re.search(r"\b(nan|inf)\b", str([record["features"] for record in together]))
    for at in (0, 2, -1):
        assert list(featurize([records[at]], KINDS, using=tmp_path / "v")) == [together[at]]
    assert records == [{"text": text} for text in texts]


def test_mistakes_are_named(tmp_path):
    list(featurize(RECORDS, "tfidf", fit=tmp_path / "v"))
    for arguments, message in [
        ({"features": "tfidf"}, "must be fitted"),
        ({"features": "bert"}, "choose from"),
        ({}, "name the features"),
        ({"features": "nela", "fit": tmp_path / "n"}, "needs no fitting"),
        ({"features": "word2vec", "using": tmp_path / "v"}, "holds tfidf"),
        ({"using": tmp_path / "v", "view": "raw"}, "fitted to folded"),
        ({"using": tmp_path / "v", "settings": {"terms": 3}}, "only with --fit"),
        ({"using": tmp_path}, "no fitted featurizer"),
    ]:
        with pytest.raises(UsageError, match=message):
            list(featurize(RECORDS, **arguments))
    for records, message in [
        ([], "no records"),
        ([{"text": ""}], "no words"),
        ([{"text": "a", "features": [1]}], "own"),
    ]:
        with pytest.raises(BmasError, match=message):
            list(featurize(records, fit=tmp_path / "n"))
    assert not (tmp_path / "n").exists()
    (tmp_path / "v" / "tfidf.terms").write_text("other\n")
    with pytest.raises(BmasError, match="damaged"):
        list(featurize(RECORDS, using=tmp_path / "v"))
