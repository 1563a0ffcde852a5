"""Every stage, as the benchmark runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from bench import OUT, Bench
from bmas_cli.records.reader import read_records
from bmas_cli.text.perturb import perturb
from measure import BMAS

_FILES_IN_BATCH = 10


def _attacked(bench: Bench, path: Path) -> Path:
    count = sum(1 for _ in read_records([path]))
    attacks = "all" if count > 1 else "homoglyph"
    return bench.saved(f"attacked-{path.stem}", islice(perturb(read_records([path]), attacks=attacks), count))


def _human(bench: Bench, path: Path) -> Path:
    """Texts that pass for human: the stages that take no others have as much to do whoever wrote them."""
    return bench.saved(f"human-{path.stem}", ({**record, "label": "human"} for record in read_records([path])))


def _predicted(bench: Bench, path: Path) -> Path:
    bench.once(*BMAS, "predict", "--model", "tfidf", path, "-o", predicted := path.with_name(f"predicted-{path.name}"))
    return predicted


def _sharded(bench: Bench, path: Path) -> Path:
    (folder := path.with_suffix("")).mkdir(exist_ok=True)
    rows = path.read_bytes().splitlines(keepends=True)
    for number in range(min(_FILES_IN_BATCH, len(rows))):
        (folder / f"{number}.jsonl").write_bytes(b"".join(rows[number::_FILES_IN_BATCH]))
    return folder


@dataclass
class Stage:
    # With {model} for `model` or its stand-in, {url} for a scripted LLM and {out} for a new path.
    command: str
    # The same in Python, for api.py.
    call: str
    # The most records, and the most words in one text.
    records: int = 100_000
    words: int = 500_000
    # The command of baselines.py that has the stage's name, in words, and the records that the two are compared on.
    baseline: str = ""
    compared_on: int = 0
    # What the baseline takes after its input.
    baseline_arguments: tuple[str, ...] = ()
    # The fewest records that the stage accepts.
    least: int = 1
    model: str = ""
    # From a file of documents to the stage's input.
    prepare: Callable[[Bench, Path], Path] = lambda _, path: path


def _with_model(command: str, model: str, records: int, words: int, **more: Any) -> Stage:
    call = f"bmas.{command}(records, '{{model}}', device='cpu')"
    return Stage(f"{command} --device cpu --model {{model}}", call, records, words, model=model, **more)


STAGES = {
    "normalize": Stage(
        "normalize", "bmas.normalize(records)", baseline="A table of letters, and SymSpell", compared_on=10_000
    ),
    "perturb-homoglyph": Stage(
        "perturb --attack homoglyph",
        "bmas.perturb(records, attacks='homoglyph')",
        baseline="A plain loop that moves no spans",
    ),
    "perturb-synonym": Stage("perturb --attack synonym", "bmas.perturb(records, attacks='synonym')"),
    "featurize-nela": Stage(
        "featurize --features nela",
        "bmas.featurize(records, 'nela')",
        10_000,
        baseline="A plain loop over the tagger and VADER alone",
        compared_on=3000,
    ),
    "featurize-implicit": Stage(
        "featurize --features implicit",
        "bmas.featurize(records, 'implicit')",
        10_000,
        baseline="A plain loop over the libraries",
        compared_on=18_000,
        prepare=_attacked,
    ),
    "featurize-tfidf": Stage(
        f"featurize --features tfidf --fit {OUT}",
        "bmas.featurize(records, 'tfidf', fit=out)",
        10_000,
        baseline="TfidfVectorizer, with the same settings",
    ),
    "predict-tfidf": _with_model(
        "predict",
        "tfidf",
        100_000,
        500_000,
        baseline="A scikit-learn pipeline with as many terms",
        baseline_arguments=("{folder}/tfidf.pickle",),
    ),
    "predict-softmoe": _with_model("predict", "softmoe", 1000, 50_000),
    "predict-modernbert": _with_model("predict", "modernbert", 100, 10_000),
    "segment-softmoe": _with_model("segment", "softmoe", 1000, 50_000),
    "split": Stage(
        "split", "bmas.split(records)", baseline="GroupShuffleSplit, which finds no copies and evens no labels"
    ),
    "evaluate": Stage(
        "evaluate", "bmas.evaluate(records)", baseline="scikit-learn's metrics, without intervals", prepare=_predicted
    ),
    "export": Stage(
        "export --format pan25-binary",
        "export(records, 'pan25-binary').write(out)",
        baseline="A plain loop that checks nothing",
        prepare=_predicted,
    ),
    "report": Stage("report", "bmas.report(records, out)", 10_000, prepare=_predicted),
    "calibrate": Stage(
        f"calibrate --model tfidf --out {OUT}", "bmas.calibrate(records, 'tfidf', out)", least=120, prepare=_human
    ),
    "train-lr": Stage(
        f"train --model lr --out {OUT}",
        "bmas.train(records, 'lr', out)",
        10_000,
        baseline="A scikit-learn pipeline with the same settings",
        baseline_arguments=(OUT,),
        least=20,
    ),
    "batch": Stage(
        f"batch 'predict --model tfidf' --out {OUT}",
        "batch(Chain.parse('predict --model tfidf'), [path], out)",
        baseline=f"`xargs -P` over `bmas predict --jobs 1`, on {_FILES_IN_BATCH} files",
        baseline_arguments=(OUT,),
        prepare=_sharded,
    ),
    "generate": Stage(
        f"generate --model scripted --base-url {{url}} --cache {OUT}",
        "generate(records, Endpoint('scripted', base_url='{url}', cache=out))",
        1000,
        50_000,
        baseline="The openai client on as many threads, caching and checking nothing",
        baseline_arguments=("{url}",),
        prepare=_human,
    ),
}
