"""Fitting a segmenter's decoder to its evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from operator import itemgetter
from typing import Any

import numpy as np

from bmas_cli.errors import BmasError
from bmas_cli.evaluation.thresholds import check_enough
from bmas_cli.inference.evidence import Evidence
from bmas_cli.models.calibration import Floats, threshold_rank
from bmas_cli.models.decoder import Decoder

# A lower bias would overlook the faint passages of generators that are newer than the model.
_BIASES, _SWITCHES, _LEANS = (-2.0, -1.0, 0.0), (2.0, 5.0, 10.0, 20.0, 40.0), (None, 0.0, 1.0)
_WEIGHTS = [[1.0, *others] for others in product((0.0, -5.0, -10.0), (0.0, -0.3), (0.0, -0.3, -0.6))]
_LENIENCE = (0.0, 1.0, 2.0)
_CONTRASTS, _REACHES = (None, 5.0, 4.0, 3.0), (0.0, 0.5, 1.0, 1.5)
# What a unit of a wholly machine text counts for. The verdict finds those texts anyway, and only spans find the rest.
_WHOLE_TEXT = 0.25


def _traits(decoder: Decoder, found: Evidence) -> tuple[Any, Floats]:
    return decoder.traits(found.sums, found.counts, decoder.path(found.sums, found.counts)[0])


def _worth(gold: Any) -> float:
    return _WHOLE_TEXT if gold.all() else 1.0


def _candidates(decoder: Decoder, texts: Sequence[tuple[Evidence, Any]], fpr: float) -> Iterator[tuple[float, Decoder]]:
    """For one way of finding stretches, each way of judging them, with the number of units that it puts right."""
    rows, gains, owners = [], [], []
    for owner, (found, gold) in enumerate(texts):
        stretches, traits = _traits(decoder, found)
        rows.append(traits)
        worth = _worth(gold)
        gains += [worth * (2 * gold[start:end].sum() - (end - start)) for start, end in stretches]
        owners += [owner] * len(stretches)
    human = [not gold.any() for _, gold in texts]
    traits = np.concatenate(rows)
    for weights in _WEIGHTS:
        strengths, best = traits @ weights, np.full(len(texts), -1e9)
        np.maximum.at(best, np.array(owners, int), strengths)
        floor = float(np.quantile(best[human], 1 - fpr, method="higher"))
        for lenience in _LENIENCE:
            kept = (best[owners] > floor) & (strengths > floor - lenience)
            yield np.dot(kept, gains), replace(decoder, weights=weights, floor=floor, lower_floor=floor - lenience)


def fit_shape(texts: Sequence[tuple[Evidence, Any]], fpr: float) -> Decoder:
    """The decoder that gets the most units right while it marks `fpr` of the human texts. Gold is True for ai."""
    if len({bool(gold.any()) for _, gold in texts}) < 2:
        raise BmasError("--dev needs both wholly human texts and texts with machine spans; add some, or leave it out")
    decoders = (Decoder(*way) for way in product(_BIASES, _SWITCHES, _LEANS))
    best = max((found for decoder in decoders for found in _candidates(decoder, texts, fpr)), key=itemgetter(0))[1]

    def units_right(decoder: Decoder) -> float:
        return sum(_worth(gold) * (decoder.decode(found.sums, found.counts)[0] == gold).sum() for found, gold in texts)

    # These two move the edges of stretches and hardly which texts have one, so they can be chosen afterwards.
    return max((replace(best, contrast=c, reach=r) for c, r in product(_CONTRASTS, _REACHES)), key=units_right)


def fit_floor(shape: Decoder, human: Sequence[Evidence], fpr: float) -> Decoder:
    """The conformal floor, from wholly human texts that `shape` was not fitted to."""
    check_enough(len(human), fpr)
    lengths = [int(found.counts.sum()) for found in human]
    shape = replace(shape, tokens=float(np.quantile(lengths, 0.75)), growth=0.0, fpr=fpr)
    traits = [_traits(shape, found)[1] for found in human]
    ordered = np.sort([shape.strengths(rows, 1).max() for rows in traits if len(rows)])[::-1]
    rank = threshold_rank(len(human), fpr)
    if len(ordered) < rank:  # so few texts have any machine stretch that all stretches may stay
        return replace(shape, floor=-1e9)
    # If the tail above the floor is exponential, a text of k times the length needs its mean × log(k) more.
    floor = float(ordered[rank - 1]) + 1e-3
    return replace(shape, floor=floor, growth=float(ordered[:rank].mean() - ordered[rank - 1]))
