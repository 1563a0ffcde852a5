"""bmas batch, on real Dask clusters that listen on loopback alone."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from distributed import Client
from filelock import FileLock
from xopen import xopen

import tiny
from bmas_cli.commands.chain import Chain
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.inference import classical
from bmas_cli.inference.predict import predict
from bmas_cli.inference.reuse import keep_models
from bmas_cli.scale.batch import batch
from bmas_cli.scale.cluster import local_client, worker_environments
from bmas_cli.scale.dispatch import one_each
from bmas_cli.scale.shards import find_shards, other_results
from bmas_cli.training.train import train
from helpers import BMAS, bmas, jsonl

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    with xopen(path, "wb", threads=0) as stream:
        stream.write(data if isinstance(data, bytes) else jsonl(data))


def load(path):
    with xopen(path, "rb", threads=0) as stream:
        return stream.read()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen([*map(str, command)], stderr=subprocess.DEVNULL, **options))
    stack.callback(process.kill)
    return process


@dataclass
class Cluster:
    address: str
    client: Client
    workers: list


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, private_cache):
    """A scheduler and two workers, whose working folder is not the driver's."""
    folder, dask = tmp_path_factory.mktemp("cluster"), [sys.executable, "-m", "dask"]
    with ExitStack() as stack:
        start(stack, *dask, "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", folder / "scheduler.json")
        wait_for(lambda: any(path.read_text().endswith("}") for path in folder.glob("scheduler.json")))
        address = json.loads((folder / "scheduler.json").read_text())["address"]
        assert address.startswith("tcp://127.0.0.1:")
        worker = [*dask, "worker", address, *LOOPBACK, "--no-nanny", "--nthreads", 1, "--local-directory", folder]
        workers = [start(stack, *worker, cwd=folder) for _ in range(2)]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield Cluster(address, client, workers)


def fit(out, seed):
    shutil.rmtree(out, ignore_errors=True)
    list(train(tiny.documents(24, seed), "lr", out, settings={"features": "tfidf"}, jobs=1))


def test_a_local_cluster_gives_what_the_pipe_gives_and_listens_on_loopback(tmp_path):
    save(tmp_path / "in/a.jsonl.zst", [*tiny.documents(3), {"text": "lone \ud800 \u2028", "big": 2**70}])
    save(tmp_path / "in/2026/b.csv.gz", b"text\n" + tiny.documents(1, 1)[0]["text"].encode())
    save(tmp_path / "in/empty.jsonl", b"")
    chain = "normalize|bmas predict --model softmoe --output-key 'a | b; $(c)'"
    with ExitStack() as stack:
        command = [*BMAS, "batch", chain, "in", "--out", "out", "--workers", 2]
        driver = start(stack, *command, cwd=tmp_path, stdout=subprocess.PIPE)
        driver.stdout.readline()
        family = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children()]
        sockets = [each for process in family for each in process.net_connections()]
        assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {"127.0.0.1"}
        assert driver.wait() == 0
    for source, result in {"a.jsonl.zst": "a.jsonl.zst", "2026/b.csv.gz": "2026/b.csv.jsonl.gz"}.items():
        piped = bmas("predict", "--output-key", "a | b; $(c)", input=bmas("normalize", tmp_path / "in" / source).out)
        assert load(tmp_path / "out" / result) == piped.out
        assert piped.records[0]["id"] == 0
    assert load(tmp_path / "out/empty.jsonl") == b""


