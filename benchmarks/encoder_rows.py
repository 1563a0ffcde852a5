"""The rows that set bmas's transformers beside those of the transformers library. Each runs on either device."""

import random
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from bench import OUT, Bench, ratio_line, script
from bmas_cli.generation.splice import splice
from bmas_cli.inference.loading import load_model
from bmas_cli.models.calibration import Calibration
from bmas_cli.models.folder import BUNDLED
from bmas_cli.models.tokens import Reader
from bmas_cli.records.reader import read_records
from bmas_cli.records.record import Record
from bmas_cli.text.fold import read_as
from measure import BMAS, Run

BASELINE = script("torch_baselines")
STEP = 32


def _title(stage: str, name: str, used: str) -> str:
    return f"`{stage}-{name}`" + ", random weights" * Path(used).is_absolute()


def _best_loop(bench: Bench, stage: str, model: str, path: Path, dtype: str) -> tuple[list[object], str]:
    """The command for transformers at its fastest settings, and those in words."""
    dtype, batch = bench.run(*BASELINE, "tune", model, path, bench.device, stage, dtype).last
    return [
        *BASELINE,
        "loop",
        model,
        path,
        bench.device,
        stage,
        dtype,
        batch,
    ], f"transformers, {dtype}, batches of {batch}"


def _labels_differing(model: str, ours: Path, theirs: Path) -> int:
    calibration = Calibration(**load_model(model).manifest.tasks["binary"].calibration or {})
    records = list(read_records([ours]))
    words = np.array([len(read_as(record["text"], "folded").split()) for record in records])
    margins = np.array([record["result"] for record in read_records([theirs])])
    opposites = np.where(calibration.excess(margins, words, calibration.fpr) > 0, "human", "ai")
    return sum(record["prediction"]["label"] == label for record, label in zip(records, opposites, strict=True))


def _ours(bench: Bench, stage: str, model: str, count: int) -> tuple[Run, Path]:
    command = [*BMAS, stage, "--device", bench.device, "--model", model]
    bench.run(*command, bench.documents(1))  # fills the caches
    output = bench.folder / f"{stage}-{Path(model).name}-{count}.jsonl"
    return bench.once(*command, bench.documents(count), keep=output), output


def whole(stage: str, name: str, count: int, dtype: str, bench: Bench) -> Iterator[str]:
    """Whole processes, start-up included."""
    model, count, theirs_output = bench.model(name), bench.scaled(count), bench.folder / "theirs.jsonl"
    ours, output = _ours(bench, stage, model, count)
    loop, about = _best_loop(bench, stage, model, bench.documents(count), dtype)
    theirs = bench.run(*loop, keep=theirs_output)
    if stage == "predict" and model == name:
        about += f"; {_labels_differing(model, output, theirs_output)} labels differ"
    yield ratio_line(_title(stage, name, model), about, count, ours, theirs)


def pipeline(bench: Bench) -> Iterator[str]:
    count = bench.scaled(300)
    ours, theirs = (
        _ours(bench, "predict", "softmoe", count)[0],
        bench.run(*BASELINE, "pipeline", bench.documents(count)),
    )
    yield ratio_line("`predict-softmoe`", "`pipeline()` with roberta-base-openai-detector", count, ours, theirs)


def stream(name: str, count: int, bench: Bench) -> Iterator[str]:
    """The rates at which a long stream runs, from text in to JSONL out. The baseline's is a third as long."""
    model, count = bench.model(name), bench.scaled(count, 3)
    # bmas compiles on streams longer than a benchmark can afford, so here it does so at once.
    command = [*BMAS, "predict", "--device", bench.device, "--model", model, bench.documents(count)]
    ours = bench.run(*command, env={"BMAS_COMPILE_AFTER": "0"})
    loop, about = _best_loop(bench, "predict", model, bench.documents(count // 3), "any")
    theirs = bench.run(*loop)
    texts = [read_as(record["text"], "folded") for record in bench.records[: min(count, 2000)]]
    tokens = len(Reader.load(load_model(model).folder, 512).read(texts).ids) / len(texts)
    title = f"{_title('stream', name, model)}: {ours.steady * tokens:,.0f} tokens a second"
    yield ratio_line(title, about, count, ours, theirs, (ours.steady, theirs.steady))


def _grouped(bench: Bench, tokenizer: str, steps: int) -> list[Record]:
    """Batches of like length, from short to long as the documents are, after one to warm up on.

    In this order they are what grouping by length makes of a large training set. Trainer's own grouping would put its
    longest batches first, and a few steps would see only those.
    """
    pool = list(islice(cycle(bench.records), STEP * (steps if bench.tiny else max(steps, 50))))
    reader = Reader.load(BUNDLED / tokenizer, 512)
    pool.sort(key=lambda record: len(reader.encode(record["text"])[0]))
    starts = [round((step + 0.5) * len(pool) / steps) - STEP // 2 for step in range(steps)]
    random.Random(0).shuffle(starts)
    return pool[:: len(pool) // STEP] + [record for start in starts for record in pool[start : start + STEP]]


def _rate(run: Run) -> float:
    """Documents a second after the first step. The seconds are rounded to a tenth."""
    return STEP * (run.last["step"] - 1) / max(run.last["seconds"], 0.05)


def _training(bench: Bench, architecture: str, backbone: str, path: Path) -> list[object]:
    shape = "--epochs", 1, "--batch-size", STEP, "--set", "truncate=true", "--set", "compile=always"
    places = "--device", bench.device, "--out", OUT, path
    return ["train", "--model", architecture, "--backbone", backbone, *shape, *places]


def train(name: str, steps: int, bench: Bench) -> Iterator[str]:
    backbone, steps = bench.backbone(name), bench.scaled(steps)
    path = bench.saved(f"train-{name}", _grouped(bench, "softmoe" if name == "minilm" else name, steps))
    ours = bench.run(*BMAS, *_training(bench, "plain", backbone, path))
    # Every padded step costs the same, so fewer will do.
    for options in [steps], [max(steps // 4, 1), "--paper"]:
        theirs = bench.run(*BASELINE, "trainer", backbone, path, bench.device, *options)
        rates = _rate(ours), _rate(theirs)
        yield ratio_line(_title("train", name, backbone), theirs.last["about"], STEP * steps, ours, theirs, rates)


def train_crf(steps: int, bench: Bench) -> Iterator[str]:
    backbone, count = bench.backbone("modernbert"), STEP * bench.scaled(steps)
    path = bench.saved("spliced", islice(cycle(splice(bench.records[: 3 * (count + STEP)])), count + STEP))
    command = _training(bench, "modernbert-bigru-crf", backbone, path)
    ours, theirs = bench.run(*BMAS, *command), bench.run(*BASELINE, "stock-crf", *command)
    title, rates = _title("train", "bigru-crf", backbone), (_rate(ours), _rate(theirs))
    yield ratio_line(title, "The same ModernBERT and BiGRU, with stock pytorch-crf", count, ours, theirs, rates)


def crf(bench: Bench) -> Iterator[str]:
    tokens = bench.scaled(512, 8)
    ours, theirs = (bench.run(*BASELINE, "crf", bench.device, tokens, *flag) for flag in ([], ["--stock"]))
    for job in ours.last:
        rates = STEP / ours.last[job], STEP / theirs.last[job]
        yield ratio_line(f"`crf`, {job}", f"pytorch-crf, on {tokens} tokens each", STEP, ours, theirs, rates)
