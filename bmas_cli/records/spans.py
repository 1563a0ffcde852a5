"""Spans of authorship: the three ways that gold may give them, and what follows from them."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from bmas_cli.errors import BmasError
from bmas_cli.records.labels import AI, HUMAN
from bmas_cli.records.record import Record, text_of, where

Span = dict[str, Any]
GOLD_REMEDY = 'add "spans", "sentence_labels" or "boundaries", or for a word index use --input-format semeval-c'
AUTHORS = (HUMAN, AI)

_WORD = re.compile(r"\S+")


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each run of non-space starts and ends."""
    return [match.span() for match in _WORD.finditer(text)]


def tile(starts: Iterable[tuple[int, str]], length: int) -> list[Span]:
    """Spans that cover 0 to `length`, from (start, label) in order. Empty spans go, and like neighbours merge."""
    spans: list[Span] = []
    for (start, label), (end, _) in pairwise([*starts, (length, "")]):
        if end <= start:
            continue
        if spans and spans[-1]["label"] == label:
            spans[-1]["end"] = end
        else:
            spans.append({"start": start if spans else 0, "end": end, "label": label})
    return spans


def labels_at(spans: Sequence[Span], offsets: Iterable[int]) -> list[str]:
    """The label of the tiling span that holds each offset."""
    starts = [span["start"] for span in spans]
    return [spans[bisect_right(starts, offset) - 1]["label"] for offset in offsets]


def boundaries(text: str, spans: Sequence[Span]) -> list[int]:
    """The indices of the words that start a new span. A word belongs to the span of its first character."""
    labels = labels_at(spans, (start for start, _ in word_spans(text)))
    return [index for index in range(1, len(labels)) if labels[index] != labels[index - 1]]


def pattern(spans: Sequence[Span]) -> str:
    """h, m, hm, mh or mix."""
    letters = "".join("m" if span["label"] == AI else "h" for span in spans)
    return "mix" if len(letters) > 2 else letters or "h"


def has_gold_spans(record: Record) -> bool:
    """Whether the record says, in any of the three ways, who wrote which part."""
    return any(record.get(key) is not None for key in ("spans", "sentence_labels", "boundaries"))


def _author(label: Any) -> str:
    if label in (0, 1):
        return AUTHORS[int(label)]
    if label not in AUTHORS:
        raise ValueError(f"the label {label!r} is neither human (or 0) nor ai (or 1)")
    return str(label)


def _from_offsets(record: Record, text: str) -> list[tuple[int, str]]:
    done = 0
    for span in record["spans"]:
        if not (type(span["start"]) is type(span["end"]) is int and done <= span["start"] <= span["end"] <= len(text)):
            raise ValueError(f"spans must be in order, not overlap, and lie within the {len(text)} characters")
        if text[done : span["start"]].strip():
            raise ValueError(f"no span covers characters {done} to {span['start']}")
        done = span["end"]
    if text[done:].strip():
        raise ValueError(f"no span covers characters {done} to {len(text)}")
    return [(span["start"], _author(span["label"])) for span in record["spans"]]


def _from_sentences(record: Record, text: str) -> list[tuple[int, str]]:
    if len(record["sentences"]) != len(record["sentence_labels"]):
        raise ValueError('"sentences" and "sentence_labels" differ in length')
    if text.strip() and not record["sentences"]:
        raise ValueError('"sentences" is empty, though the text is not; list them')
    starts, done = [], 0
    for number, (sentence, label) in enumerate(zip(record["sentences"], record["sentence_labels"], strict=True)):
        start = text.find(sentence, done)
        if start < 0:
            raise ValueError(f"sentence {number} is not in the text, after the one before it")
        starts.append((start, _author(label)))
        done = start + len(sentence)
    return starts


def _from_words(record: Record, text: str) -> list[tuple[int, str]]:
    words, cuts = word_spans(text), record["boundaries"]
    first = record["first"] if "first" in record else {"h": 0, "hm": 0, "m": 1, "mh": 1}.get(record.get("pattern", ""))
    if first is None:
        raise ValueError('"boundaries" needs "pattern" (h, m, hm or mh) or "first" (human or ai) to say who starts')
    if cuts != sorted(cuts) or not all(0 <= cut <= len(words) for cut in cuts):
        raise ValueError(f"boundaries must be in order and lie within the {len(words)} words")
    starts = [0, *(words[cut][0] if cut < len(words) else len(text) for cut in cuts)]
    return [(start, AUTHORS[(AUTHORS.index(_author(first)) + turn) % 2]) for turn, start in enumerate(starts)]


def gold_spans(record: Record, text_key: str = "text") -> list[Span]:
    """Spans that tile the text, from `spans`, from `sentences` and `sentence_labels`, or from `boundaries`."""
    text = text_of(record, text_key)
    for key, read in (("spans", _from_offsets), ("sentence_labels", _from_sentences), ("boundaries", _from_words)):
        if record.get(key) is not None:
            try:
                return tile(read(record, text), len(text))
            except ValueError as error:
                raise BmasError(f"{where(record)}: {error}") from None
            except KeyError as error:
                raise BmasError(f'{where(record)}: "{key}" needs the field {error}; add it') from None
            except TypeError:
                raise BmasError(f'{where(record)}: "{key}" has the wrong shape; see `man bmas-segment`') from None
    raise BmasError(f"{where(record)}: no gold spans; {GOLD_REMEDY}")
