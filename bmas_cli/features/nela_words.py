"""What each token adds to the NELA counts. The tagger and the lexicons ignore context, so a token is looked up once."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from bmas_cli.features.borrowed import literals, lone_module
from bmas_cli.features.names import AFFECT_LEXICONS, BIAS_LEXICONS, MORAL

PLACES = Path(__file__).with_name("data") / "places.txt"
# As in the Penn Treebank: don't is do and n't, and U.S., 3.14 and well-known are whole.
TOKEN = re.compile(
    r"[A-Za-z]++(?![\w'.-])|(?:[A-Za-z]\.){2,8}|\d++(?:[.,:]\d++)++|\w+(?=n't\b)|n't\b|\w++(?:-\w++)*+"
    r"|(?<=\w)'(?i:s|m|d|re|ve|ll)\b|``|''|--|\.\.\.|\S"
)

_MARK_TAGS = {"``": "``", "''": "''", "--": "--", "—": "--", "...": ":", ",": ",", "$": "$"}
_MARK_TAGS |= {mark: marks[0] for marks in (".!?", ":;-", "([{", ")]}") for mark in marks}
_VOWELS = re.compile("[aeiouy]+")
_SILENT_ENDING = re.compile("(?:[^aeiouy](?<![^aeiouy]l)e|[^aeiouycghlsxz]es|[^aeiouydlt]ed|[aeiouyl]le[ds])$")
_LONG_WORD = 7
# Anything longer is no word, and is neither tagged nor stemmed whole.
_LONGEST = 60

_TAGGER = lone_module("textblob.en").parser
_STEMMER = lone_module("nltk.stem.porter").PorterStemmer()
_STOP_WORDS = lone_module("sklearn.feature_extraction._stop_words").ENGLISH_STOP_WORDS
_OPINIONS, _MORALS = literals("nela_features.nela_features", "ACL13_DICT", "MORAL_FOUNDATION_DICT")


def _by_entry(lists: dict[str, Iterable[str]]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, entries in lists.items():
        for entry in set(entries):
            if entry[:1].isalnum():
                names[entry].append(name)
    return dict(names)


# For each word or phrase, the bias and affect features that count it.
LEXICON = _by_entry({name: _OPINIONS[lexicon] for name, lexicon in (BIAS_LEXICONS | AFFECT_LEXICONS).items()})
# For each word or stem, the moral ones.
_MORAL_LEXICON = _by_entry({name: _MORALS[name] for name in MORAL})
# Stemming is slow, and few words need it: a stem is the start of its word, but for an ending such as that of "able".
_MORAL_STARTS = tuple({entry[:-2] if entry[-1] in "eiy" else entry for entry in _MORAL_LEXICON})


@cache
def places() -> frozenset[str]:
    """The gazetteer, which recipes/places.py builds."""
    return frozenset(PLACES.read_text("utf-8").splitlines())


def syllables(word: str) -> int:
    """An estimate from the groups of vowels."""
    return max(1, len(_VOWELS.findall(word)) - bool(_SILENT_ENDING.search(word)))


def _word_counts(word: str) -> list[str]:
    lower = word.lower()
    forms = (lower, _STEMMER.stem(lower)) if lower.startswith(_MORAL_STARTS) else ()
    beats = syllables(lower)
    return [
        "words",
        _TAGGER.find_tags([word])[0][1].partition("|")[0],
        *["allcaps"] * word.isupper(),
        *["stops"] * (lower in _STOP_WORDS),
        *["long_words"] * (len(word) >= _LONG_WORD),
        *["polysyllables"] * (beats >= 3),
        *["extra_syllables"] * (beats - 1),
        *LEXICON.get(lower, ()),
        *{name for form in forms for name in _MORAL_LEXICON.get(form, ())},
    ]


@lru_cache(1 << 17)
def _counts(token: str) -> tuple[str, ...]:
    if token[-1].isalnum() or token[0].isalnum():
        return tuple(_word_counts(token))
    return (
        _MARK_TAGS.get(token, "''" if token == "'" else "SYM"),
        *["mark_length"] * len(token),
        *["quotes"] * (token in ("``", "''")),
        *["exclaim"] * (token == "!"),
        *["allpunc"] * (token[0] in string.punctuation or token == "—"),
    )


def token_counts(tokens: list[str]) -> Iterator[tuple[str, ...]]:
    """For each token, the names of the counts that it raises by one."""
    if max(map(len, tokens), default=0) > _LONGEST:
        tokens = [token[:_LONGEST] for token in tokens]
    return map(_counts, tokens)
