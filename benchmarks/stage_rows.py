"""The rows for stages: beside a plain baseline, on small, large and long input, and in a pipe."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import OUT, Bench, line, ratio_line, script
from measure import BMAS, Run
from stages import STAGES, Stage

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))  # for their scripted LLM


@contextmanager
def _filled(bench: Bench, stage: Stage) -> Iterator[tuple[list[str], str, str]]:
    """The stage's command and call, and the address of an LLM on this machine that answers at once."""
    from llm_server import serve

    with serve() as server:
        values = {"model": stage.model and bench.model(stage.model), "url": server.url, "out": OUT}
        command = [*BMAS, *(word.format(**values) for word in shlex.split(stage.command))]
        bench.run(*command, stage.prepare(bench, bench.documents(stage.least)))  # fills the caches
        yield command, stage.call.format(**values), server.url


def against_baseline(name: str, bench: Bench) -> Iterator[str]:
    stage = STAGES[name]
    count = bench.scaled(stage.compared_on or stage.records, max(stage.least, 20))
    path, baseline = stage.prepare(bench, bench.documents(count)), script("baselines")
    with _filled(bench, stage) as (command, _, url):
        extra = [word.format(out=OUT, url=url, folder=bench.folder) for word in stage.baseline_arguments]
        if name == "predict-tfidf":
            bench.run(*baseline, "train-lr", bench.documents(bench.scaled(3000, 20)), *extra, "--like-bundled")
        ours, theirs = bench.once(*command, path), bench.run(*baseline, name, path, *extra)
    yield ratio_line(f"`{name}`", stage.baseline, count, ours, theirs)


def _cell(run: Run) -> str:
    return f"{run.seconds:.2f} s, {run.megabytes:,.0f} MB"


def _growth(small: Run, large: Run) -> str:
    return f"{large.seconds / small.seconds:.1f}x, {large.megabytes / small.megabytes:.1f}x"


def by_size(name: str, bench: Bench) -> Iterator[str]:
    stage = STAGES[name]
    tenth, words = bench.scaled(stage.records // 10, stage.least), bench.scaled(stage.words // 10, 100)
    counts = [stage.least, min(bench.scaled(1000, stage.least), 10 * tenth), tenth, 10 * tenth]
    paths = [*map(bench.documents, counts), *(bench.long_text(size, stage.least - 1) for size in (words, 10 * words))]
    paths = [stage.prepare(bench, path) for path in paths]
    least, thousand, some, most, long, longest = paths
    with _filled(bench, stage) as (command, call, _):
        runs = {path: bench.once(*command, path) for path in paths}
        api = bench.run(*script("api"), call, OUT, *paths)
    seconds = [f"{api.last[str(path)]:.3f} s" for path in (least, thousand, most, longest)]
    cells = [_cell(runs[path]) for path in (least, thousand, most, longest)]
    if stage.least > 1:
        cells[0] += f" on {stage.least}"
    if stage.records < 1000:
        cells[1] = seconds[1] = ""
    growths = [_growth(runs[a], runs[b]) for a, b in ((some, most), (long, longest))]
    yield line(f"`{name}`", f"{counts[-1]:,}", f"{10 * words:,}", *cells, *growths)
    growths = [f"{api.last[str(b)] / api.last[str(a)]:.1f}x" for a, b in ((some, most), (long, longest))]
    yield line("from Python", "", "", *seconds[:2], f"{seconds[2]}, {api.megabytes:,.0f} MB", seconds[3], *growths)


def _in_a_pipe(title: str, commands: list[str], count: int, bench: Bench) -> Iterator[str]:
    first, *rest = (f"{shlex.join(BMAS)} {command}" for command in commands)
    shell, path = ["bash", "-eo", "pipefail", "-c"], bench.documents(count := bench.scaled(count))
    piped = " | ".join([f'{first} "$0"', *rest])
    bench.run(*shell, piped, bench.documents(1))  # fills the caches
    in_turn = [f'{first} "$0" > "$1-0"', *(f'{each} < "$1-{at}" > "$1-{at + 1}"' for at, each in enumerate(rest))]
    for how, text in ("One by one", "; ".join(in_turn)), ("In a pipe", piped):
        run = bench.run(*shell, text, path, OUT)
        figures = f"{run.seconds:.1f}", f"{run.cpu_seconds:.1f}", f"{run.runnable:.1f}", f"{run.megabytes:,.0f}"
        yield line(title, f"{count:,}", how, *figures)


def pipe(bench: Bench) -> Iterator[str]:
    commands = ["normalize", "perturb --attack homoglyph", "predict --device cpu", "segment --device cpu"]
    return _in_a_pipe(r"`normalize \| perturb \| predict \| segment`", commands, 500, bench)


def torch_pipe(bench: Bench) -> Iterator[str]:
    command = f"predict --device cpu --model {shlex.quote(bench.untrained('starbert', 'minilm'))}"
    return _in_a_pipe(r"`predict \| predict`, a model that runs in torch", [command] * 2, 150, bench)
