"""A segmenter's evidence about each word of each record."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bmas_cli.errors import UsageError
from bmas_cli.inference.encoder import Tokenized, encoder_scorer, token_margins
from bmas_cli.inference.reuse import loaded
from bmas_cli.inference.scorer import Logits
from bmas_cli.models.calibration import Floats
from bmas_cli.models.devices import choose_device
from bmas_cli.models.folder import Model
from bmas_cli.models.manifest import SEGMENT, Manifest
from bmas_cli.models.tokens import Ints, Reader
from bmas_cli.parallel import map_chunks, usable_cores
from bmas_cli.records.record import Record, text_of
from bmas_cli.records.spans import word_spans
from bmas_cli.text.fold import read_as
from bmas_cli.text.offsets import Edit, OffsetMap
from bmas_cli.text.screen import screen
from bmas_cli.text.sentences import sentence_spans


@dataclass
class Evidence:
    """The units of a text: its words or its sentences."""

    # Where each starts in the original text.
    starts: Ints
    # The sum of its tokens' margins, and their number.
    sums: Floats
    counts: Ints
    # The check that the text failed, if any.
    failed: str | None


def _tokenize(manifest: Manifest, level: str, reader: Reader, originals: Any) -> Tokenized:
    texts, layouts = [], []
    for original in originals:
        rounds: list[list[Edit]] = []
        text = read_as(original, manifest.view, rounds)
        if failed := screen(text, manifest.screen)[1]:
            original = text = ""
        ids, ends = reader.encode(text)
        starts = [start for start, _ in (sentence_spans if level == "sentence" else word_spans)(original)] or [0]
        units = np.searchsorted([*map(OffsetMap(*rounds).forward, starts[1:])], ends, "right")
        texts.append(ids)
        layouts.append((np.array(starts), units, failed))
    return reader.windows(texts, overlap=True), None, layouts


def _stitch(parts: list[Floats], cuts: list[tuple[int, int]]) -> Floats:
    """One margin for each token. Where windows overlap, one fades into the next, so that their edges leave no seam."""
    total, weight = np.zeros((2, cuts[-1][1]))
    for margins, (start, end) in zip(parts, cuts, strict=True):
        from_edge = np.minimum(np.arange(end - start), np.arange(end - start)[::-1]) + 1.0
        total[start:end] += from_edge * margins[: end - start]
        weight[start:end] += from_edge
    return total / weight


def _digest(reader: Reader, tokenized: Tokenized, logits: Logits) -> list[Evidence]:
    windows, _, layouts = tokenized
    found = []
    for parts, (starts, units, failed) in zip(token_margins(reader, windows, logits), layouts, strict=True):
        margins = _stitch(parts, reader.cuts(len(units), overlap=True))
        sums, counts = np.bincount(units, margins, len(starts)), np.bincount(units, minlength=len(starts))
        found.append(Evidence(starts, sums.astype(float), counts, failed))
    return found


def gather(
    records: Iterable[Record], model: Model, level: str, *, text_key: str, device: str, jobs: int | None
) -> Iterator[tuple[Record, Evidence]]:
    """Each record with the evidence about its words or sentences."""
    if SEGMENT not in model.manifest.tasks:
        raise UsageError(f"{model.name} cannot segment; use softmoe, modernbert or a model trained with --target spans")
    if level not in ("sentence", "word"):
        raise UsageError(f"unknown level {level!r}; use sentence or word")
    device, jobs = choose_device(device), jobs or usable_cores()
    load = partial(encoder_scorer, model, [SEGMENT], device, jobs, partial(_tokenize, model.manifest, level), _digest)
    scorer: Any
    with loaded(model, (SEGMENT, level, device, jobs), load) as scorer:
        for chunk, found in map_chunks(
            scorer.prepare,
            records,
            lambda record: record[text_key],
            weigh=lambda record: len(text_of(record, text_key)),
            chunk_weight=scorer.batch_characters,
            jobs=jobs,
            processes=scorer.processes,
            then=scorer.finish,
        ):
            yield from zip(chunk, found, strict=True)
