"""From a segmenter's evidence to the stretches of a text that a machine wrote."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bmas_cli.models.calibration import Floats
from bmas_cli.models.encoder_files import head_weights
from bmas_cli.models.folder import Model
from bmas_cli.models.manifest import SEGMENT


def _viterbi(gains: Floats, switch: float) -> Any:
    """The best path through two states, given what each unit gains by being ai."""
    lead, leads = 0.0, []  # how far the best path that ends in ai is ahead of the best that ends in human
    for gain in gains.tolist():
        lead = min(max(lead, -switch), switch) + gain
        leads.append(lead)
    ai, path = lead > 0, []
    for lead in reversed(leads):
        ai = lead > -switch if ai else lead > switch
        path.append(ai)
    return np.array(path[::-1], bool)


def _stretches(path: Any) -> Any:
    """The first and the end unit of each machine stretch."""
    return np.flatnonzero(np.diff(np.r_[False, path, False])).reshape(-1, 2)


def _means(sums: Floats, counts: Any, ai: Any) -> tuple[float, float] | None:
    if not counts[ai].any() or not counts[~ai].any():
        return None
    return float(sums[~ai].sum() / counts[~ai].sum()), float(sums[ai].sum() / counts[ai].sum())


@dataclass
class Decoder:
    """The `calibration` of the segment task. It works on units: tokens, words or sentences.

    `sums` has the margins of each unit's tokens added up, and `counts` the number of those tokens.
    """

    # What is added to the margin of every token, and what a change of author costs.
    bias: float = 0.0
    switch: float = 10.0
    # If that finds two authors, the line between them moves to this far under the midpoint of their margins.
    lean: float | None = None
    # If it finds only a machine, the text is split at its own mean, and has two authors if the parts differ by this.
    contrast: float | None = None
    # A machine stretch is kept if these weights of its `traits` come to more than `floor`.
    weights: list[float] = field(default_factory=lambda: [1.0, 0.0, 0.0, 0.0])
    floor: float = 0.0
    # Once one stretch of a text is kept, the others need only be above this.
    lower_floor: float = 0.0
    # The stretches that are kept then spread as far as they would with this much more bias. No new ones arise.
    reach: float = 0.0
    # A long text has more chances of a false stretch, so past `tokens` the floor rises by `growth` × log(length).
    tokens: float = 500.0
    growth: float = 0.0
    # The share of wholly human texts that the floor lets have a machine stretch, if it was fitted.
    fpr: float | None = None

    @classmethod
    def of(cls, model: Model) -> "Decoder":
        """The model's calibrated decoder, or else the one that its CRF's transitions amount to."""
        task = model.manifest.tasks[SEGMENT]
        if task.calibration or not task.head["crf"]:
            return cls(**task.calibration or {})
        (human, to_ai), (to_human, ai) = head_weights(model.folder, SEGMENT)["crf.transitions"].tolist()
        return cls(bias=ai - human, switch=max(0.0, (human + ai - to_ai - to_human) / 2))

    def _levels(self, sums: Floats, counts: Any, ai: Any) -> tuple[float, float] | None:
        """The mean margins of a text's human and machine parts, given a first path, if it has both."""
        if counts[~ai].any():
            return _means(sums, counts, ai)
        if self.contrast is None or not counts.any():
            return None
        levels = _means(sums, counts, _viterbi(sums - sums.sum() / counts.sum() * counts, self.switch))
        return levels if levels and levels[1] - levels[0] >= self.contrast else None

    def path(self, sums: Floats, counts: Any) -> tuple[Any, float]:
        """For each unit, whether it is ai on the best path through the whole text; and this text's own bias."""
        ai = _viterbi(sums + self.bias * counts, self.switch)
        if self.lean is None or not (levels := self._levels(sums, counts, ai)):
            return ai, self.bias
        bias = self.lean - sum(levels) / 2
        return _viterbi(sums + bias * counts, self.switch), bias

    def traits(self, sums: Floats, counts: Any, path: Any) -> tuple[Any, Floats]:
        """The machine stretches on `path`, and what tells a true one from a false one.

        That is its mean margin, two measures of its length, and how clearly human the human rest of the text is.
        """
        stretches = _stretches(path)
        total, length = (np.diff(np.r_[0, np.cumsum(values)][stretches])[:, 0] for values in (sums, counts))
        length = np.maximum(length, 1)
        rest = np.full(len(length), sums[~path].sum() / (counts[~path].sum() + 20))
        return stretches, np.stack([total / length + self.bias, length**-0.5, np.log(np.minimum(length, 500)), rest], 1)

    def strengths(self, traits: Floats, tokens: float) -> Floats:
        """What must be above the floor."""
        return traits @ self.weights - self.growth * math.log(max(1, tokens / self.tokens))

    def decode(self, sums: Floats, counts: Any) -> tuple[Any, float]:
        """`path`, less the machine stretches that are too weak to accuse by, and with the others widened."""
        path, bias = self.path(sums, counts)
        stretches, traits = self.traits(sums, counts, path)
        strengths = self.strengths(traits, counts.sum())
        floor = min(self.floor, self.lower_floor) if (strengths > self.floor).any() else self.floor
        for start, end in stretches[strengths <= floor]:
            path[start:end] = False
        if self.reach and path.any():
            bias += self.reach
            for start, end in _stretches(_viterbi(sums + bias * counts, self.switch)):
                path[start:end] = path[start:end].any()
        return path, bias
