"""The one loop that trains every torch model."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import DataLoader

from bmas_cli.console import progress
from bmas_cli.errors import BmasError
from bmas_cli.models.devices import is_out_of_memory
from bmas_cli.training.job import Job, Training
from bmas_cli.training.ranks import is_first
from bmas_cli.training.run import Lesson, Run

# Reading the loss makes the CPU wait for the GPU, so it is done only this often.
_CHECK_STEPS = 20


@dataclass
class _Batches:
    make: Callable[[int], Any]

    def __getitem__(self, number: int) -> Any:
        return self.make(number)


def _unchanged(batch: Any) -> Any:
    return batch


def fit(lesson: Lesson, job: Job) -> Training:
    """Train by the job's `LOOP` settings, and leave the best weights in the model.

    The run ends after `epochs`, at `time_limit` seconds or after `patience` evaluations without progress. The learning
    rate follows whichever of the first two is nearer.
    """
    torch.set_num_threads(job.jobs)
    run, settings = Run(lesson, job), job.settings
    run.resume()
    state, world, rank = run.state, run.accelerator.num_processes, run.accelerator.process_index
    steps = max(1, math.ceil(settings["epochs"] * lesson.batches_per_epoch / world))
    evaluations = max(1, math.ceil(settings["epochs"] * settings["evaluations"]))
    numbers = range(state["step"] * world + rank, steps * world, world)
    loader = DataLoader(
        _Batches(lesson.batch),  # type: ignore[arg-type,var-annotated]
        batch_size=None,
        sampler=numbers,
        collate_fn=_unchanged,
        num_workers=lesson.workers,
        pin_memory=job.device == "cuda",
    )

    def share_done(step: float) -> float:
        return max(step / steps, state["seconds"] / (settings["time_limit"] or math.inf))

    run.model.train()
    losses: list[torch.Tensor] = []
    saved_at, clock = state["seconds"], None
    batches = zip(numbers, loader, strict=True)
    for number, batch in progress(batches, "Training", len(numbers)) if is_first() else batches:
        try:
            losses.append(run.step(number, batch, share_done(state["step"] + 0.5)))
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise BmasError("the GPU ran out of memory; use a smaller --batch-size or --window, or --lora") from None
        # The clock starts after the first step, which may spend long on compiling.
        now = time.monotonic()
        state["seconds"], clock = run.agree(state["seconds"] + now - (clock or now)), now
        done = share_done(state["step"])
        due = done >= 1 or done * evaluations >= state["evaluations"] + 1
        to_save = state["seconds"] - saved_at >= settings["checkpoint_seconds"]
        if (due or to_save or len(losses) % _CHECK_STEPS == 0) and not math.isfinite(run.mean(losses[-1:])):
            raise BmasError(f"the loss is not a number by step {state['step']}; try a lower --learning-rate")
        if due:
            epoch = round(state["step"] * world / lesson.batches_per_epoch, 3)
            line = {"epoch": epoch, "step": state["step"], "seconds": round(state["seconds"], 1)}
            yield line | {"train_loss": run.mean(losses)} | run.evaluate()
            losses.clear()
        if done >= 1 or 0 < settings["patience"] <= state["stale"]:
            break
        if to_save:
            run.save()
            saved_at = state["seconds"]
    run.finish()
