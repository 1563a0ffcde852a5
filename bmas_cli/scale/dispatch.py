"""Handing work to a Dask cluster, one piece to a worker.

Left to itself, Dask starts a task for each thread of a worker, which no idle worker can then take over, and it blames
a worker's death on all that worker's tasks. So each task is tied to one worker, and moved from here if that one dies.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from threading import Event
from typing import Any, TypeVar

from bmas_cli.errors import BmasError

T = TypeVar("T")
R = TypeVar("R")

_MOST_DEATHS = 4
_LOST = "the scheduler went away; run the batch again, and it goes on from here"
_DEADLY = "every worker that took it died, perhaps out of memory; use fewer workers"


def _workers(client: Any) -> set[str]:
    try:
        return set(client.nthreads())
    except (OSError, RuntimeError):
        raise BmasError(_LOST) from None


def _outcome(future: Any) -> Any:
    """The task's result or error, or None if there is neither yet."""
    if future.cancelled():
        raise BmasError(_LOST)
    if future.status == "error":
        return future.exception()
    with suppress(TimeoutError):  # the worker died holding the result
        return future.result(timeout=10) if future.status == "finished" else None
    return None


def one_each(client: Any, work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R | Exception]]:
    """Start `work`, which must not return None, on the items in order, and yield each with its result or error."""
    left, changed = deque((item, 0) for item in items), Event()
    running: dict[str, tuple[Any, T, int]] = {}
    while left or running:
        changed.clear()
        workers, ended = _workers(client), list[tuple[T, R | Exception]]()
        for worker, (future, item, deaths) in list(running.items()):
            if (outcome := _outcome(future)) is not None:
                ended.append((item, outcome))
            elif worker in workers:
                continue
            elif deaths + 1 < _MOST_DEATHS:
                left.appendleft((item, deaths + 1))
            else:
                ended.append((item, BmasError(_DEADLY)))
            running.pop(worker)[0].release()
        for worker in list(workers - running.keys())[: len(left)]:
            item, deaths = left.popleft()
            future = client.submit(work, item, workers=[worker], pure=False)
            future.add_done_callback(lambda _: changed.set())
            running[worker] = future, item, deaths
        yield from ended
        if left or running:
            changed.wait(1)
