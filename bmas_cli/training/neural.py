"""Training a neural model: one network for each fold of a stratified cross-validation."""

import math
from collections.abc import Generator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from bmas_cli.errors import BmasError, UsageError
from bmas_cli.features.sparse import Array, Sparse
from bmas_cli.models.neural import Network, log_probabilities, save_networks
from bmas_cli.records.record import Record
from bmas_cli.training.featurized import Examples, as_table, folds, metrics, prepare, standard_scale
from bmas_cli.training.job import Job, Training
from bmas_cli.training.loop import fit
from bmas_cli.training.run import Lesson


class _Loss(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        features, classes, weights = batch
        return (nn.functional.cross_entropy(self.network(features), classes, reduction="none") * weights).mean()


def _check(job: Job) -> None:
    settings, units = job.settings, job.settings["units"]
    if not units or not all(type(count) is int and count > 0 for count in units):
        raise UsageError("units lists the size of each layer, such as [256,128]")
    if settings["steps"] < 2 ** len(units):
        raise UsageError(f"steps must be at least {2 ** len(units)}, since each layer of a CNN halves them")
    if min(settings["folds"], settings["batch_size"]) < 1 or settings["kernel"] % 2 == 0 or settings["dropout"] >= 1:
        raise UsageError("folds and batch_size must be at least 1, kernel odd, and dropout below 1")


def _checkpoint(job: Job, fold: int) -> Path:
    return job.checkpoint.with_name(f"{job.checkpoint.name}-{fold + 1}")


def _pick(job: Job, examples: Examples, rows: Array) -> Examples:
    table = as_table(examples.features, job)[rows]
    features = table if isinstance(table, np.ndarray) else Sparse(table.indptr, table.indices, table.data)
    return Examples(features, examples.classes[rows])


def _train_fold(
    job: Job, fold: int, train: Examples, weights: Array, held_out: Examples | None
) -> Generator[Record, None, Network]:
    size, seed = job.settings["batch_size"], job.seed + fold
    torch.manual_seed(seed)
    network = Network(job.manifest)
    if isinstance(train.features, Sparse):  # rows have length 1, and layers expect values near 1
        network.scale.fill_(network.columns**-0.5)
    else:
        network.mean[:], network.scale[:] = map(torch.from_numpy, standard_scale(train.features))
    table, per_epoch = as_table(train.features, job), math.ceil(len(weights) / size)

    @lru_cache(1)
    def batches(epoch: int) -> list[Array]:
        return np.array_split(np.random.default_rng([seed, epoch]).permutation(len(weights)), per_epoch)

    def batch(number: int) -> tuple[Tensor, ...]:
        rows = batches(number // per_epoch)[number % per_epoch]
        features = table[rows] if isinstance(table, np.ndarray) else table[rows].toarray()
        return tuple(map(torch.from_numpy, (features, train.classes[rows], weights[rows].astype(np.float32))))

    def evaluate(examples: Examples) -> Record:
        return metrics(job, log_probabilities([network], examples.features), examples.classes)

    settings = job.settings | {"time_limit": job.settings["time_limit"] / job.settings["folds"]}
    own = replace(job, manifest=replace(job.manifest, settings=settings), seed=seed, checkpoint=_checkpoint(job, fold))
    judge = partial(evaluate, held_out) if held_out else None
    for line in fit(Lesson(_Loss(network), batch, per_epoch, judge, bfloat16=job.device == "cuda"), own):
        yield {"fold": fold + 1} | line
    return network


def train(job: Job) -> Training:
    """Yield each fold's metrics as it trains, then those of all held-out folds together, then those on the dev data."""
    _check(job)
    examples, weights, dev = prepare(job)
    count = job.settings["folds"]
    if count == 1:
        networks = [(yield from _train_fold(job, 0, examples, weights, dev))]
    else:
        if (parts := folds(job, examples.classes, count)) is None:
            raise BmasError(f"some class is in too few groups for {count} folds; add records, or use --folds 1")
        networks, logits = [], np.zeros((len(parts), examples.classes.max() + 1))
        for fold in range(count):
            kept, held_out = _pick(job, examples, parts != fold), _pick(job, examples, parts == fold)
            networks.append((yield from _train_fold(job, fold, kept, weights[parts != fold], held_out)))
            logits[parts == fold] = log_probabilities(networks[-1:], held_out.features)
        yield {"fold": "all"} | metrics(job, logits, examples.classes)
        if dev:
            yield {"fold": "dev"} | metrics(job, log_probabilities(networks, dev.features), dev.classes)
    save_networks(job.folder, networks)
    for fold in range(count):
        _checkpoint(job, fold).unlink(missing_ok=True)
