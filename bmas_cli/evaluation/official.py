"""Each shared task's own metrics, as its organisers define them."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bmas_cli.errors import BmasError
from bmas_cli.evaluation.metrics import Array, classification_metrics
from bmas_cli.evaluation.raid import raid_metrics
from bmas_cli.evaluation.ranking import ranking_scores, score_levels
from bmas_cli.records.answers import semeval_index
from bmas_cli.records.labels import HUMAN
from bmas_cli.records.record import Record, where
from bmas_cli.records.results import Passage
from bmas_cli.records.spans import gold_spans, has_gold_spans
from bmas_cli.records.submissions import PAIRS, Submission, task_id
from bmas_cli.records.tasks import BINARY, TASKS, whole_number


class _Truth(NamedTuple):
    value: int
    domain: str
    attack: str


def _auroc(truth: Array, scores: Array) -> float | None:
    return float(ranking_scores(score_levels(truth, scores))["auroc"]) if 0 < truth.sum() < len(truth) else None


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def pan_metrics(truth: Array, scores: Array) -> dict[str, Any]:
    """PAN's five measures and their mean. A score of exactly 0.5 abstains."""
    yes, no = scores > 0.5, scores < 0.5
    hits, alarms, misses, abstained = (yes & truth).sum(), (yes & ~truth).sum(), (no & truth).sum(), (~yes & ~no).sum()
    five = {
        "roc-auc": _auroc(truth, scores),
        "brier": 1 - np.mean((scores.clip(0, 1) - truth) ** 2),
        "c@1": (hits + (no & ~truth).sum()) * (1 + abstained / len(truth)) / len(truth),
        "f1": _share(2 * hits, yes.sum() + truth.sum()),
        "f05u": _share(1.25 * hits, 1.25 * hits + 0.25 * (misses + abstained) + alarms),
    }
    five["mean"] = np.mean([value or 0.0 for value in five.values()])
    confusion = [[int((side & called).sum()) for called in (no, ~no)] for side in (~truth, truth)]
    return {name: None if value is None else round(float(value), 3) for name, value in five.items()} | {
        "confusion": confusion
    }


def _label_metrics(truth: Array, answers: Array) -> dict[str, float]:
    """The organisers' macro averages are over every class that is in the truth or in the answers."""
    scores = classification_metrics(truth.tolist(), answers.astype(int).tolist())
    share = len(scores["classes"]) / len(np.union1d(truth, answers))
    return {"macro_recall": scores["recall"] * share, "macro_f1": scores["f1"] * share, "accuracy": scores["accuracy"]}


class Gold:
    """A task's truth, gathered from records that were read in its format."""

    def __init__(self, task: str, text_key: str = "text") -> None:
        self.task, self._text_key = task, text_key
        self.truths: dict[str | int, _Truth] = {}

    def add(self, record: Record) -> None:
        name, label, names = task_id(record, self.task), record.get("label"), TASKS[self.task].labels or BINARY
        if self.task == "semeval-c":
            value = whole_number(label)
            if has_gold_spans(record) and (value is None or "source_id" in record):  # an attack moves only the spans
                spans = [Passage(**span) for span in gold_spans(record, self._text_key)]
                value = semeval_index(record[self._text_key], spans)
        elif self.task == PAIRS and label in names:
            if record["pair_side"] == 1:
                return
            value = int(label == HUMAN)
        else:
            value = names.index(label) if label in names else None
        if value is None:
            raise BmasError(f"{where(record)}: no gold label of {self.task}; use the task's labelled file, or --gold")
        if name in self.truths:
            raise BmasError(f"{where(record)}: the id {name!r} occurs twice; give each text an id of its own")
        domain, attack = str(record.get("domain", "all")), str(record.get("attack", "none"))
        self.truths[name] = _Truth(value, sys.intern(domain), sys.intern(attack))  # RAID has millions of rows

    def _columns(self, submission: Submission) -> tuple[Array, ...]:
        submission.check_ids(self.truths, "the gold")
        answers = submission.answers
        columns = map(np.array, zip(*self.truths.values(), strict=True))
        return np.array([answers[name] for name in self.truths], dtype=float), *columns

    def official(self, submission: Submission) -> dict[str, Any]:
        """The task's metrics. An id that only one side has is an error."""
        answers, truth, domains, attacks = self._columns(submission)
        if self.task in ("pan25-binary", PAIRS):
            return pan_metrics(truth == 1, answers)
        if self.task == "raid":
            return {"auroc": _auroc(truth == 1, answers)} | raid_metrics(answers, truth == 1, domains, attacks)
        if self.task == "semeval-c":
            return {"mean_absolute_error": float(np.abs(answers - truth).mean())}
        return _label_metrics(truth, answers)

    def usual(self, submission: Submission) -> dict[str, Any]:
        """Recall, F1, accuracy and MCC, if the task's answers can be read as labels."""
        if self.task in ("raid", "semeval-c"):
            return {}
        answers, truth, *_ = self._columns(submission)
        names = np.array([*(TASKS[self.task].labels or ("text1", "text2")), "uncertain"])
        if self.task in ("pan25-binary", PAIRS):
            answers = np.where(answers == 0.5, -1, answers > 0.5)
        return classification_metrics(names[truth].tolist(), names[answers.astype(int)].tolist())

    def watch(self, records: Iterable[Record], submission: Submission) -> Iterator[Record]:
        """Pass `records` on, noting the truth of each, and its answer in `submission`."""
        for record in records:
            self.add(record)
            submission.add(record)
            yield record


def evaluate_submission(
    lines: Iterable[Record], gold_records: Iterable[Record], task: str, key: str | None = None, text_key: str = "text"
) -> Record:
    """The metrics of a submission's lines, or of predicted records, against records read in the task's format."""
    gold, submission = Gold(task), Submission(task, key, text_key)
    for record in gold_records:
        gold.add(record)
    for line in lines:
        # The `label` of a predicted record is the truth, which would score perfectly.
        predicted = any(
            isinstance(value, dict) and value.keys() & {"probabilities", "spans"} for value in line.values()
        )
        (submission.add if key or predicted else submission.add_line)(line)
    official = gold.official(submission)
    return {"by": None, "value": None, "n": len(gold.truths), **gold.usual(submission), "official": official}
