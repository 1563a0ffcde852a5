"""Measure a bundled model against every quality target that it has, and print the figures as Markdown."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

from bmas_cli.evaluation.evaluate import evaluate
from bmas_cli.generation.splice import splice
from bmas_cli.inference.loading import load_model
from bmas_cli.inference.predict import predict
from bmas_cli.inference.segment import segment
from bmas_cli.models.devices import choose_device
from bmas_cli.records.labels import COLLAB
from bmas_cli.records.record import Record
from figures import HEADER, Figure, pan_recalls, share
from held_out import collaborations, pasted, read, unseen

Stage = Callable[..., Iterable[Record]]
Sets = dict[str, list[Record]]
FIVE = ("human", "openai", "anthropic", "llama", "deepseek")
LENGTHS = ((0, 49), (50, 99), (100, 199), (200, 399), (400, 650))
# Each is a lower bound, and tfidf has none of them.
TARGETS: dict[str, dict[str, float]] = {
    "softmoe": {"auroc": 0.998, "caught": 96, "family": 92.5, "paraphrase": 90, "mcc": 0.80, "high": 80},
    "modernbert": {"accuracy": 99.2, "caught": 99, "family": 94.6, "mcc": 0.88, "high": 80},
}


def run(stage: Stage, sets: Sets) -> Sets:
    """Several sets through one stage, so that the model loads once."""
    results = iter(list(stage(record for records in sets.values() for record in records)))
    return {name: [next(results) for _ in records] for name, records in sets.items()}


def metric(name: str, records: list[Record], key: str, least: float | None = None, percent: bool = False) -> Figure:
    result, scale = evaluate(records)[0], 100 if percent else 1
    low, high = result["intervals"][key]
    form = "{:.2f}%" if percent else "{:.4f}"
    return Figure(name, scale * result[key], len(records), None, least, (scale * low, scale * high), form)


def words(record: Record) -> int:
    return len(record["text"].split())


def having(label: str, records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record["label"] == label]


def flagged(records: Iterable[Record]) -> list[bool]:
    return [record["prediction"]["label"] == "ai" for record in records]


def marked(records: Iterable[Record]) -> list[bool]:
    return [record["segmentation"]["ai_fraction"] > 0 for record in records]


def long_texts(human: list[Record], length: int) -> list[Record]:
    """Human texts of about `length` words, each joined from documents of one source."""
    texts, growing, sizes = [], defaultdict(list), Counter[str]()
    for record in human:
        source = record["source"]
        growing[source].append(record["text"])
        sizes[source] += words(record)
        if sizes[source] >= length:
            texts.append({"text": "\n\n".join(growing.pop(source)), "label": "human"})
            sizes[source] = 0
    return texts


def binary(corpus: Path, stage: Stage, targets: dict[str, float], long: Sets) -> Iterator[Figure]:
    sets = {"test": read(corpus, "documents/test"), "odd": unseen(corpus, "documents", "report")}
    done = run(stage, sets | {"attacks": read(corpus, "attacks/unseen")} | long)
    test, odd = done["test"], done["odd"]
    human, machine = having("human", odd), having("ai", odd)
    yield metric("test: AUROC", test, "auroc", targets.get("auroc"))
    even_odds = [
        (r["prediction"]["probabilities"]["ai"] > 0.5) == (r["label"] == "ai")
        and r["prediction"]["label"] != "uncertain"
        for r in test
    ]
    yield share("test: accuracy at even odds", even_odds, least=targets.get("accuracy"))
    yield share("test: human texts called ai", flagged(having("human", test)))
    yield share("test: machine texts caught", flagged(having("ai", test)))
    yield share("test and unseen: uncertain", [r["prediction"]["label"] == "uncertain" for r in test + odd], most=1)
    yield metric("test: Brier score", test, "brier")
    yield metric("unseen: Brier score", odd, "brier")
    yield metric("unseen: AUROC", odd, "auroc")
    yield share("unseen: human texts called ai", flagged(human), most=1)
    caught = flagged(record for record in machine if words(record) >= 100)
    yield share("unseen: machine texts of 100 words or more caught", caught, least=targets.get("caught"))
    sure = [record for record in odd if record["prediction"]["confidence"] == "high"]
    high = [r["prediction"]["confidence"] == "high" for r in machine if r["prediction"]["label"] == "ai"]
    yield share("unseen: caught machine texts with high confidence", high, least=targets.get("high"))
    wrong = sum(flagged(having("human", sure)))
    yield share("unseen: human texts called ai with high confidence", [i < wrong for i in range(len(human))], most=0.1)
    name = "attacks/unseen: recall at 1% false positives"
    yield metric(name, done["attacks"], "recall_at_1pct_fpr", targets.get("paraphrase"), percent=True)
    yield share("attacks/unseen: caught at the default threshold", flagged(having("ai", done["attacks"])))
    for title, records in (("human called ai", human), ("machine caught", machine)):
        for source in sorted({record["source"] for record in records}):
            hits = flagged(record for record in records if record["source"] == source)
            most = None if records is machine else 100 * 4 / 78 if source == "argrewrite" else 3
            yield share(f"unseen, {source}: {title}", hits, most)
        for low, top in LENGTHS:
            yield share(f"unseen, {low}-{top} words: {title}", flagged(r for r in records if low <= words(r) <= top))
    for name in long:
        yield share(f"unseen, joined to {name} words: human called ai", flagged(done[name]))


def family(corpus: Path, stage: Stage, targets: dict[str, float]) -> Iterator[Figure]:
    five = [record for record in read(corpus, "documents/test") if record["family"] in FIVE]
    found = [(record["family"], record["prediction"]) for record in stage(five, task="family")]
    among = [gold == max(FIVE, key=said["probabilities"].get) and said["label"] != "uncertain" for gold, said in found]
    yield share("test, five families: accuracy, choosing among the five", among, least=targets.get("family"))
    yield share(
        "test, five families: accuracy, choosing among all nine", [gold == said["label"] for gold, said in found]
    )


def collab(corpus: Path, stage: Stage) -> Iterator[Figure]:
    sets = {
        "collab/test": read(corpus, "collab/test"),
        "collab/unseen": unseen(corpus, "collab", "report"),
        "unseen documents, splices and paraphrases": collaborations(
            unseen(corpus, "documents", "report"), unseen(corpus, "attacks", "report")
        ),
    }
    for name, records in run(partial(stage, task="collab"), sets).items():
        recalls = {
            label: share(
                f"{name}, {label}: recall", [r["prediction"]["label"] == label for r in having(label, records)]
            )
            for label in (*COLLAB, "ai")
            if having(label, records)
        }
        six = [figure for label, figure in recalls.items() if label != "ai"]
        of = sum(figure.of for figure in six)
        yield Figure(f"{name}: macro recall of {len(six)} classes", fmean(figure.value for figure in six), of)
        yield Figure(f"{name}: the same, as exported for PAN", fmean(pan_recalls(records)), of)
        if name != "collab/test":
            yield from recalls.values()


def segments(corpus: Path, stage: Stage, targets: dict[str, float], long: Sets) -> Iterator[Figure]:
    odd = unseen(corpus, "documents", "report")
    mixed = {
        "segments/unseen": unseen(corpus, "segments", "report"),
        "machine-then-human splices": list(splice(odd, patterns=["mh"])),
        "interleaved splices": list(splice(odd, patterns=["mix"])),
        "human texts with a pasted section": pasted(odd),
    }
    for level in ("sentence", "word"):
        done = run(
            partial(stage, level=level), mixed | {"human": having("human", odd)} | (long if level == "sentence" else {})
        )
        for name in mixed:
            yield metric(f"{name}, by {level}: MCC of words", done[name], "mcc", targets.get("mcc"))
        semeval = evaluate(done["segments/unseen"], task="semeval-c")[0]
        error = semeval["official"]["mean_absolute_error"]
        yield Figure(f"segments/unseen, by {level}: SemEval's mean absolute error", error, semeval["n"], form="{:.2f}")
        yield share(f"unseen, by {level}: human texts with a machine span", marked(done["human"]), most=2)
        for name in long.keys() & done.keys():
            yield share(f"unseen, joined to {name} words: human texts with a machine span", marked(done[name]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("model", help="a bundled name, or a folder of that name")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    corpus, model = arguments.corpus, load_model(arguments.model)
    targets, tasks = TARGETS.get(model.name, {}), model.manifest.tasks
    classify, divide = (partial(stage, model=model, device=arguments.device) for stage in (predict, segment))
    human = having("human", unseen(corpus, "documents", "report"))
    long = {f"{length:,}": long_texts(human, length) for length in (2_000, 20_000)}
    sections = {
        "binary": ("Human or ai", binary(corpus, classify, targets, long)),
        "family": ("Which model", family(corpus, classify, targets)),
        "segment": ("Where", segments(corpus, divide, targets, long)),
        "collab": ("Which kind of collaboration", collab(corpus, classify)),
    }
    print(f"Device: {choose_device(arguments.device)}.")
    for task, (title, figures) in sections.items():
        if task in tasks:
            print(f"\n### {title}\n\n{HEADER}", *figures, sep="\n", flush=True)


if __name__ == "__main__":
    main()
