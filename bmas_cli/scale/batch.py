"""The driver of a batch: it finds what is left to do, and hands it to the workers."""

import secrets
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bmas_cli.console import note, progress
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.parallel import usable_cores
from bmas_cli.records.files import BOOKS
from bmas_cli.records.record import Record
from bmas_cli.scale import cluster, receipts
from bmas_cli.scale.dispatch import one_each
from bmas_cli.scale.shards import Shard, find_shards, other_results
from bmas_cli.scale.worker import Order, Work, run_shard

_MOST_NOTES = 10


def _clear_drafts(books: Path) -> None:
    for folder in list(books.glob("drafts-*")):  # moved first, since a worker may still be writing in it
        shutil.rmtree(folder.rename(books / f"drafts-{secrets.token_hex(6)}"), ignore_errors=True)


@contextmanager
def _claim(out: Path) -> Iterator[Path]:
    """Take `out` over from any run that died, and yield a new folder for drafts."""
    books = out / BOOKS
    books.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(books / "lock").acquire(blocking=False)
    except Timeout:
        raise BmasError(f"another batch is writing to {out}; wait for it, or choose another --out") from None
    with lock:
        _clear_drafts(books)
        (drafts := books / f"drafts-{secrets.token_hex(6)}").mkdir()
        try:
            yield drafts
        finally:
            _clear_drafts(books)


def _line(shard: Shard, status: str) -> Record:
    return {"input": shard.source, "output": str(shard.output), "status": status}


def _outcome(shard: Shard, outcome: tuple[str, list[str]] | Exception) -> Record:
    if isinstance(outcome, UsageError):  # every other shard would fail alike
        raise outcome
    if isinstance(outcome, Exception):
        why = str(outcome)
        note(f"error: {why}" if why.startswith(shard.source) else f"error: {shard.source}: {why}")
        return _line(shard, "failed") | {"error": why}
    status, notes = outcome
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 2 : -1] = [f"and {len(notes) - _MOST_NOTES + 1} more notes"]
    for said in notes:
        note(said if shard.source in said else f"{shard.source}: {said}")
    return _line(shard, status)


def _dispatch(client: Any, shards: list[Shard], order: Order) -> Iterator[Record]:
    # The largest go first, so that the run does not end on one worker.
    shards = sorted(shards, key=lambda shard: -Path(shard.source).stat().st_size if Path(shard.source).exists() else 0)
    for shard, outcome in progress(one_each(client, partial(run_shard, order=order), shards), "Files", len(shards)):
        yield _outcome(shard, outcome)


def batch(
    work: Work,
    files: Iterable[str | Path],
    out: Path,
    *,
    rejects: Path | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    jobs: int | None = None,
) -> Iterator[Record]:
    """Do `work` on each file whose result in `out` is missing or stale, and yield a line on every file.

    A file that fails does not stop the others; the error comes at the end.
    """
    cluster.check_dask()
    if scheduler and (workers or jobs):
        raise UsageError("--workers and --jobs size a local cluster; with --scheduler, size it with `dask worker`")
    recipe, shards = work.recipe(), find_shards(files, out, rejects)
    counts, left = Counter[str](), []
    with _claim(out) as drafts:
        for shard in shards:
            if receipts.holds(shard, recipe, read=False):
                counts["unchanged"] += 1
                yield _line(shard, "unchanged")
            else:
                left.append(shard)
        if left:
            if scheduler:
                connection = cluster.remote_client(scheduler)
            else:
                gpus, cores = cluster.visible_gpus() if work.may_use_gpu else [], jobs or usable_cores()
                workers = min(workers or len(gpus) or cores, len(left))
                jobs = max(cores // workers, 1)
                connection = cluster.local_client(cluster.worker_environments(workers, jobs, gpus))
            with connection as client:
                for line in _dispatch(client, left, Order(work, recipe, Path.cwd(), drafts, rejects, jobs)):
                    counts[line["status"]] += 1
                    yield line
    if others := other_results(shards, out):
        note(f"{out} also holds results of inputs that this run did not have: {len(others):,}, such as {others[0]}")
    summary = f"{counts['done']} done, {counts['unchanged']} unchanged"
    if counts["failed"]:
        raise BmasError(f"{counts['failed']} of {len(shards)} files failed ({summary}); mend them, and run this again")
    note(f"files: {summary}")
