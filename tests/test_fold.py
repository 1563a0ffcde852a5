"""Folding, screening, sentences, windows and offset maps. The sample texts are machine text."""

import textwrap
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmas_cli.text.fold import read_as
from bmas_cli.text.offsets import OffsetMap, apply_edits
from bmas_cli.text.screen import screen
from bmas_cli.text.sentences import sentence_spans
from bmas_cli.text.windows import even_windows, overlapping_windows

PROSE = (
    "The town's well-known library isn't large, but its \"reading room\" has an extraordinary collection of maps. "
    "Visitors who find the office on the first floor often stay until it closes, and many of them come back."
)


@pytest.mark.parametrize(
    "variant",
    [
        textwrap.fill(PROSE, 17).replace("\n", "\r\n"),
        PROSE.replace("extraordinary", "extra-\nordinary").replace("well-known", "well-\nknown"),
        PROSE.replace("'", "’").replace('"reading room"', "“reading room”").replace("fi", "ﬁ"),
        "# "
        + PROSE.replace("large", "**large**")
        .replace("maps", "[maps](https://example.org)")
        .replace("often", "_often_"),
        "- " + PROSE.replace(". ", ".\n\n2. "),
        "\ufeff" + PROSE.replace(". ", ".\\n").replace(", but", " ,\xa0 but") + "\n\n---\n",
        f"\x1b[1;31m{PROSE}\x1b[0m",
        "Sure! Here is a short paragraph about a library:\n\n" + PROSE,
    ],
)
def test_layout_does_not_reach_a_model(variant):
    assert read_as(variant, "folded") == PROSE


def test_only_the_normalised_view_corrects_spelling():
    text = PROSE.replace("collection", "colection")
    assert (read_as(text, "raw"), read_as(text, "folded"), read_as(text, "normalized")) == (text, text, PROSE)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.text("xy", max_size=3))))
def test_untouched_characters_map_both_ways(steps):
    edits, at, kept = [], 0, []
    for gap, length, replacement in steps:
        kept += range(at, at + gap + 1)
        edits.append((at + gap + 1, at + gap + 1 + length, replacement))
        at += gap + 1 + length
    text = "".join(chr(0x4E00 + index) for index in range(at))
    edited, offsets = apply_edits(text, edits), OffsetMap(edits)
    for index in kept:
        assert edited[offsets.forward(index)] == text[index]
        assert offsets.back(offsets.forward(index)) == index


def test_a_wrapped_line_does_not_end_a_sentence():
    assert len(sentence_spans(textwrap.fill(PROSE, 20))) == 2


@given(st.integers(0, 3000), st.integers(6, 510))
def test_windows_cover_everything_and_fit(length, size):
    for windows, shared in (even_windows(length, size), 0), (overlapping_windows(length, size), size // 4):
        assert (windows[0][0], windows[-1][1]) == (0, length)
        assert all(end - start <= size for start, end in windows)
        assert all(before[1] - after[0] == shared for before, after in pairwise(windows))


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        (PROSE, None),
        (PROSE.upper(), None),
        (" \n", "empty"),
        ("A few words are not enough.", "short"),
        (
            "for i in range(len(items)):\n    if items[i] is not None and i in seen:\n        total = total + cost(i)\n"
            * 3,
            "prose",
        ),
        ("| year | town | people |\n| 1990 | Leeds | 700,000 |\n" * 5, "prose"),
        ("12.5 13.1 99 1024 7 0.33 " * 8, "prose"),
        (
            "Die Bibliothek der Stadt ist nicht groß, aber sie hat eine Sammlung von Karten, die in Europa selten ist. "
            * 2,
            "english",
        ),
        (
            "La biblioteca del pueblo no es grande, pero tiene una colección de mapas que a muchos les encanta ver. "
            * 2,
            "english",
        ),
        (
            "De bibliotheek is niet groot, maar we vinden er een verzameling kaarten of boeken die je had gezien. " * 2,
            "english",
        ),
        (
            "Kaupungin kirjasto on pieni, mutta siellä säilytetään harvinaista karttakokoelmaa, jota monet ihailevat. "
            * 3,
            "english",
        ),
        ("Городская библиотека невелика, но в ней хранится редкая коллекция карт. " * 4, "english"),
        ("镇上的图书馆不大，但是收藏了很多珍贵的地图。" * 10, "english"),
    ],
)
def test_only_english_prose_is_judged(text, failed):
    assert screen(read_as(text, "folded"))[1] == failed
