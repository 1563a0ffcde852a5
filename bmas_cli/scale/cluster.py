"""Starting a Dask cluster on this machine, or joining one."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from bmas_cli.console import note
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.models.devices import choose_device

# Whoever can reach a scheduler can run code on its workers. Dask's HTTP servers start even with the dashboard off, and
# on any wider address it would find its own name by routing towards a public one.
_LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp", "port": 0, "dashboard": False, "dashboard_address": "127.0.0.1:0"}
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Dask would have malloc hand back every freed array, which a model then has to fault in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


def check_dask() -> None:
    """Fail with the install command if the optional extra is absent."""
    if not find_spec("distributed"):
        raise BmasError('batch needs Dask; run: pip install "dask[distributed]"')


def visible_gpus() -> list[str]:
    """The GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if choose_device("auto") != "cuda":
        return []
    import torch

    count, named = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[:count] if named else [str(number) for number in range(count)]


def worker_environments(count: int, jobs: int, gpus: list[str]) -> list[dict[str, str]]:
    """For each worker, the variables that hold it to its share of the cores and to one GPU."""
    cores = {"RAYON_NUM_THREADS": str(jobs)}
    return [cores | ({"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {}) for number in range(count)]


def dask_setup(_worker: Any) -> None:
    """Dask calls this as a local worker starts. Ctrl-C reaches them all, but is the driver's to act on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def local_client(environments: list[dict[str, str]]) -> Iterator[Any]:
    """A client of a new cluster, with a worker process for each environment. One that dies is started again."""
    import dask
    from distributed import Client, Nanny, Scheduler, SpecCluster

    options = _LOOPBACK | {"nthreads": 1, "memory_limit": 0, "preload": [__name__], "silence_logs": logging.CRITICAL}
    workers = {name: {"cls": Nanny, "options": options | {"env": env}} for name, env in enumerate(environments)}
    with (
        dask.config.set(_SETTINGS),
        SpecCluster(workers, {"cls": Scheduler, "options": _LOOPBACK}, silence_logs=logging.CRITICAL) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def remote_client(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`."""
    from distributed import Client
    from distributed.utils import silence_logging_cmgr

    if "://" in address and not address.startswith(("tcp://", "tls://")):
        raise UsageError(f"--scheduler takes HOST:PORT, tcp://HOST:PORT or tls://HOST:PORT, not {address}")
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BmasError(f"no Dask scheduler answers at {address} ({error}); check the address") from None
    with silence_logging_cmgr(logging.CRITICAL), client:  # Dask logs tracebacks if the scheduler goes away
        if not client.nthreads():
            note(f"waiting for workers to join {address}")
        yield client
