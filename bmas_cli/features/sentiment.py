"""VADER's scores in linear time. Its own loop reads the whole text again for each word that has a sentiment."""

import string
from functools import cache
from itertools import compress
from types import SimpleNamespace
from typing import Any

from vaderSentiment.vaderSentiment import BOOSTER_DICT, NEGATE, SPECIAL_CASES, SentimentIntensityAnalyzer

# VADER's rules look this many words back and ahead.
_BEFORE, _AFTER = 3, 2
# Its rule for "but" is quadratic too, so it reaches across only this many words.
_BLOCK = 2000
# Unless one of these or an "n't" is near, or a word is in capitals, no rule applies. A phrase gives its longest word.
_TRIGGERS = {max(phrase.split(), key=len) for phrase in (*BOOSTER_DICT, *NEGATE, *SPECIAL_CASES)}
_TRIGGERS |= {"but", "least", "no", "so", "this"}


@cache
def _vader() -> tuple[Any, frozenset[str], dict[str, str]]:
    analyzer = SentimentIntensityAnalyzer()
    emoji = {char: f" {meaning}" for char, meaning in analyzer.emojis.items() if len(char) == 1}
    return analyzer, frozenset(analyzer.lexicon.keys() - BOOSTER_DICT.keys()) | {"but"}, emoji


def _valences(words: list[str], shouting_stands_out: bool) -> list[float]:
    """Those of the words that have any."""
    analyzer, laden, _ = _vader()
    lowered = [*map(str.lower, words)]
    kept: list[str] = []
    valences: list[float] = []
    for at in compress(range(len(words)), map(laden.__contains__, lowered)):
        near = slice(max(at - _BEFORE, 0), at + _AFTER + 1)
        if _TRIGGERS.isdisjoint(lowered[near]) and "n't" not in " ".join(lowered[near]) and not words[at].isupper():
            valences.append(analyzer.lexicon[lowered[at]])
        elif lowered[at : at + 2] == ["kind", "of"]:
            continue
        else:
            context = SimpleNamespace(words_and_emoticons=words[near], is_cap_diff=shouting_stands_out)
            analyzer.sentiment_valence(0, context, words[at], at - near.start, valences)
        kept.append(words[at])
    return analyzer._but_check(kept, valences)


def vader_scores(text: str) -> list[float]:
    """The negative, neutral and positive shares."""
    analyzer, _, emoji = _vader()
    if not text.isascii() and not emoji.keys().isdisjoint(text):
        text = "".join(map(emoji.get, text, text))
    words = [bare if len(bare := word.strip(string.punctuation)) > 2 else word for word in text.split()]
    stands_out = 0 < sum(map(str.isupper, words)) < len(words)
    valences = [
        value for at in range(0, len(words), _BLOCK) for value in _valences(words[at : at + _BLOCK], stands_out)
    ]
    scores = analyzer.score_valence(valences + [0] * (len(words) - len(valences)), text)
    return [scores["neg"], scores["neu"], scores["pos"]]