def test_a_rerun_does_only_what_is_missing_or_changed(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b, out = Path("a.jsonl"), Path("b.jsonl"), Path("out")
    save(a, tiny.documents(2, 1)), save(b, tiny.documents(2, 2)), fit("model", 0)

    def redone(chain="predict --model model"):
        lines = batch(Chain.parse(chain), [a, b], out, scheduler=cluster.address)
        return sorted(line["input"] for line in lines if line["status"] == "done")

    assert redone() == ["a.jsonl", "b.jsonl"]
    a.touch()
    assert redone() == redone("predict -m model --jobs 2 --device cpu") == []
    before = a.stat()
    a.write_bytes(a.read_bytes().replace(b"human", b"HUMAN"))
    os.utime(a, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert redone() == ["a.jsonl"]
    (out / a).write_text("{}\n"), (out / b).unlink()
    assert redone() == ["a.jsonl", "b.jsonl"]
    fit("model", 1)
    assert redone() == ["a.jsonl", "b.jsonl"]
    assert load(out / a) == bmas("predict", "--model", "model", a).out
    assert redone("predict --model model --output-key other") == ["a.jsonl", "b.jsonl"]
    assert other_results(find_shards([a], out), out) == [out / b]
    monkeypatch.setattr("bmas_cli.commands.chain.__version__", "99")  # which the workers do not have
    lines = batch(Chain.parse("predict --model model --output-key other"), [a], out, scheduler=cluster.address)
    assert "bmas version or model" in next(lines)["error"]
    lines.close()


def test_a_bad_file_fails_alone_and_its_bad_lines_can_be_set_aside(cluster, tmp_path):
    save(tmp_path / "good.jsonl", tiny.documents(2))
    save(tmp_path / "bad.jsonl", b'{"text": "a"}\nbroken\n{"text": "b"}\n')
    command = ["batch", "normalize | perturb", "good.jsonl", "bad.jsonl", "--out=out", "--scheduler", cluster.address]
    failed = bmas(*command, cwd=tmp_path, code=1)
    assert "bad.jsonl" in failed.err and "1 of 2 files failed" in failed.err and "partial" not in failed.err
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [".bmas", "good.jsonl"]
    mended = bmas(*command, "--rejects", "aside", cwd=tmp_path)
    assert [line["status"] for line in mended.records] == ["unchanged", "done"]
    assert load(tmp_path / "aside/bad.jsonl.rejected") == b"broken\n" and "aside/bad.jsonl.rejected" in mended.err
    assert [path.name for path in (tmp_path / "aside").iterdir()] == ["bad.jsonl.rejected"]
    assert {json.loads(line)["source_id"] for line in load(tmp_path / "out/bad.jsonl").splitlines()} == {0, 2}


def test_a_worker_gets_one_piece_whatever_its_threads_and_whenever_it_joins(cluster, tmp_path):
    def hold(name):
        (tmp_path / name).write_text(str(os.getpid()))
        while not (tmp_path / "go").exists():
            time.sleep(0.02)
        return name

    worker = [sys.executable, "-m", "dask", "worker", cluster.address, *LOOPBACK, "--no-nanny", "--nthreads", 16]
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback((tmp_path / "go").touch)
        names = pool.submit(lambda: sorted(name for name, _ in one_each(cluster.client, hold, "abcdef")))
        late = start(stack, *worker, "--local-directory", tmp_path / "scratch")
        wait_for((tmp_path / "c").exists)
        time.sleep(0.5)
        assert [path.name for path in sorted(tmp_path.glob("?"))] == ["a", "b", "c"]
        assert (tmp_path / "c").read_text() == str(late.pid)
        (tmp_path / "go").touch()
        assert names.result() == list("abcdef")
    wait_for(lambda: len(cluster.client.nthreads()) == 2)


def test_a_piece_that_kills_the_only_worker_fails_alone(monkeypatch):
    monkeypatch.setattr("bmas_cli.scale.dispatch._MOST_DEATHS", 2)
    with local_client([{}]) as client:
        outcomes = dict(one_each(client, lambda name: os._exit(1) if name == "deadly" else name, ["deadly", "safe"]))
    assert "every worker that took it died" in str(outcomes["deadly"])
    assert outcomes["safe"] == "safe"


def test_no_record_is_lost_or_doubled_when_a_worker_and_then_the_driver_are_killed(cluster, tmp_path):
    def count_loads():
        from bmas_cli.inference import onnx_runtime

        original, onnx_runtime.loads = onnx_runtime.OnnxRuntime, []
        onnx_runtime.OnnxRuntime = lambda *given: onnx_runtime.loads.append(1) or original(*given)

    names = [f"{number:02}.jsonl.gz" for number in range(14)]
    for seed, name in enumerate(names):
        save(tmp_path / name, [{"id": f"{name}:{row}", **each} for row, each in enumerate(tiny.documents(12, seed))])
    cluster.client.run(count_loads)
    command = ["batch", "predict | segment", *names, "--out", "out", "--scheduler", cluster.address]
    with ExitStack() as stack:
        driver = start(stack, *BMAS, *command, cwd=tmp_path, stdout=subprocess.PIPE)
        assert json.loads(driver.stdout.readline())["status"] == "done"
        cluster.workers[0].kill()
        assert [json.loads(driver.stdout.readline())["status"] for _ in range(4)] == ["done"] * 4
        driver.kill()
    early = {path.name: load(path) for path in (tmp_path / "out").glob("*.gz")}
    assert 5 <= len(early) < len(names)
    lines = bmas(*command, cwd=tmp_path).records
    assert {line["status"] for line in lines if line["input"] in early} == {"unchanged"}
    results = {name: load(tmp_path / "out" / name) for name in names}
    assert early.items() <= results.items()
    assert b"".join(results.values()) == bmas("segment", input=bmas("predict", *names, cwd=tmp_path).out).out
    assert sorted(os.listdir(tmp_path / "out")) == [".bmas", *names]  # noqa: PTH208
    assert not list((tmp_path / "out/.bmas").glob("drafts-*"))
    loads = cluster.client.run(lambda: len(sys.modules["bmas_cli.inference.onnx_runtime"].loads))
    assert list(loads.values()) == [2]  # one for each stage


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ("predict | evaluate", "'evaluate' cannot be in a chain"),
        ("predict |", "empty stage"),
        ("predict --modle x", "No such option"),
        ("predict > x", "redirection"),
        ("predict -o x", "--out"),
        ("featurize --fit x", "--using"),
        ("predict 'x", "quotation"),
    ],
)
def test_a_chain_that_cannot_work_is_refused(chain, message):
    with pytest.raises(UsageError, match=message):
        Chain.parse(chain)


