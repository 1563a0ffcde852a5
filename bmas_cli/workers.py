"""Worker processes that all do one job, and that end with their parent."""

import os
import pickle
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from loky import ProcessPoolExecutor, wrap_non_picklable_objects

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"], "1")

_work: Callable[[Any], Any]


def _start(pickled: Path, parent: int) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A worker that outlived a killed parent would hold the pipeline open.
    threading.Thread(target=_exit_with, args=(parent, pickled), daemon=True).start()
    _work = pickle.loads(pickled.read_bytes())


def _exit_with(parent: int, pickled: Path) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    pickled.unlink(missing_ok=True)
    os._exit(1)


def _run(argument: Any) -> Any:
    return _work(argument)


@contextmanager
def worker_processes(work: Callable[[Any], Any], count: int) -> Iterator[Callable[[Any], Future[Any]]]:
    """A function that has one of `count` processes call `work` on an argument. Each unpickles `work` once."""
    # Sent down its pipe, a model would keep us waiting until each worker had started, before we could start the next.
    descriptor, name = tempfile.mkstemp(prefix="bmas-")
    pickled = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            pickle.dump(wrap_non_picklable_objects(work, keep_wrapper=False), stream)
        pool = ProcessPoolExecutor(count, initializer=_start, initargs=(pickled, os.getpid()), env=_ONE_THREAD)
        try:
            yield partial(pool.submit, _run)
        finally:
            pool.shutdown(kill_workers=True)
    finally:
        pickled.unlink(missing_ok=True)
