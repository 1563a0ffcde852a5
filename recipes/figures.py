"""A measured figure beside its target."""

from collections.abc import Iterable
from typing import NamedTuple

from scipy.stats import binomtest

from bmas_cli.records.answers import ANSWERS
from bmas_cli.records.labels import COLLAB
from bmas_cli.records.record import Record


class Figure(NamedTuple):
    name: str
    value: float
    of: int
    most: float | None = None
    least: float | None = None
    # A 95% interval.
    interval: tuple[float, float] | None = None
    form: str = "{:.2f}%"

    @property
    def met(self) -> bool:
        return (self.most is None or self.value <= self.most) and (self.least is None or self.value >= self.least)

    def __str__(self) -> str:
        """A row of a Markdown table under `HEADER`."""
        show = self.form.format
        interval = " to ".join(map(show, self.interval or ()))
        bound = f"at most {show(self.most)}" if self.most else f"at least {show(self.least)}" if self.least else ""
        target = bound and f"{bound}: {'met' if self.met else '**missed**'}"
        return f"| {self.name} | {show(self.value)} | {interval} | {self.of:,} | {target} |"


HEADER = "| | Figure | 95% interval | Of | Target |\n|---|--:|--:|--:|---|"


def share(name: str, hits: Iterable[bool], most: float | None = None, least: float | None = None) -> Figure:
    """A percentage, with its exact binomial interval."""
    hits = list(hits)
    low, high = binomtest(sum(hits), len(hits)).proportion_ci() if hits else (0, 1)
    return Figure(name, 100 * sum(hits) / max(len(hits), 1), len(hits), most, least, (100 * low, 100 * high))


def pan_recalls(records: Iterable[Record]) -> list[float]:
    """The recall, in percent, of each of PAN's classes that the gold has, with answers as `export` gives them."""
    found = [
        (record["label"], COLLAB[int(ANSWERS["pan25-collab"](record, "prediction", "text"))]) for record in records
    ]
    hits = ([said == label for gold, said in found if gold == label] for label in COLLAB)
    return [100 * sum(each) / len(each) for each in hits if each]
