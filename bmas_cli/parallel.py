"""Spreading a stream over cores, in order, in bounded memory, without waiting for input that has yet to arrive."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")
A = TypeVar("A")
R = TypeVar("R")

# Worker processes take about this long to start, so a stage starts more only once it has lost as long for want of them,
_SOLO_SECONDS = 0.3
# and only if that was this share of its time. Otherwise its input or its reader sets the pace, and needs the cores.
_LOST_SHARE = 0.2
# It then starts this many times as many.
_GROWTH = 4
# Even an empty item costs memory and time.
_LEAST_WEIGHT = 100


def usable_cores() -> int:
    """The cores this process may use, by its affinity and by its container's quota."""
    from loky import cpu_count

    return cpu_count()


class _Feed(Generic[T]):
    """Reads ahead on a thread, so that the consumer can take what has arrived and leave the rest."""

    def __init__(self, items: Iterable[T], weigh: Callable[[T], int], chunk_weight: int) -> None:
        self._chunk_weight = chunk_weight
        self._chunks: deque[list[T]] = deque()
        self._last_weight = 0
        self._changed = threading.Condition()
        self._closed = False
        self.error: BaseException | None = None
        threading.Thread(target=self._fill, args=(items, weigh), daemon=True).start()

    def _fill(self, items: Iterable[T], weigh: Callable[[T], int]) -> None:
        try:
            for item in items:
                weight = max(weigh(item), _LEAST_WEIGHT)
                with self._changed:
                    if not self._chunks or self._last_weight >= self._chunk_weight:
                        self._changed.wait_for(lambda: len(self._chunks) < 4 or self._closed)
                        self._chunks.append([])
                        self._last_weight = 0
                        self._changed.notify_all()
                    if self._closed:
                        return
                    self._chunks[-1].append(item)
                    self._last_weight += weight
        except BaseException as error:
            self.error = error
        finally:
            self.close()

    def take(self, wait: bool) -> list[T]:
        """The next chunk, which may be short. With `wait`, it is empty only at the end."""
        with self._changed:
            if wait:
                self._changed.wait_for(lambda: self._chunks or self._closed)
            else:  # give the reading thread a moment, so that a fast source still fills its chunks
                self._changed.wait_for(lambda: len(self._chunks) > 1 or self._closed, 0.002)
            self._changed.notify_all()
            return self._chunks.popleft() if self._chunks else []

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()


class _Demand:
    """Tells when a stage is held up by its own work."""

    def __init__(self) -> None:
        self._lost = 0.0
        self._since = self._until = time.monotonic()

    @property
    def high(self) -> bool:
        return self._lost >= max(_SOLO_SECONDS, _LOST_SHARE * (self._until - self._since))

    @contextmanager
    def held_up(self) -> Iterator[None]:
        if self._lost >= _SOLO_SECONDS:  # the pace may change, so each stretch is judged by itself
            self._lost, self._since = 0.0, self._until
        started = time.monotonic()
        yield
        self._until = time.monotonic()
        self._lost += self._until - started


def _pool_sizes(jobs: int) -> list[int]:
    """For 64 jobs: 4, 16 and 64."""
    return [*_pool_sizes(math.ceil(jobs / _GROWTH)), jobs] if jobs > 1 else []


def _follow(then: Callable[[R], R], future: Future[R]) -> R:
    return then(future.result())


@contextmanager
def _pool(
    work: Callable[[Any], R], then: Callable[[R], R] | None, size: int, processes: bool
) -> Iterator[Callable[[Any], Future[R]]]:
    """A function that starts `work` on an argument, with `then` to follow."""
    with ExitStack() as stack:
        if processes:
            from bmas_cli.workers import worker_processes

            start = stack.enter_context(worker_processes(work, size))
        else:
            threads = ThreadPoolExecutor(size)
            stack.callback(threads.shutdown, cancel_futures=True)
            start = partial(threads.submit, work)  # type: ignore[call-arg]
        follower = ThreadPoolExecutor(1)
        stack.callback(follower.shutdown, cancel_futures=True)
        yield (lambda argument: follower.submit(_follow, then, start(argument))) if then else start


def _spread(
    feed: _Feed[T], chunk: list[T], start: Callable[[list[T]], Future[R]], size: int, may_grow: bool
) -> Iterator[tuple[list[T], R]]:
    """Keep `size` workers busy, from `chunk` on, until the feed ends or, with `may_grow`, they prove too few."""
    pending: deque[tuple[list[T], Future[R]]] = deque()
    demand, done = _Demand(), 0
    while chunk or pending:
        if chunk:
            pending.append((chunk, start(chunk)))
        full = len(pending) > 2 * size
        if full or not chunk or pending[0][1].done():
            oldest, future = pending.popleft()
            done += 1
            if done <= 2 * size:  # the wait for the first results is for the workers to start
                demand = _Demand()
            elif full:
                with demand.held_up():
                    future.result()
            yield oldest, future.result()
        chunk = [] if may_grow and demand.high else feed.take(wait=not pending)


def map_chunks(
    work: Callable[[list[A]], R],
    items: Iterable[T],
    argument: Callable[[T], A],
    *,
    weigh: Callable[[T], int],
    chunk_weight: int,
    jobs: int | None = None,
    processes: bool = True,
    then: Callable[[R], R] | None = None,
) -> Iterator[tuple[list[T], R]]:
    """Yield each chunk of `items` with the result of `work` on its items' arguments.

    A chunk ends at `chunk_weight`, or sooner if the source is slow. `work` runs on `jobs` threads if it releases the
    GIL. With `processes` it starts in this one, and moves to ever more workers, up to `jobs`, while it is what holds
    the stream up. `then` is applied to each result in order, on one thread of this process at a time. An error in the
    source is raised after every earlier item has been yielded.
    """

    def work_on(function: Callable[[list[A]], Any], chunk: list[T]) -> Any:
        return function([argument(item) for item in chunk])

    with closing(_Feed(items, weigh, chunk_weight)) as feed:
        chunk, demand = feed.take(wait=True), _Demand()
        # Counting the cores takes an import, which a short run is spared.
        while chunk and ((processes and not demand.high) or (jobs := jobs or usable_cores()) == 1):
            with demand.held_up():
                result = work_on(work, chunk)
            yield chunk, then(result) if then else result
            chunk = feed.take(wait=True)
        sizes = _pool_sizes(jobs or 1)
        for size in sizes if processes else sizes[-1:]:
            if chunk:
                with _pool(work, then, size, processes) as start:
                    yield from _spread(feed, chunk, partial(work_on, start), size, may_grow=size != jobs)
                chunk = feed.take(wait=True)
    if feed.error:
        raise feed.error
