"""The train stage."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from bmas_cli.console import note
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.features.piped import compact
from bmas_cli.inference.reading import view_of
from bmas_cli.models.devices import choose_device
from bmas_cli.models.folder import check_free, new_folder, seal
from bmas_cli.models.manifest import Manifest, Task
from bmas_cli.models.registry import RUNNABLE, TRAINABLE, suggestion
from bmas_cli.models.seen import save_seen
from bmas_cli.parallel import usable_cores
from bmas_cli.records.record import Record, as_record, listed
from bmas_cli.training import ranks
from bmas_cli.training.data import (
    SPANS,
    Dataset,
    Target,
    assign_targets,
    find_targets,
    load_dataset,
    overlap,
    summary,
    usable_checks,
)
from bmas_cli.training.job import Job


def train(
    records: Iterable[Record],
    model: str,
    out: str | Path,
    *,
    dev: Iterable[Record] | None = None,
    targets: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    paper: bool = False,
    text_key: str = "text",
    seed: int = 42,
    device: str = "auto",
    jobs: int | None = None,
) -> Iterator[Record]:
    """Train the architecture `model`, yielding the metrics of each evaluation. The folder `out` appears at the end."""
    if model in RUNNABLE and model not in TRAINABLE:
        remedy = "train --model lr --features tfidf" if model == "tfidf" else f"calibrate --model {model}"
        raise UsageError(f"{model} is ready to run, and is no architecture; for one of your own, use `bmas {remedy}`")
    if model not in TRAINABLE:
        raise UsageError(f"no architecture is named {model!r}; {suggestion(model, list(TRAINABLE))}")
    architecture, out = TRAINABLE[model], Path(os.path.abspath(out))  # noqa: PTH100
    chosen = architecture.settings(model, settings or {}, paper)
    view = view_of(chosen)
    del chosen["view"]
    fields = listed(targets) or [SPANS if model.endswith("crf") else "label"]
    if architecture.kind != "encoder" and (len(fields) > 1 or SPANS in fields):
        raise UsageError(f"{model} learns one label for each text; for spans or several targets, train a transformer")
    if architecture.kind != "encoder" and ranks.is_shared():
        raise UsageError(f"only transformers train on several processes; run {model} without the launcher")
    device, jobs = choose_device(device), jobs or max(usable_cores() // ranks.neighbours(), 1)

    def load(some: Iterable[Record]) -> Dataset:
        return load_dataset(map(compact, map(as_record, some)), view, text_key, SPANS in fields, jobs)

    def read() -> tuple[Dataset, Dataset | None, dict[str, Target]]:
        check_free(out)
        data = load(records)
        found = find_targets(data, fields)
        assign_targets(data, found)
        held_out = None if dev is None else load(dev)
        if held_out is not None:
            if not len(held_out):
                raise BmasError("--dev has no records; name another file, or leave it out")
            assign_targets(held_out, found)
            if shared := overlap(data, held_out):
                note(
                    f"warning: {shared} of {len(held_out)} dev records overlap the training data, by text or by group, "
                    "so dev scores will be too high; `bmas split` keeps them apart"
                )
        return data, held_out, found

    # Under torchrun every process trains. The first alone reads the input, which may be a pipe, and keeps the result.
    with ranks.together(device):
        data, held_out, found = ranks.from_first(read)
        tasks = {task: Task(target.labels) for task, target in found.items()}
        checks = ["empty"] if paper else usable_checks(data)
        manifest = Manifest(architecture.kind, model, tasks, chosen | {"seed": seed}, view, checks, summary(data))
        checkpoint = out.with_name(f"{out.name}.checkpoint")
        first = ranks.is_first()
        with new_folder(out) if first else tempfile.TemporaryDirectory() as folder:
            job = Job(manifest, data, held_out, Path(folder), checkpoint, seed, device, jobs)
            for metrics in import_module(f"bmas_cli.training.{architecture.kind}").train(job):
                if first:
                    yield metrics
            save_seen(job.folder, data.hashes)
            seal(job.folder, manifest)
        if first:
            checkpoint.unlink(missing_ok=True)
