"""The figures behind a report's plots, for records that have gold labels."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from bmas_cli.errors import BmasError
from bmas_cli.evaluation.intervals import Bootstrap
from bmas_cli.evaluation.metrics import Array
from bmas_cli.evaluation.predictions import Case, PredictionTally
from bmas_cli.evaluation.ranking import roc_curve, score_levels
from bmas_cli.records.record import Record

_BINS = 10


def _roc(machine: Array, chances: Array) -> list[list[float]]:
    points = np.column_stack(roc_curve(score_levels(machine, chances))).round(3)
    return np.unique(np.vstack([[0, 0], points]), axis=0).tolist()


def _calibration(machine: Array, chances: Array) -> list[tuple[float, float, int]]:
    """For each tenth of the probabilities that has texts: their mean, the share that is a machine's, and the count."""
    bins = np.minimum(chances * _BINS, _BINS - 1).astype(int)
    chosen = (bins == number for number in np.unique(bins))
    return [(float(chances[rows].mean()), float(machine[rows].mean()), int(rows.sum())) for rows in chosen]


def plot_data(records: Iterable[Record], key: str) -> dict[str, Any] | None:
    """The metrics of the labelled records, with `roc` and `calibration` points if both kinds of text are there."""
    tally = PredictionTally()
    for record in records:
        with suppress(BmasError):  # it has no label
            tally.add(Case.of(record, key, None))
    if not tally.gold:
        return None
    try:
        data: dict[str, Any] = {"warnings": tally.warnings()}
    except BmasError:  # the labels are something else, such as grades
        return None
    data |= tally.result(Bootstrap())
    if evidence := tally.machine_evidence():
        data |= {"roc": _roc(*evidence), "calibration": _calibration(*evidence)}
    return data
