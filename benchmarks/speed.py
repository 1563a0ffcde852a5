"""Time every stage of bmas on real documents, and print the tables of docs/speed.md.

    python benchmarks/speed.py DOCUMENTS... [--device cuda] [--only ROW...] [--tables ratios] [--scale 0.1]

Documents need `text` and `label`, and are repeated if there are too few. Nothing is downloaded: a backbone that is not
in the hub's cache is replaced by random weights, and the row says so.
"""

import argparse
import platform
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import encoder_rows
import stage_rows
from bench import Bench, line
from bmas_cli.parallel import usable_cores
from bmas_cli.records.reader import read_records
from measure import BMAS
from stages import STAGES

Rows = dict[str, Callable[[Bench], Iterator[str]]]

_WHOLE = {"predict-softmoe": 2000, "segment-softmoe": 1000, "predict-modernbert": 200}
RATIOS: Rows = {
    **{name: partial(encoder_rows.whole, *name.split("-"), count, "any") for name, count in _WHOLE.items()},
    **{name: partial(stage_rows.against_baseline, name) for name, stage in STAGES.items() if stage.baseline},
    "train-minilm": partial(encoder_rows.train, "minilm", 6),
    "crf": encoder_rows.crf,
}
SIZES: Rows = {name: partial(stage_rows.by_size, name) for name in STAGES}
PIPES: Rows = {"pipe": stage_rows.pipe, "pipe-torch": stage_rows.torch_pipe}
# These run only if they are named.
WEAKER: Rows = {
    **{
        f"{name}-float32": partial(encoder_rows.whole, *name.split("-"), count, "float32")
        for name, count in _WHOLE.items()
    },
    "predict-pipeline": encoder_rows.pipeline,
}
# These are sized for a GPU.
CUDA: Rows = {
    "stream-softmoe": partial(encoder_rows.stream, "softmoe", 200_000),
    "stream-modernbert": partial(encoder_rows.stream, "modernbert", 90_000),
    "train-modernbert": partial(encoder_rows.train, "modernbert", 300),
    "train-bigru-crf": partial(encoder_rows.train_crf, 100),
    "crf": encoder_rows.crf,
}
TABLES = {"ratios": RATIOS | WEAKER | CUDA, "sizes": SIZES, "pipes": PIPES}
# Each table's legend, and its columns. Those that hold words start with a space.
_HEADS = {
    "ratios": (
        "Rates are documents a second. Those with a ratio of CPU time are of whole processes, start-up included.",
        " Work| Baseline|Documents|bmas's rate|Baseline's rate|Ratio|Ratio of CPU time|Peak MB of each",
    ),
    "sizes": (
        "Each cell has the seconds, and the peak memory of all the processes together. Growth is that of the two from "
        "N / 10 to N records, and from W / 10 to W words. From Python, each call follows one that has loaded the "
        "model, so no start-up hides its growth; the memory is the peak of all the calls.",
        " Stage|N|W|1 record|1,000 records|N records|One text of W words|Growth with N|Growth with W",
    ),
    "pipes": (
        "Runnable threads have a core or are waiting for one.",
        " Stages|Documents| Run|Seconds|CPU seconds|Mean runnable threads|Peak MB",
    ),
}


def machine(bench: Bench) -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    parts = [f"{usable_cores()} cores of {names[0] if names else platform.machine()}"]
    if bench.device == "cuda":
        name = bench.run(sys.executable, "-c", "import torch; print(torch.cuda.get_device_name())").tail
        parts.append(name.decode().strip())
    parts += [f"{name} {version(name)}" for name in ("torch", "transformers", "onnxruntime")]
    seconds = min(bench.run(*BMAS, "--help").seconds for _ in range(5))
    return f"{', '.join(parts)}. `bmas --help` takes {seconds:.2f} s, at best of five."


def print_table(table: str, names: list[str], bench: Bench) -> list[str]:
    """Print each row as it finishes, and return the names of those that failed."""
    legend, columns, failed = _HEADS[table][0], _HEADS[table][1].split("|"), []
    rule = "|".join("---" if column.startswith(" ") else "--:" for column in columns)
    print(f"\n{legend}\n\n{line(*map(str.strip, columns))}\n|{rule}|", flush=True)
    for name in names:
        started = time.monotonic()
        try:
            for row in TABLES[table][name](bench):
                print(row, flush=True)
        except Exception:  # one row must not cost a long run the rest
            failed.append(name)
            print(line(f"`{name}`", "failed"), flush=True)
            traceback.print_exc()
        print(f"{table}: {name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    return failed


def main() -> None:
    every = list(dict.fromkeys(name for rows in TABLES.values() for name in rows))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("documents", type=Path, nargs="+")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="cuda has rows of its own")
    parser.add_argument("--only", nargs="+", choices=every, metavar="ROW", help=", ".join(every))
    parser.add_argument("--tables", nargs="+", choices=TABLES)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every number of documents and of words")
    parser.add_argument("--tiny", action="store_true", help="use tiny random encoders, to try the benchmark itself")
    arguments = parser.parse_args()
    cuda = arguments.device == "cuda"
    wanted = arguments.only or (CUDA if cuda else RATIOS | SIZES | PIPES)
    records = list(islice(read_records(arguments.documents), max(1000, round(100_000 * arguments.scale))))
    with tempfile.TemporaryDirectory() as folder:
        bench, failed = Bench(records, Path(folder), arguments.device, arguments.scale, arguments.tiny), []
        print(machine(bench), flush=True)
        for table in arguments.tables or (["ratios"] if cuda else TABLES):
            if names := [name for name in TABLES[table] if name in wanted]:
                failed += print_table(table, names, bench)
    sys.exit(f"failed: {' '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
