"""What a worker does with one shard."""

import io
import multiprocessing
import os
import shutil
import threading
from contextlib import chdir, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from bmas_cli.atomic import staged
from bmas_cli.errors import BmasError
from bmas_cli.scale import receipts
from bmas_cli.scale.shards import Shard

# A process has one working folder and one standard error, so it takes one shard at a time, on all its threads.
_turn = threading.Lock()


class Work(Protocol):
    """What is done to each file. It is pickled for the workers."""

    @property
    def may_use_gpu(self) -> bool: ...

    def recipe(self) -> str:
        """A hash of everything but the input that a result depends on."""

    def run(self, source: str, result: Path, scratch: Path, rejects: Path | None, jobs: int) -> None:
        """Write the file `result`, with `scratch` as a folder for anything else."""


@dataclass(frozen=True)
class Order:
    """What the shards of one run have in common."""

    work: Work
    recipe: str
    # The driver's working folder.
    folder: Path
    # A later run takes this folder away, so that a worker left over from this one can deliver nothing.
    drafts: Path
    rejects: Path | None
    # The cores for a shard; None for as many as the worker has threads.
    jobs: int | None


def _check_recipe(order: Order) -> None:
    if order.work.recipe() != order.recipe:
        raise BmasError("the worker's bmas version or model is not the one that the batch began with; make them alike")


def _keep_rejects(draft: Path, kept: Path) -> None:
    if not draft.stat().st_size:
        kept.unlink(missing_ok=True)
        return
    kept.parent.mkdir(parents=True, exist_ok=True)
    with staged(kept) as copy:  # it may be on another disk
        shutil.copyfile(draft, copy)


def _deliver(order: Order, shard: Shard, scratch: Path, jobs: int) -> list[str]:
    _check_recipe(order)
    stamp, kept = receipts.input_stamp(shard), order.rejects and order.rejects / f"{shard.name}.rejected"
    with TemporaryDirectory(dir=order.drafts) as folder, redirect_stderr(io.StringIO()) as said:
        draft, rejects = Path(folder) / shard.name.name, Path(folder) / "rejected"
        order.work.run(shard.source, draft, scratch, kept and rejects, jobs)
        with draft.open("rb+") as stream:  # or a machine that loses power could leave the name without the data
            os.fsync(stream.fileno())
        receipt = receipts.receipt_for(shard, order.recipe, draft)
        if receipts.input_stamp(shard) != stamp:
            raise BmasError("it changed while it was being read; run the batch again once it is complete")
        _check_recipe(order)
        if kept:
            _keep_rejects(rejects, kept)
        shard.output.parent.mkdir(parents=True, exist_ok=True)
        receipts.save(shard, receipt)
        draft.replace(shard.output)
    return [line.removeprefix("bmas: ").replace(str(rejects), str(kept)) for line in said.getvalue().splitlines()]


def run_shard(shard: Shard, order: Order) -> tuple[str, list[str]]:
    """Bring the shard's result up to date. Returns done or unchanged, and what the stages had to say."""
    from distributed import get_worker

    worker = get_worker()
    # Dask's workers are daemons, which may start no processes. Those that stages start end with their parent.
    multiprocessing.current_process().daemon = False
    with _turn, chdir(order.folder):
        if receipts.holds(shard, order.recipe, read=True):
            return "unchanged", []
        # Dask clears a dead worker's folder when the next one starts.
        with TemporaryDirectory(dir=worker.local_directory) as scratch:
            return "done", _deliver(order, shard, Path(scratch), order.jobs or worker.state.nthreads)
