"""Fitting a classifier's calibration to its scores."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.metrics import roc_auc_score

from bmas_cli.errors import BmasError
from bmas_cli.models.calibration import (
    DEFAULT_FPR,
    HIGH_CONFIDENCE_FPR,
    Calibration,
    ClassCalibration,
    Floats,
    texts_needed,
    threshold_rank,
)
from bmas_cli.models.manifest import FAMILY

# Evidence grows with length between these numbers of words, and little beyond.
_LENGTHS = [25.0, 400.0]
_MOST_BANDS = 6
_WORST_KIND = 3
# Giving a human text a machine's class counts as this many other mistakes.
_HUMAN_WEIGHT = 3


def check_enough(count: int, fpr: float) -> None:
    """Refuse a rate that `count` human texts cannot support."""
    if not threshold_rank(count, fpr):
        lowest = math.ceil(1000 / (count + 1)) / 1000
        raise BmasError(
            f"--fpr {fpr:g} needs at least {texts_needed(fpr)} different human texts that can be judged, and there are "
            f"{count}; add texts{f', or ask for --fpr {lowest:g} or more' if lowest <= 0.5 else ''}"
        )


def fit_shape(margins: Floats, words: Floats, is_ai: Any) -> Calibration:
    """From texts of both classes, how the threshold moves with length, and the probabilities."""
    if min(is_ai.sum(), (~is_ai).sum()) < 20:
        raise BmasError("--dev needs at least 20 human and 20 ai texts that can be judged; add some, or leave it out")
    logs = np.log(words.clip(_LENGTHS[0], _LENGTHS[-1]))[~is_ai][:20_000, None]
    slope = min(0.0, QuantileRegressor(quantile=0.99, alpha=0).fit(logs, margins[~is_ai][:20_000]).coef_[0])
    shape = Calibration(_LENGTHS, [float(slope * np.log(length / _LENGTHS[-1])) for length in _LENGTHS])
    odds = LogisticRegression(class_weight="balanced").fit(np.c_[margins, shape.shift(words)], is_ai)
    if odds.coef_[0, 0] <= 0:
        raise BmasError("on --dev the model scores human texts above ai ones; check the labels")
    return replace(shape, odds=[*odds.coef_[0].tolist(), float(odds.intercept_[0])])


def fit_family_share(logits: Mapping[str, Floats], is_ai: Any) -> float:
    """How much to go by the family head: the share that ranks texts best at the low false-positive rates in use."""

    def quality(share: float) -> float:
        return roc_auc_score(is_ai, Calibration(family=share).margins(logits), max_fpr=DEFAULT_FPR)

    return max([0.0, 0.5, 1.0], key=quality) if FAMILY in logits and 0 < is_ai.mean() < 1 else 0.0


def _floors(margins: Floats, kinds: Any, rates: Floats) -> Floats:
    """For each rate, the lowest threshold at which no kind of writer is accused over three times as often."""
    floors = []
    for kind in np.unique(kinds):
        theirs = np.sort(margins[kinds == kind])[::-1]
        floors.append(theirs[(_WORST_KIND * rates * len(theirs)).astype(int).clip(max=len(theirs) - 1)])
    return np.max(floors, axis=0)


def fit_bands(shape: Calibration, margins: Floats, words: Floats, fpr: float, kinds: Any = None) -> Calibration:
    """Conformal thresholds from human texts that `shape` was not fitted to. Given enough, each length gets its own.

    `kinds` says which kind of writer each text is from.
    """
    check_enough(len(margins), fpr)
    shifted, least = margins - shape.shift(words), max(10 / fpr, 1 / HIGH_CONFIDENCE_FPR)
    wanted = int(min(_MOST_BANDS, len(margins) // least))
    edges = [0.0]
    for edge in np.quantile(words, np.arange(1, wanted) / max(wanted, 1)).tolist():
        if min(((edges[-1] <= words) & (words < edge)).sum(), (words >= edge).sum()) >= 0.9 * least:
            edges.append(edge)
    bands = []
    for start, end in zip(edges, [*edges[1:], np.inf], strict=True):
        inside = (start <= words) & (words < end)
        count = int(inside.sum())
        ranks = np.unique(np.geomspace(1, count // 2 + 1, 120).astype(int))
        levels = {"margins": np.sort(shifted[inside])[-ranks]}
        if kinds is not None:
            levels["floors"] = _floors(margins, np.asarray(kinds), ranks / (count + 1))
        # Rounding differs a little between machines and batches, and must not lift a calibration text over itself.
        rounded = {name: np.round(values + 1e-3, 4).tolist() for name, values in levels.items()}
        bands.append({"words": start, "count": count, "ranks": ranks.tolist(), **rounded})
    return replace(shape, bands=bands, fpr=fpr)


def fit_classes(logits: Floats, gold: Any, outlines: Floats | None, human: Any = False) -> ClassCalibration:
    """The temperature and, given a segmenter's `outlines`, what those say of each class.

    With them the classes weigh alike, however many texts they have, except that of the texts marked `human`.
    """
    weights = np.ones(len(gold)) if outlines is None else np.where(human, _HUMAN_WEIGHT, 1) / np.bincount(gold)[gold]

    def calibration(values: Floats) -> ClassCalibration:
        patterns = None if outlines is None else values[1:].reshape(outlines.shape[1], -1).round(9).tolist()
        return ClassCalibration(float(np.exp(values[0])), patterns)

    def loss(values: Floats) -> float:
        chances = log_softmax(calibration(values).logits(logits.astype(float), outlines), axis=1)
        return -np.average(chances[np.arange(len(gold)), gold], weights=weights) + 1e-3 * (values**2).sum()

    start = np.zeros(1 + (0 if outlines is None else outlines.shape[1] * logits.shape[1]))
    return calibration(minimize(loss, start, method="L-BFGS-B", options={"eps": 1e-5}).x)
