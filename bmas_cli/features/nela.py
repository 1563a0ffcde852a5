"""The 87 NELA features of Horne, Nørregaard and Adali (2019), computed offline."""

import math
import re
from collections import Counter
from functools import cache
from itertools import chain, compress

from bmas_cli.features.names import COMPLEXITY, NELA, STYLE, VADER
from bmas_cli.features.nela_words import LEXICON, TOKEN, places, token_counts
from bmas_cli.features.sentiment import vader_scores
from bmas_cli.text.sentences import sentence_spans

_OPENING_QUOTE = re.compile(r'"(?<![^\s(\[{—]")(?=\S)|“')
_NAME = re.compile(r"[A-Z](?<!\w.)[\w.]*+(?: (?:of )?[A-Z][\w.]*+){0,4}")
_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"(?=[\dADFJMNOSTW])\b(?:(?:{_DAY} (?:of )?(?:{_MONTH})|(?:{_MONTH}) {_DAY}|(?!May [a-zI])(?:{_MONTH}))"
    r"(?:,? \d{4})?"
    r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}"
    r"|\d\d?:\d\d(?: ?[ap]\.?m)?|\d\d? ?[ap]\.?m|(?:1[0-9]|20)\d\ds?)\b"
)


def tokenize(text: str) -> list[str]:
    """Words and marks, with opening and closing quotes as the Penn Treebank writes them."""
    text = _OPENING_QUOTE.sub(" `` ", text).replace('"', " '' ").replace("”", " '' ").replace("’", "'")
    return TOKEN.findall(text)


def count_places(text: str) -> int:
    """The runs of capitalised words that hold the name of a place."""
    known, count = places(), 0
    for name in _NAME.findall(text):
        words = name.split()
        parts = (" ".join(words[start:end]) for end in range(1, len(words) + 1) for start in range(end))
        count += any(part in known or part.rstrip(".") in known for part in parts)
    return count


def complexity(counts: Counter[str], types: int, letters: int, sentences: int) -> list[float]:
    """The values of `names.COMPLEXITY`."""
    words = counts["words"]
    return [
        types / words,
        letters / words,
        words,
        0.39 * words / sentences + 11.8 * (1 + counts["extra_syllables"] / words) - 15.59,
        3 + math.sqrt(30 * counts["polysyllables"] / sentences),
        5.88 * letters / words - 29.6 * sentences / words - 15.8,
        words / sentences + 100 * counts["long_words"] / words,
    ]


@cache
def _phrase_lengths() -> dict[str, set[int]]:
    """By first word, the lengths of the lexicons' phrases."""
    lengths: dict[str, set[int]] = {}
    for first, *rest in map(str.split, LEXICON):
        if rest:
            lengths.setdefault(first, set()).add(1 + len(rest))
    return lengths


def nela_features(text: str) -> list[float]:
    """The values of `names.NELA`. Style counts are shares of the tokens, and the others shares of the words."""
    tokens = tokenize(text)
    counts = Counter(chain.from_iterable(token_counts(tokens)))
    if not counts["words"]:
        return [0.0] * len(NELA)
    lowered, lengths = [*map(str.lower, tokens)], _phrase_lengths()
    for at in compress(range(len(tokens)), map(lengths.__contains__, lowered)):
        for length in lengths[lowered[at]]:
            if at + length <= len(tokens) and (names := LEXICON.get(" ".join(lowered[at : at + length]))):
                counts.update(names)
    counts.update(num_locations=count_places(text), num_dates=len(DATE.findall(text)))
    types = sum(word[-1].isalnum() or word[0].isalnum() for word in set(lowered))
    letters = sum(map(len, tokens)) - counts["mark_length"]
    values = {name: counts.get(name, 0) / len(tokens) for name in STYLE}
    values.update(zip(COMPLEXITY, complexity(counts, types, letters, len(sentence_spans(text))), strict=True))
    values.update(zip(VADER, vader_scores(text), strict=True))
    return [values[name] if name in values else counts.get(name, 0) / counts["words"] for name in NELA]
