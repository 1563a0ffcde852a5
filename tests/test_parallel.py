"""Spreading work keeps order, loses nothing, and does not wait for input or read without bound."""

import itertools
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from bmas_cli import parallel
from bmas_cli.errors import BmasError
from bmas_cli.workers import worker_processes


def run(items, **options):
    return parallel.map_chunks(
        lambda chunk: [-item for item in chunk], items, int, weigh=int, chunk_weight=1000, **options
    )


@pytest.mark.parametrize("options", [{"jobs": 1}, {"jobs": 3, "processes": False}, {"jobs": 2}])
def test_every_item_before_an_error_comes_out_in_order(options, monkeypatch):
    monkeypatch.setattr(parallel, "_SOLO_SECONDS", 0)

    def items():
        yield from range(500)
        raise BmasError("bad line")

    found = []
    with pytest.raises(BmasError, match="bad line"):
        for chunk, results in run(items(), then=lambda results: [2 * result for result in results], **options):
            found += zip(chunk, results, strict=True)
    assert found == [(item, -2 * item) for item in range(500)]


def test_a_result_does_not_wait_for_the_next_item():
    answered = threading.Semaphore(0)

    def items():
        for item in range(5):
            yield item
            assert answered.acquire(timeout=30)

    for item, (chunk, _) in enumerate(run(items(), jobs=2, processes=False)):
        assert chunk == [item]
        answered.release()


def test_endless_input_is_read_only_a_little_ahead():
    counter = itertools.count()
    taken = sum(len(chunk) for chunk, _ in itertools.islice(run((1 for _ in counter), jobs=2, processes=False), 50))
    assert next(counter) - taken < 200


class Simulation:
    """A clock that moves only when told to, and pools that take a second to start and `cost` over each item."""

    def __init__(self, monkeypatch, cost):
        self.now, self.cost, self.sizes = 0.0, cost, []
        monkeypatch.setattr(parallel, "time", SimpleNamespace(monotonic=lambda: self.now))
        monkeypatch.setattr(parallel, "_pool", self.pool)
        take = parallel._Feed.take  # the input is always ready, however busy the real machine is
        monkeypatch.setattr(parallel._Feed, "take", lambda feed, wait: take(feed, True))

    def work(self, chunk):
        self.now += self.cost
        return chunk

    def wait(self, until, result):
        self.now = max(self.now, until)
        return result

    @contextmanager
    def pool(self, work, then, size, processes):
        self.sizes.append(size)
        free = [self.now + 1] * size

        def start(chunk):
            free.sort()
            free[0] = end = max(free[0], self.now) + self.cost
            return SimpleNamespace(done=lambda: self.now >= end, result=lambda: self.wait(end, chunk))

        yield start


@pytest.mark.parametrize(("reader", "sizes"), [(1, []), (0.05, [4]), (0.01, [4, 16]), (0, [4, 16, 64])])
def test_a_stage_on_64_cores_starts_only_the_workers_that_its_reader_keeps_busy(reader, sizes, monkeypatch):
    simulation, found = Simulation(monkeypatch, cost=0.1), []
    for _, result in parallel.map_chunks(simulation.work, range(1000), int, weigh=int, chunk_weight=1, jobs=64):
        found += result
        simulation.now += reader
    assert simulation.sizes == sizes
    assert found == list(range(1000))


def test_a_quota_of_one_core_starts_no_worker(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda cores: 1)
    assert parallel.usable_cores() == 1
    monkeypatch.setattr(parallel, "_SOLO_SECONDS", 0)
    chunks = list(parallel.map_chunks(lambda _: os.getpid(), range(9), int, weigh=int, chunk_weight=1))
    assert chunks == [([item], os.getpid()) for item in range(9)]


def test_workers_keep_to_one_thread_and_leave_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with worker_processes(lambda name: (os.environ[name], os.getppid()), 1) as start:
        assert start("OMP_NUM_THREADS").result() == ("1", os.getpid())
    assert not list(tmp_path.iterdir())


class Unloadable:
    def __call__(self, argument):
        return argument

    def __reduce__(self):
        return int, ("no number",), bytes(2**20)  # more than a pipe holds


def test_a_worker_that_cannot_load_its_model_is_an_error_and_no_hang():
    with pytest.raises(BrokenExecutor), worker_processes(Unloadable(), 1) as start:
        start(1).result(timeout=60)


def test_the_command_keeps_idle_threads_from_spinning():
    show = "import atexit, os, runpy; atexit.register(lambda: print(os.environ['OMP_WAIT_POLICY']))"
    script = f"{show}; runpy.run_module('bmas_cli', run_name='__main__')"
    env = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    done = subprocess.run([sys.executable, "-c", script, "--version"], env=env, capture_output=True, check=True)
    assert done.stdout.split()[-1] == b"PASSIVE"
