"""Timing a whole process, with its children. Linux only."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import psutil

BMAS = [sys.executable, "-m", "bmas_cli"]
# A child's peak memory starts at its parent's, so a small process stands between us and the one measured.
_LAUNCH = """import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
os.write(int(sys.argv[1]), b"%d %f" % (usage.ru_maxrss, usage.ru_utime + usage.ru_stime))
sys.exit(os.waitstatus_to_exitcode(status))"""
# Every program runs with its own defaults. Left over in a shell, these would slow one side or the other.
_UNSET = ("OMP_", "GOMP_", "MKL_", "OPENBLAS_", "RAYON_", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    # The peak of the processes' summed resident memory, which counts a shared library once for each.
    megabytes: float
    # The mean number of threads that had a core or were waiting for one.
    runnable: float
    # Lines a second over the later part of the output, which leaves out importing, loading and compiling.
    steady: float
    # The end of the output.
    tail: bytes

    @property
    def last(self) -> Any:
        return json.loads(self.tail.splitlines()[-1])


class _Census(threading.Thread):
    """Looks at a process's descendants ten times a second."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.root, self.over = psutil.Process(pid), threading.Event()
        self.memory: list[int] = []
        self.runnable: list[int] = []

    def run(self) -> None:
        while not self.over.wait(0.1):
            with suppress(psutil.Error, OSError):  # one ended as we looked
                family = self.root.children(recursive=True)
                self.memory.append(sum(process.memory_info().rss for process in family))
                threads = [path for process in family for path in Path(f"/proc/{process.pid}/task").glob("*/stat")]
                self.runnable.append(sum(b") R " in path.read_bytes() for path in threads))


def steady_rate(arrivals: Sequence[tuple[float, int]]) -> float:
    """Lines a second, from the seconds since the start at which each count of lines was reached.

    Output comes in bursts, so the clock starts where one ends: at the longest pause near the middle. If that leaves
    under a second, there was but one burst, and the clock starts with the process.
    """
    end, lines = arrivals[-1]
    middle = [at for at, (_, count) in enumerate(arrivals[:-1]) if 0.25 * lines <= count <= 0.7 * lines]
    start, before = arrivals[max(middle, key=lambda at: arrivals[at + 1][0] - arrivals[at][0])] if middle else (0, 0)
    return (lines - before) / (end - start) if end - start >= 1 else lines / end


def measure(command: Sequence[str], env: Mapping[str, str], keep: Path | None) -> Run:
    """Run a command to its end, with no network for the hub. Its output is piped to us, and saved in `keep`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_UNSET)}
    usage, report = os.pipe()
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-S", "-c", _LAUNCH, str(report), *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env={**inherited, "HF_HUB_OFFLINE": "1", "USE_HUB_KERNELS": "0", **env},
        pass_fds=[report],
    )
    os.close(report)
    census = _Census(process.pid)
    census.start()
    arrivals, lines, tail = [], 0, b""
    with process, os.fdopen(usage) as used, (keep or Path(os.devnull)).open("wb") as saved:
        assert process.stdout is not None
        while block := os.read(process.stdout.fileno(), 2**20):
            lines += block.count(b"\n")
            arrivals.append((time.perf_counter() - started, lines))
            tail = tail[-4096:] + block
            saved.write(block)
        failed, seconds = process.wait(), time.perf_counter() - started
        census.over.set()
        if failed:
            raise subprocess.CalledProcessError(failed, command)
        kilobytes, cpu_seconds = map(float, used.readline().split())
    # A child that is being started has its parent's memory for an instant, so a peak must show twice running.
    megabytes = max([kilobytes * 1024, *map(min, pairwise(census.memory))]) / 2**20
    steady = steady_rate(arrivals) if arrivals else 0
    return Run(seconds, cpu_seconds, megabytes, fmean(census.runnable or [1]), steady, tail)
