"""What a report knows about each record, whichever form it is written in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from bmas_cli.console import printable
from bmas_cli.errors import BmasError
from bmas_cli.evaluation.story import Finding, Marked, Story, error_rates, sentence, tell
from bmas_cli.records.labels import AI, UNCERTAIN
from bmas_cli.records.record import Record, text_of, where
from bmas_cli.records.results import Passage, Prediction, is_fraction, passages_of, prediction_of
from bmas_cli.text.repair import repair

# Misspellings are left out: they are what people make.
_TAMPERING = {
    "invisible": "invisible character{}",
    "homoglyph": "look-alike letter{} from another alphabet",
    "case": "letter{} in the wrong case",
}
# Typing, pasting and PDF export leave a few odd characters. Tampering leaves this many, in all and for each word.
_FEWEST_ODD, _ODD_PER_WORD = 5, 0.02
# Where a page's layout broke a word, a PDF has a soft hyphen.
_TYPESET_HYPHEN = re.compile(r"\xad ?[\r\n]")
_NAME_FIELDS = ("name", "student", "author", "title")


@dataclass(frozen=True)
class Essay:
    """One record, ready to show. `marked` is None if passages were not judged."""

    id: str
    name: str
    text: str
    words: int
    story: Story
    prediction: Prediction | None
    passages: list[Passage]
    marked: Marked | None
    passage_fpr: float | None
    odd: dict[str, int]
    warning: str | None
    models: frozenset[str]

    @property
    def title(self) -> str:
        return printable(f"{self.name} ({self.id})" if self.name else self.id)

    @property
    def score(self) -> float | None:
        return self.prediction.score if self.prediction and self.prediction.label != UNCERTAIN else None

    @property
    def tampered(self) -> bool:
        return sum(self.odd.values()) >= max(_FEWEST_ODD, _ODD_PER_WORD * self.words)

    @property
    def remarks(self) -> list[str]:
        """What to know beside the story."""
        remarks = [sentence(f"Not all of the file was read: {self.warning}")] if self.warning else []
        if self.tampered:
            found = ", ".join(f"{n:,} {_TAMPERING[kind].format('s' * (n > 1))}" for kind, n in self.odd.items() if n)
            remarks.append(
                f"Signs of tampering: {found}. Tools that hide machine text do this, but a file's conversion can too."
            )
        return remarks

    def pieces(self) -> Iterator[tuple[str, Passage | None]]:
        """The text in a form that is safe to show, cut at its machine passages."""
        done = 0
        for passage in self.passages:
            yield _visible(self.text[done : passage.start]), None
            yield _visible(self.text[passage.start : passage.end]), passage
            done = passage.end
        yield _visible(self.text[done:]), None


def _visible(text: str) -> str:
    return "\n".join(map(printable, re.split(r"\r\n|[\r\n\f\v\x85\u2028\u2029]", text.replace("\t", "    "))))


def _odd_characters(record: Record, text: str) -> dict[str, int]:
    counts = record.get("artifacts")
    if not isinstance(counts, dict) or not all(isinstance(counts.get(kind), int) for kind in _TAMPERING):
        counts = repair(text, spelling=False).counts
    odd = {kind: counts[kind] for kind in _TAMPERING}
    return odd | {"invisible": max(odd["invisible"] - len(_TYPESET_HYPHEN.findall(text)), 0)}


def _marked(text: str, passages: list[Passage], words: int) -> Marked | None:
    if all(passage.label == UNCERTAIN for passage in passages):
        return None
    runs = [list(run) for label, run in groupby(passages, lambda passage: passage.label) if label == AI]
    counts = [count for run in runs if (count := len(text[run[0].start : run[-1].end].split()))]
    return Marked(len(counts), min(sum(counts), words), words)


def _essay(record: Record, key: str, text_key: str) -> Essay:
    text = text_of(record, text_key)
    # A mistyped key must not pass for a verdict that was never asked for.
    if not {key, "unreadable", "segmentation" if key == "prediction" else key} & record.keys():
        raise BmasError(f'{where(record)}: no "{key}" to report; run bmas predict first, and pipe it into bmas report')
    prediction = prediction_of(record, key) if key in record else None
    passages = passages_of(record, text) if "segmentation" in record else []
    segmentation = record.get("segmentation", {})
    if not prediction and segmentation.get("reason"):
        prediction = Prediction(UNCERTAIN, reason=str(segmentation["reason"]))
    words = len(text.split())
    marked = _marked(text, passages, words)
    story = tell(prediction, marked)
    if record.get("unreadable"):
        story = Story(
            Finding.UNREAD, "This file could not be read, so it was not checked.", sentence(str(record["unreadable"]))
        )
        prediction = None
    if story.finding in (Finding.UNREAD, Finding.WITHHELD):
        marked = None
    names = (value for field, value in record.items() if field.casefold() in _NAME_FIELDS and isinstance(value, str))
    models = prediction and prediction.model, segmentation.get("model")
    return Essay(
        id=str(record.get("id", "")),
        name=next(names, "")[:100],
        text=text,
        words=words,
        story=story,
        prediction=prediction,
        passages=[passage for passage in passages if marked and passage.label == AI],
        marked=marked,
        passage_fpr=segmentation["fpr"] if is_fraction(segmentation.get("fpr")) else None,
        odd=_odd_characters(record, text),
        warning=str(record["read_warning"]) if record.get("read_warning") else None,
        models=frozenset(str(model) for model in models if model),
    )


def essays_of(records: Iterable[Record], *, key: str = "prediction", text_key: str = "text") -> Iterator[Essay]:
    """An essay for each record that `predict`, `segment` or both have seen."""
    return (_essay(record, key, text_key) for record in records)


def by_urgency(essays: Iterable[Essay]) -> list[Essay]:
    """What needs a look comes first. Otherwise the order is kept."""
    rank = {finding: place for place, finding in enumerate(Finding)}
    if not (ordered := sorted(essays, key=lambda essay: rank[essay.story.finding])):
        raise BmasError("the input has no records; pipe in the output of bmas predict or bmas segment")
    return ordered


def stated_rates(essays: list[Essay]) -> str:
    """What the error rates of the models mean for these essays."""
    verdicts = (essay.prediction for essay in essays)
    return error_rates(
        [verdict.fpr for verdict in verdicts if verdict and verdict.label != UNCERTAIN],
        [essay.passage_fpr for essay in essays if essay.marked],
    )
