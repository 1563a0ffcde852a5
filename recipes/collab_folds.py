"""Compare designs for the collab task by leaving whole sources out. Every model starts from a public backbone.

The score is PAN's: macro recall over six classes, with `ai` mapped as `export` maps it. Finished runs are not repeated.
"""

import argparse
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


def without(sources: set[str], records: list[Record]) -> list[Record]:
    return [record for record in records if record["source"] not in sources]


def pool(design: str, arguments: argparse.Namespace) -> list[Record]:
    """All that a design may learn from."""
    collab = [{**record, "collab": record["label"]} for record in read(arguments.corpus, "collab/train")]
    if design != "joint":
        return collab
    ids = {record["id"] for record in collab}
    return [
        *({**r, "label": r["label"] if r["label"] in ("human", "ai") else None} for r in collab),
        *(record for record in read_records([arguments.records]) if record["id"] not in ids or "spans" in record),
    ]


def models(design: str, fold: str, arguments: argparse.Namespace) -> dict[str, Path]:
    """A design's model for a fold and, if it has a segmenter, a copy that weighs the segmenter's pattern."""
    folder, joint, left_out = arguments.out / f"{design}-{fold}", design == "joint", FOLDS[fold]
    if not folder.exists():
        records = without(left_out, pool(design, arguments))
        settings = {"backbone": arguments.backbone, "balance": True, "learning_rate": 2e-4, "evaluations": 0}
        settings |= {"epochs": arguments.examples / len(records), "batch_size": arguments.batch_size, "truncate": True}
        settings |= {"cpu_precision": "int8", **(JOINT if joint else {})}
        targets = ["label", "collab", "spans"] if joint else ["collab"]
        list(train(records, DESIGNS[design], folder, targets=targets, settings=settings, jobs=arguments.jobs))
    if not joint:
        return {design: folder}
    weighed = arguments.out / f"pattern-{fold}"
    if not weighed.exists():
        dev = [without(left_out, read(arguments.corpus, f"{name}/dev")) for name in ("collab", "documents", "attacks")]
        calibrate(dev[0] + collaborations(*dev[1:]), folder, weighed, task="collab", jobs=arguments.jobs)
    return {design: folder, "joint, with the segmenter's pattern": weighed}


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
    parser.add_argument("--examples", type=int, default=50_000, help="how many each model learns from")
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
