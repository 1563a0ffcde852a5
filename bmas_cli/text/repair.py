"""Undoing the tricks that hide a text from a detector."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import ne

from bmas_cli.text.casing import restore_case
from bmas_cli.text.homoglyphs import restore_letters
from bmas_cli.text.invisible import remove_invisible, restore_spaces
from bmas_cli.text.lookalikes import restore_strokes
from bmas_cli.text.offsets import Edit, apply_edits

KINDS = ("invisible", "homoglyph", "case", "spelling")
_STEPS = (
    ("invisible", remove_invisible),
    ("invisible", restore_spaces),
    ("homoglyph", restore_letters),
    ("homoglyph", restore_strokes),
    ("case", restore_case),
)
_MOST_PASSES = 12
# A tool that counts in UTF-16 puts its invisible characters inside an emoji too. Without them, the halves meet again.
_HALVES = re.compile("[\ud800-\udbff][\udc00-\udfff]")


def _deletions(before: str, after: str) -> list[Edit]:
    edits: list[Edit] = []
    kept = 0
    for index, char in enumerate(before):
        if after[kept : kept + 1] == char:
            kept += 1
        else:
            edits.append((index, index + 1, ""))
    return edits


def _substitutions(before: str, after: str) -> list[Edit]:
    return [(index, index + 1, new) for index, (old, new) in enumerate(zip(before, after, strict=True)) if old != new]


@dataclass
class Repaired:
    """A repaired text, with the repairs of each kind: characters, but words for spelling."""

    text: str
    counts: dict[str, int]
    _steps: list[Callable[[], list[Edit]]] = field(repr=False, compare=False)

    @cached_property
    def rounds(self) -> list[list[Edit]]:
        """The edits that lead from the original to `text`, for `OffsetMap(*rounds)`. Few callers need them."""
        return [step() for step in self._steps]


def _edit(result: Repaired, edits: list[Edit]) -> None:
    if edits:
        result.text = apply_edits(result.text, edits)
        result._steps.append(edits.copy)


def _joined(halves: re.Match[str]) -> Edit:
    return *halves.span(), halves[0].encode("utf-16", "surrogatepass").decode("utf-16")


def _tidy(result: Repaired) -> None:
    """Apply each repair of characters once."""
    for kind, step in _STEPS:
        old, new = result.text, step(result.text)
        if new != old:
            result.text = new
            result.counts[kind] += len(old) - len(new) or sum(map(ne, old, new))
            result._steps.append(partial(_substitutions if len(old) == len(new) else _deletions, old, new))


def repair(text: str, *, spelling: bool = True) -> Repaired:
    """Undo invisible characters, look-alike letters, swapped case and, with `spelling`, misspellings."""
    result = Repaired(text, dict.fromkeys(KINDS, 0), [])
    if text.startswith("\ufeff"):  # a byte order mark is no sign of tampering
        _edit(result, [(0, 1, "")])
    for _ in range(_MOST_PASSES):  # one repair can uncover another
        before = result.text
        _tidy(result)
        if len(result.text) < len(before):
            _edit(result, [*map(_joined, _HALVES.finditer(result.text))])
        if spelling and result.text == before:
            from bmas_cli.text.spelling import spelling_edits

            _edit(result, edits := spelling_edits(before))
            result.counts["spelling"] += len(edits)
        if result.text == before:
            break
    return result
