"""What turns a binary model's margin into a probability, and into a verdict with a stated false-positive rate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bmas_cli.errors import UsageError
from bmas_cli.models.manifest import BINARY, FAMILY

Floats = NDArray[np.floating]

DEFAULT_FPR = 0.01
HIGH_CONFIDENCE_FPR = 0.001
# The chance, over the draw of the calibration texts, that a threshold misses its rate.
_RISK = 0.1


def sigmoid(x: Floats) -> Floats:
    """The logistic function, without overflow."""
    return np.exp(-np.logaddexp(0, -x))


def texts_needed(fpr: float) -> int:
    """The fewest human texts with which a conformal threshold can promise `fpr`."""
    return math.ceil(1 / fpr - 1e-9) - 1


@cache
def threshold_rank(count: int, fpr: float) -> int:
    """Which of `count` human scores, from the top, to use as the threshold; 0 if none promises `fpr`.

    The k-th highest is exceeded by a new human text with probability at most k / (count + 1). Where the count allows,
    the rank is lower still, so that the rate holds for nine in ten calibration sets and not just on average.
    """
    conformal = int(fpr * (count + 1) + 1e-9)
    k = np.arange(conformal)
    log_choices = np.cumsum(np.log(np.r_[1, (count - k[:-1]) / k[1:]]))[:conformal]
    binomial = np.exp(log_choices + k * math.log(fpr) + (count - k) * math.log1p(-fpr))
    return min(conformal, max(1, int((np.cumsum(binomial) <= _RISK).sum())))


@dataclass
class Calibration:
    """The `calibration` of a binary task. A margin is the logit of ai less that of human."""

    # How far the high end of human margins lies above its usual place, at these lengths in words.
    lengths: list[float] = field(default_factory=lambda: [100.0])
    shifts: list[float] = field(default_factory=lambda: [0.0])
    # The log-odds of ai are these times the margin, the shift and 1.
    odds: list[float] = field(default_factory=lambda: [1.0, 0.0, 0.0])
    # For texts of at least `words` words: of `count` human texts, the shifted `margins` at `ranks` from the top.
    # A band may also have `floors`, which the unshifted margin must pass as well.
    # Without bands, the threshold is at even odds and promises no rate.
    bands: list[dict[str, Any]] = field(default_factory=list)
    fpr: float | None = None
    # The share of the margin that comes from the family head's odds against human. Polished human prose can look like
    # a machine's in general without looking like that of any one family.
    family: float = 0.0

    def margins(self, logits: Mapping[str, Floats]) -> Floats:
        """The margin of each text."""
        margins = logits[BINARY][:, 1].astype(float) - logits[BINARY][:, 0]
        if not self.family:
            return margins
        against_human = np.logaddexp.reduce(logits[FAMILY][:, 1:], axis=1) - logits[FAMILY][:, 0]
        return (1 - self.family) * margins + self.family * against_human

    def shift(self, words: Floats) -> Floats:
        """The part of the threshold that is due to length."""
        return np.interp(np.log(np.maximum(words, 1)), np.log(self.lengths), self.shifts)

    def log_odds(self, margins: Floats, words: Floats) -> Floats:
        """The log-odds of ai, were the two classes equally common."""
        return self.odds[0] * margins + self.odds[1] * self.shift(words) + self.odds[2]

    @property
    def lowest_fpr(self) -> float:
        """The lowest rate that the calibration texts support."""
        return max((1 / (band["count"] + 1) for band in self.bands), default=1.0)

    def check(self, fpr: float, model: str) -> None:
        """Refuse a rate that cannot be promised."""
        if not self.bands:
            raise UsageError(f"{model} has no thresholds for --fpr; fit them to human texts with `bmas calibrate`")
        if not self.lowest_fpr <= fpr <= 0.5:
            raise UsageError(
                f"--fpr must be from {math.ceil(self.lowest_fpr * 1e6) / 1e6:g} to 0.5 for {model}; "
                "for a lower rate, run `bmas calibrate` on more human texts"
            )

    def excess(self, margins: Floats, words: Floats, fpr: float | None) -> Floats:
        """How far, in log-odds, each margin is above the threshold for its length."""
        if fpr is None:
            return self.log_odds(margins, words)
        levels = []
        for band in self.bands:
            at = np.searchsorted(band["ranks"], threshold_rank(band["count"], fpr), "right") - 1
            levels.append((band["margins"][at], band["floors"][at] if "floors" in band else -np.inf))
        level, floor = np.array(levels)[np.searchsorted([band["words"] for band in self.bands], words, "right") - 1].T
        return self.odds[0] * (margins - np.maximum(level + self.shift(words), floor))


@dataclass
class ClassCalibration:
    """The `calibration` of a task with more classes."""

    temperature: float = 1.0
    # For each of the first entries of a text's outline, what it adds to the logit of each class.
    patterns: list[list[float]] | None = None

    def logits(self, logits: Floats, outlines: Floats | None) -> Floats:
        """Calibrated logits, for texts with these outlines if the model has a segmenter."""
        if self.patterns is None or outlines is None:
            return logits / self.temperature
        return logits / self.temperature + outlines[:, : len(self.patterns)] @ self.patterns
