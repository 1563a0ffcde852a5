"""One story for each essay. The verdict is about the whole, the spans are about passages, and they can disagree."""

from enum import Enum
from typing import NamedTuple

from bmas_cli.records.labels import AI, HUMAN, UNCERTAIN
from bmas_cli.records.results import Prediction

# The shares of an essay's words below which its marked passages are few, and above which they are nearly all.
_FEW, _NEARLY_ALL = 0.2, 0.8
_ASK = "Ask the writer about it, and look at drafts, before you conclude anything."
_WEAK = "That is too weak to act on by itself."
_CLASSES = {
    "polished": "a person's text that a machine polished",
    "humanized": "machine text that was reworded to seem human",
    "continued": "a person's opening that a machine continued",
    "mixed": "a person's and a machine's writing, interleaved",
    "edited": "machine text that a person edited",
    AI: "untouched machine text",
    "other": "the writing of a model outside the named families",
}


class Finding(Enum):
    """What a report says in a few words, in the order in which it lists essays."""

    MACHINE = "Likely machine-written"
    PASSAGES = "Passages to check"
    MIXED = "Inconclusive"
    UNREAD = "Could not be read"
    WITHHELD = "No verdict"
    CLASSIFIED = "Classified"
    CLEAR = "Not flagged"


class Story(NamedTuple):
    """The finding, one sentence that states it, and what it rests on."""

    finding: Finding
    headline: str
    detail: str


class Marked(NamedTuple):
    """How much of an essay the segmenter gave to a machine."""

    passages: int
    words: int
    total_words: int

    @property
    def share(self) -> float:
        return self.words / max(self.total_words, 1)

    @property
    def percent(self) -> int:
        """The share, which rounding never takes to none or all."""
        return min(max(round(100 * self.share), int(self.words > 0)), 100 - (self.words < self.total_words))

    def __str__(self) -> str:
        count = "one passage" if self.passages == 1 else f"{self.passages} passages"
        return f"{count} ({self.words:,} of {self.total_words:,} words)"


def sentence(words: str) -> str:
    """`words` with a full stop, and a capital unless they start with the name bmas."""
    first = words[:1] if words.startswith("bmas ") else words[:1].upper()
    return f"{first}{words[1:].rstrip('.')}."


def _flagged(prediction: Prediction, marked: Marked | None) -> Story:
    whole = "As a whole it scores as machine-written"
    if marked and marked.share < _FEW:
        seen = f"only {marked}" if marked.passages else "no passage"
        detail = f"{whole}, but read part by part, {seen} stood out. The two checks disagree. {_WEAK}"
        return Story(Finding.MIXED, "The signs conflict, so do not treat this as machine-written.", detail)
    if marked and marked.share < _NEARLY_ALL:
        detail = f"{whole}, but read part by part, only {marked} stood out. See what is shaded. {_ASK}"
        return Story(Finding.PASSAGES, f"About {marked.percent}% of this may be machine-written.", detail)
    if prediction.confidence == "low":
        agreed = ", and most of its passages lean the same way" if marked else ""
        detail = f"{whole}, though only just{agreed}. Some people's own writing scores like this. {_WEAK}"
        return Story(Finding.MIXED, "This is borderline.", detail)
    agreed = f", and so do {marked.percent}% of its words when it is read part by part" if marked else ""
    return Story(Finding.MACHINE, "This is likely machine-written.", f"{whole}{agreed}. {_ASK}")


def _not_flagged(prediction: Prediction, marked: Marked | None) -> Story:
    whole = "As a whole it is not flagged"
    if marked and marked.share > 0.5:
        detail = f"{whole}, yet read part by part, {marked} stood out. The two checks disagree. {_WEAK}"
        return Story(Finding.MIXED, "The signs conflict, so do not treat this as machine-written.", detail)
    if marked and marked.passages:
        detail = f"{whole}, but that score is an average, which can hide a pasted section. See what is shaded. {_ASK}"
        return Story(
            Finding.PASSAGES, f"Most of this reads as a person's, but {marked} may be machine-written.", detail
        )
    rest = ", and no passage stood out." if marked else ". Its passages were not checked one by one."
    if prediction.confidence == "low":
        detail = f"{whole}{rest} The evidence points clearly neither way."
        return Story(Finding.CLEAR, "There is not enough evidence of machine writing.", detail)
    return Story(Finding.CLEAR, "No sign of machine writing was found.", f"{whole}{rest}")


def _classified(prediction: Prediction, marked: Marked | None) -> Story:
    """A class other than human or ai. The likeliest class is held to no false-positive rate."""
    label = prediction.label
    passages = "" if not marked else f" Read part by part, {marked if marked.passages else 'no passage'} stood out."
    if HUMAN not in prediction.probabilities:
        detail = f"The model's classes do not say which is a person's.{passages}"
        return Story(Finding.CLASSIFIED, f'The model puts this in class "{label}".', detail)
    detail = f"It is most like {_CLASSES.get(label, f'the writing of {label}')}.{passages}"
    if prediction.reason or prediction.confidence == "low" or (marked and not marked.passages):
        return Story(Finding.MIXED, "There is too little evidence that a machine took part.", f"{detail} {_WEAK}")
    return Story(Finding.CLASSIFIED, "A machine may have had a part in this.", f"{detail} {_ASK}")


def tell(prediction: Prediction | None, marked: Marked | None) -> Story:
    """What may be said of an essay, given its verdict and its marked passages; either may be missing."""
    if prediction is None and marked and marked.passages:
        detail = f"There is no verdict on the whole to compare with. {_ASK}"
        return Story(Finding.PASSAGES, sentence(f"{marked} may be machine-written"), detail)
    if prediction is None and marked:
        return Story(Finding.CLEAR, "No passage stood out as machine-written.", "The whole was not given a verdict.")
    if prediction is None or prediction.label == UNCERTAIN:
        why = sentence((prediction and prediction.reason) or "the model cannot judge this kind of text")
        unshaded = " Passages cannot be judged either, so none is shaded." if marked and marked.passages else ""
        return Story(Finding.WITHHELD, f"No verdict. {why}", f"This says nothing about who wrote it.{unshaded}")
    if prediction.label == HUMAN:
        return _not_flagged(prediction, marked)
    if prediction.label == AI and len(prediction.probabilities) <= 2:
        return _flagged(prediction, marked)
    return _classified(prediction, marked)


def error_rates(verdicts: list[float | None], passages: list[float | None]) -> str:
    """In plain words, what the false-positive rates of the verdicts and of the segmentations that were given mean."""
    sentences = []
    if verdicts and not all(verdicts):
        sentences.append("How often this detector flags people's own writing is not known. Treat every flag with care.")
    elif rate := max(filter(None, verdicts), default=0):
        sentences.append(f"The detector is set to flag about 1 in {1 / rate:,.0f} essays that people wrote themselves.")
        count = len(verdicts)
        outcome = f"about {rate * count:,.0f} would still be flagged"
        if rate * count < 1.5:
            outcome = f"the chance of a false flag would still be about {max(1 - (1 - rate) ** count, 0.01):.0%}"
        if count > 1:
            sentences.append(f"If people wrote all {count:,} essays that got a verdict, {outcome}.")
    if passages and not all(passages):
        sentences.append("How often a passage is marked in people's own writing is not known.")
    elif rate := max(filter(None, passages), default=0):
        sentences.append(f"A passage is wrongly marked in about 1 in {1 / rate:,.0f} essays by people.")
    return " ".join(sentences)