def test_no_file_is_overwritten_but_a_result_of_batch(tmp_path):
    for name in "x/a.jsonl", "y/a.jsonl":
        save(tmp_path / name, b"")
    for files, out, message in [
        (["x/a.jsonl", "y/a.jsonl"], "out", "would both give"),
        (["x/a.jsonl"], "x", "is also an input"),
        (["x/a.jsonl"], "y", "no batch made it"),
        (["x"], "x/out", "part of the input folder"),
    ]:
        with pytest.raises(UsageError, match=message):
            find_shards([tmp_path / name for name in files], tmp_path / out)
    with pytest.raises(UsageError, match="--rejects"):
        find_shards([tmp_path / "x"], tmp_path / "out", rejects=tmp_path / "x/aside")
    with FileLock(tmp_path / "out/.bmas/lock"), pytest.raises(BmasError, match="another batch"):
        next(batch(Chain.parse("normalize"), [tmp_path / "x"], tmp_path / "out"))


def test_without_dask_the_error_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(BmasError, match=r'pip install "dask\[distributed\]"'):
        next(batch(Chain.parse("normalize"), [tmp_path], tmp_path / "out"))


def test_each_worker_sees_one_gpu():
    assert [each["CUDA_VISIBLE_DEVICES"] for each in worker_environments(3, 4, ["2", "5"])] == ["2", "5", "2"]
    assert Chain.parse("normalize | predict").may_use_gpu
    assert not Chain.parse("normalize | predict --model tfidf | segment --device cpu").may_use_gpu


def test_predict_keeps_a_model_loaded_until_its_folder_changes(tmp_path, monkeypatch):
    loads, original, model = [], classical.scorer, tmp_path / "model"
    monkeypatch.setattr(classical, "scorer", lambda *given: loads.append(1) or original(*given))

    def probabilities():
        return [record["prediction"]["probabilities"] for record in predict(tiny.documents(2), model, jobs=1)]

    fit(model, 0)
    assert (first := probabilities()) == probabilities() and len(loads) == 1
    fit(model, 1)
    assert (second := probabilities()) != first and len(loads) == 2
    keep_models(0), keep_models(1)
    assert probabilities() == second and len(loads) == 3
