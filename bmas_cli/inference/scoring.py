"""Running any model over a stream of records."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bmas_cli.errors import BmasError, UsageError
from bmas_cli.inference.loading import runner
from bmas_cli.inference.reuse import loaded
from bmas_cli.inference.scorer import Batch, Logits
from bmas_cli.models.calibration import Floats
from bmas_cli.models.devices import choose_device
from bmas_cli.models.folder import Model
from bmas_cli.models.manifest import BINARY, SEGMENT, Manifest
from bmas_cli.models.seen import text_hash
from bmas_cli.parallel import map_chunks, usable_cores
from bmas_cli.records.record import Record, text_of, where
from bmas_cli.text.fold import read_as, without_repeats
from bmas_cli.text.screen import screen


@dataclass
class Scored:
    """A batch of records, and what a model made of them."""

    records: list[Record]
    logits: Logits
    words: Floats
    # For each record, the check that it failed, or None.
    failed: list[str | None]
    hashes: list[int]


def choose_task(model: Model, task: str | None) -> str:
    """The classification task to run: `task`, or else binary, or else the model's first."""
    tasks = [name for name in model.manifest.tasks if name != SEGMENT]
    if not tasks:
        raise UsageError(f"{model.name} is a segmenter; run it with `bmas segment`")
    if task is not None and task not in tasks:
        raise UsageError(f"{model.name} has no task {task!r}; choose --task from {', '.join(tasks)}")
    return task or (BINARY if BINARY in tasks else tasks[0])


def _prepare(
    manifest: Manifest, glance: int, prepare: Callable[[Batch], Any], items: list[tuple[str, Any]]
) -> tuple[Any, ...]:
    originals, features = map(list, zip(*items, strict=True))
    texts = [read_as(text, manifest.view) for text in originals]
    words, failed = zip(*(screen(text, manifest.screen) for text in texts), strict=True)
    read = texts if manifest.view == "raw" else [*map(without_repeats, texts)]
    lengths = [count if new is old else new.count(" ") + 1 for count, new, old in zip(words, read, texts, strict=True)]
    read = [text[:glance] if check else text for text, check in zip(read, failed, strict=True)]
    return prepare(Batch(read, originals, features)), np.array(lengths, float), list(failed), [*map(text_hash, texts)]


def score(
    records: Iterable[Record], model: Model, task: str, *, text_key: str, device: str, jobs: int | None
) -> Iterator[Scored]:
    """The model's logits for the records, batch by batch."""
    use = task, choose_device(device), (jobs := jobs or usable_cores())
    with loaded(model, use, lambda: runner(model.manifest.kind).scorer(model, *use)) as scorer:
        batches = map_chunks(
            partial(_prepare, model.manifest, scorer.glance, scorer.prepare),
            records,
            lambda record: (record[text_key], scorer.features(record)),
            weigh=lambda record: len(text_of(record, text_key)),
            chunk_weight=scorer.batch_characters,
            jobs=jobs,
            processes=scorer.processes,
            then=lambda prepared: (scorer.finish(prepared[0]), *prepared[1:]),
        )
        for chunk, (logits, *facts) in batches:
            finite = np.isfinite(logits[task]).all(axis=1)
            if not finite.all():
                raise BmasError(f"{where(chunk[finite.argmin()])}: {model.name} gave no finite score; train it again")
            yield Scored(chunk, logits, *facts)
