"""Handing work to a Dask cluster, one piece to a worker."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from bmas_cli.errors import BmasError

T = TypeVar("T")

_LOST = "the scheduler went away; run the batch again, and it goes on from here"


def _workers(client: Any) -> set[str]:
    try:
        return set(client.nthreads())
    except (OSError, RuntimeError):
        raise BmasError(_LOST) from None


def one_each(client: Any, work: Callable[[T], Any], items: Iterable[T]) -> Iterator[tuple[T, Any]]:
    """Start `work` on the items in order, as workers join or fall idle, and yield each with its finished future.

    Left to itself, Dask starts a task for each thread of a worker, which no idle worker can then take over, and it
    blames a worker's death on all that worker's tasks.
    """
    left, finished = deque(items), SimpleQueue[Any]()
    running: dict[Any, tuple[str, T]] = {}
    while left or running:
        idle = _workers(client) - {worker for worker, _ in running.values()} if left else set()
        while idle and left:
            worker, item = idle.pop(), left.popleft()
            future = client.submit(work, item, workers=[worker], allow_other_workers=True, pure=False)
            running[future] = worker, item
            future.add_done_callback(finished.put)
        done = []
        with suppress(Empty):
            done.append(finished.get(timeout=1))
            while True:
                done.append(finished.get_nowait())
        for future in done:
            if future.cancelled():
                raise BmasError(_LOST)
            yield running.pop(future)[1], future
            future.release()
