"""The state of a training run: its optimiser, its best and averaged weights, and its checkpoint."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from accelerate.utils import DistributedDataParallelKwargs, send_to_device
from torch import nn

from bmas_cli.atomic import remove_drafts, staged
from bmas_cli.console import note
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.models.devices import has_bfloat16
from bmas_cli.records.record import Record
from bmas_cli.training.job import Job
from bmas_cli.training.ranks import from_first

_WARM_UP = 0.05
# A run may resume from a checkpoint that differs in these settings, or lacks them.
_FREE = ("time_limit", "checkpoint_seconds", "compile", "bfloat16", "usual_attention")


@dataclass
class Lesson:
    """What the loop needs to know of a model."""

    # Called on a batch, it returns the loss.
    model: nn.Module
    # The batch of a given number. Numbers run on through the epochs, and the same number gives the same batch.
    batch: Callable[[int], Any]
    batches_per_epoch: int
    # The metrics on held-out data, with a `loss` to stop early on. It is called in eval mode, without gradients.
    evaluate: Callable[[], Record] | None = None
    # The optimiser's parameter groups, if they differ in learning rate.
    groups: list[dict[str, Any]] | None = None
    # The processes that make batches ahead of the loop.
    workers: int = 0
    # Whether to multiply in bfloat16, where the device does that natively.
    bfloat16: bool = False


class Run:
    """A training run, and all that must be saved to resume it."""

    def __init__(self, lesson: Lesson, job: Job) -> None:
        self.lesson, self.job, self.settings = lesson, job, job.settings
        if self.settings["schedule"] not in ("linear", "plateau"):
            raise UsageError(f"unknown schedule {self.settings['schedule']!r}; use linear or plateau")
        AcceleratorState._reset_state(True)  # accelerate otherwise keeps the device of an earlier run in this process
        self.accelerator = Accelerator(
            cpu=job.device == "cpu",
            mixed_precision="bf16" if lesson.bfloat16 and has_bfloat16(job.device) else "no",
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        self.model = self.accelerator.prepare(lesson.model)
        self.weights: list[torch.Tensor] = [weight for weight in lesson.model.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(
            lesson.groups or self.weights,
            self.settings["learning_rate"],
            weight_decay=self.settings["weight_decay"],
            fused=True,
        )
        self.rates = [group["lr"] for group in self.optimizer.param_groups]
        self.average = [weight.detach().clone() for weight in self.weights] if self.settings["average"] else []
        identity = {key: value for key, value in self.settings.items() if key not in _FREE}, job.manifest.data
        digest = hashlib.sha256(orjson.dumps([identity, job.manifest.tasks, job.train.hashes[:1000]])).hexdigest()
        self.state: dict[str, Any] = {"run": digest, "step": 0, "seconds": 0.0, "evaluations": 0, "damping": 1.0}
        self.state |= {"best_loss": math.inf, "best": None, "stale": 0, "processes": self.accelerator.num_processes}

    def _learnt(self) -> dict[str, torch.Tensor]:
        """The tensors that training changes: weights, and running statistics."""
        frozen = {name for name, weight in self.lesson.model.named_parameters() if not weight.requires_grad}
        return {name: value for name, value in self.lesson.model.state_dict().items() if name not in frozen}

    def _checkpoint(self) -> dict[str, Any] | None:
        path = self.job.checkpoint
        remove_drafts(path)
        if not path.exists():
            return None
        try:
            saved = torch.load(path, map_location="cpu", weights_only=True)
        except Exception:  # torch has no one type for a damaged file
            raise BmasError(f"{path} is damaged; remove it to start again") from None
        if saved["state"]["run"] != self.state["run"]:
            raise UsageError(f"{path} is from a run with other data or settings; remove it, or choose another --out")
        if (count := saved["state"].get("processes", 1)) != self.state["processes"]:
            raise UsageError(f"{path} is from a run on {count} process(es); resume it on as many, or remove it")
        note(f"resuming from step {saved['state']['step']}")
        return saved

    def resume(self) -> None:
        saved = from_first(self._checkpoint)
        if saved is None:
            return
        self.state, self.average = saved["state"], send_to_device(saved["average"], self.accelerator.device)
        self.lesson.model.load_state_dict(saved["model"], strict=False)
        self.optimizer.load_state_dict(saved["optimizer"])

    def save(self) -> None:
        if self.accelerator.is_main_process:
            saved = {"state": self.state, "model": self._learnt(), "optimizer": self.optimizer.state_dict()}
            with staged(self.job.checkpoint) as draft, draft.open("wb") as stream:
                torch.save(saved | {"average": self.average}, stream)

    def step(self, number: int, batch: Any, done: float) -> torch.Tensor:
        """Learn from one batch, at the learning rate for the share `done` of the run."""
        linear = min(done / _WARM_UP, max(1 - done, 0) / (1 - _WARM_UP))
        factor = linear if self.settings["schedule"] == "linear" else self.state["damping"]
        for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
            group["lr"] = rate * factor
        torch.manual_seed(self.job.seed * 1_000_003 + number)  # so that a resumed run draws the same dropout
        loss = self.model(send_to_device(batch, self.accelerator.device, non_blocking=True))
        self.accelerator.backward(loss)
        nn.utils.clip_grad_norm_(self.weights, 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.state["step"] += 1
        if self.average:
            with torch.no_grad():
                torch._foreach_lerp_(
                    self.average, self.weights, max(1 - self.settings["average"], 1 / self.state["step"])
                )
        return loss.detach()

    def _swap_average(self) -> None:
        for weight, mean in zip(self.weights, self.average, strict=False):
            weight.data, mean.data = mean.data, weight.data

    def evaluate(self) -> Record:
        """The held-out metrics. The weights are remembered if they are the best so far."""
        self.state["evaluations"] += 1
        if not self.lesson.evaluate:
            return {}
        self._swap_average()
        self.model.eval()
        with torch.no_grad(), self.accelerator.autocast():
            metrics = self.lesson.evaluate()
        self.model.train()
        loss = self.agree(metrics["loss"])
        if loss < self.state["best_loss"]:
            best = {name: value.to("cpu", copy=True) for name, value in self._learnt().items()}
            self.state.update(best_loss=loss, best=best, stale=0)
        else:
            self.state.update(stale=self.state["stale"] + 1, damping=self.state["damping"] / 2)
        self._swap_average()
        return metrics

    def agree(self, value: float) -> float:
        """The first process's value, so that all take the same turn."""
        return from_first(lambda: value)

    def mean(self, losses: list[torch.Tensor]) -> float:
        """The mean over every process, so that all stop if one goes wrong."""
        return self.accelerator.reduce(torch.stack(losses).mean(), "mean").item()

    def finish(self) -> None:
        self._swap_average()
        self.lesson.model.load_state_dict(self.state["best"] or {}, strict=False)
        self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False).eval()
