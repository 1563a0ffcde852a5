"""Compare designs for the collab task by leaving whole sources out.

A public backbone first becomes a detector on the sources that no fold has. Each design goes on from that, once for each
fold. The score is PAN's: macro recall over six classes, with `ai` mapped as `export` maps it.
Finished runs are not repeated.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from bmas_cli.evaluation.calibrate import calibrate
from bmas_cli.inference.predict import predict
from bmas_cli.records.labels import COLLAB
from bmas_cli.records.reader import read_records
from bmas_cli.records.record import Record
from bmas_cli.records.writer import write_records
from bmas_cli.training.train import train
from figures import pan_recalls
from held_out import collaborations, read

# Each fold leaves out sources that have all six classes between them, and keeps others that have them too.
FOLDS = {"A": {"mixset", "apt", "cheat", "cpseg"}, "B": {"detectrl", "lamp", "coauthor", "llmdetect"}}
# The first two learn from the collab corpus alone. The third learns as the bundled models do, from every domain.
DESIGNS = {"plain": "plain", "star": "starbert", "joint": "plain"}
JOINT = {"crop": True, "noise": 0.15, "splice": 0.2, "weight_decay": 0.05}
# The texts of each class from the sources that were kept, which show whether a model has learnt anything at all.
_CONTROL = 70


def without(sources: set[str], records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record["source"] not in sources]


def fit(
    design: str, left_out: set[str], backbone: str, examples: int, out: Path, arguments: argparse.Namespace
) -> Path:
    """A model that has learnt from so many examples of the other sources."""
    if not out.exists():
        joint = design == "joint"
        pool = read_records([arguments.records]) if joint else read(arguments.corpus, "collab/train")
        records = without(left_out, pool)
        settings = {"backbone": backbone, "balance": True, "learning_rate": 2e-4, "evaluations": 0, "truncate": True}
        settings |= {"epochs": examples / len(records), "batch_size": arguments.batch_size, "cpu_precision": "int8"}
        settings |= JOINT if joint else {}
        targets = ["label", "collab", "spans"] if joint else ["label"]
        list(train(records, DESIGNS[design], out, targets=targets, settings=settings, jobs=arguments.jobs))
    return out


def detector(arguments: argparse.Namespace) -> Path:
    """What every design starts from: the public backbone, taught as the bundled ones were, without any fold."""
    every = set().union(*FOLDS.values())
    return fit("joint", every, arguments.backbone, arguments.first_examples, arguments.out / "detector", arguments)


def models(design: str, fold: str, arguments: argparse.Namespace) -> dict[str, Path]:
    """A design's model for a fold and, if it has a segmenter, a copy that weighs the segmenter's outline."""
    joint, left_out = design == "joint", FOLDS[fold]
    start = str(detector(arguments))
    folder = fit(design, left_out, start, arguments.examples, arguments.out / f"{design}-{fold}", arguments)
    if not joint:
        return {design: folder}
    weighed = arguments.out / f"outline-{fold}"
    if not weighed.exists():
        dev = [without(left_out, read(arguments.corpus, f"{name}/dev")) for name in ("collab", "documents", "attacks")]
        calibrate(dev[0] + collaborations(*dev[1:]), folder, weighed, task="collab", jobs=arguments.jobs)
    return {design: folder, "joint, with the segmenter's outline": weighed}


def recalls(records: list[Record], model: Path, suffix: str, jobs: int | None) -> list[float]:
    answers = model.with_suffix(suffix)
    if not answers.exists():
        write_records(predict(records, model, task="collab", jobs=jobs), answers)
    return pan_recalls(read_records([answers]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("records", type=Path, help="what training_set.py wrote")
    parser.add_argument("out", type=Path)
    parser.add_argument("--backbone", default="minilm")
    parser.add_argument("--folds", nargs="+", default=list(FOLDS), choices=FOLDS)
    parser.add_argument("--designs", nargs="+", default=list(DESIGNS), choices=DESIGNS)
    parser.add_argument("--first-examples", type=int, default=400_000, help="how many the shared detector learns from")
    parser.add_argument("--examples", type=int, default=50_000, help="how many each design then learns from")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    held_out = read(arguments.corpus, "collab/test") + read(arguments.corpus, "collab/dev")

    print(f"| Design | Fold | {' | '.join(COLLAB)} | Macro recall | On the sources kept |\n|---|---|{'--:|' * 8}")
    for design in arguments.designs:
        for fold in arguments.folds:
            test = [record for record in held_out if record["source"] in FOLDS[fold] and record["label"] in COLLAB]
            kept = without(FOLDS[fold], held_out)
            control = [each for label in COLLAB for each in [r for r in kept if r["label"] == label][:_CONTROL]]
            for name, model in models(design, fold, arguments).items():
                new = recalls(test, model, ".jsonl", arguments.jobs)
                familiar = recalls(control, model, ".kept.jsonl", arguments.jobs)
                cells = (f"{value:.1f} |" for value in [*new, fmean(new), fmean(familiar)])
                print(f"| {name} | {fold} |", *cells, flush=True)


if __name__ == "__main__":
    main()
