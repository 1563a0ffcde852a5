"""Scoring the `prediction` of records against their gold labels."""

from array import array
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from bmas_cli.errors import BmasError
from bmas_cli.evaluation.intervals import Bootstrap, Intervals
from bmas_cli.evaluation.metrics import (
    Array,
    classification_metrics,
    confusion_matrix,
    confusion_metrics,
    overall_scores,
)
from bmas_cli.evaluation.ranking import RECALL_KEYS, ranking_intervals, ranking_scores, score_levels
from bmas_cli.records.labels import AI, COLLAB, HUMAN, UNCERTAIN
from bmas_cli.records.record import Record, where
from bmas_cli.records.results import Prediction, prediction_of


def gold_field(record: Record, task: str | None) -> str:
    """The field that a task's gold labels are in: the one of the task's own name, or else `label`."""
    return task if task == "family" or (task and task in record) else "label"


@dataclass(frozen=True)
class Case:
    """One record's prediction beside the truth."""

    gold: str
    prediction: Prediction

    @classmethod
    def of(cls, record: Record, key: str, target: str | None) -> "Case":
        prediction = prediction_of(record, key)
        target = target or gold_field(record, prediction.task)
        if not isinstance(record.get(target), str | int | float) or record[target] == "":  # a blank cell is no class
            raise BmasError(f'{where(record)}: no gold label in "{target}"; name the field that holds it with --target')
        gold = str(record[target])
        if gold in COLLAB[1:] and prediction.probabilities.keys() == {HUMAN, AI}:
            gold = AI  # to a binary model, any part that a machine had counts
        elif target == "label" and str(record.get("task_label")) in prediction.probabilities:
            gold = str(record["task_label"])  # the model learnt a shared task's integers as they were
        return cls(gold, prediction)


class PredictionTally:
    """Gathers cases, and computes their metrics."""

    def __init__(self) -> None:
        self.gold: list[str] = []
        self._pairs: Counter[tuple[str, str]] = Counter()
        self._probabilities: dict[str, array[float]] = {}
        self._reasons: Counter[str] = Counter()
        self._trained_on = 0

    def add(self, case: Case) -> None:
        self.gold.append(case.gold)
        self._pairs[case.gold, case.prediction.label] += 1
        for name, probability in case.prediction.probabilities.items():
            self._probabilities.setdefault(name, array("d")).append(probability)
        self._trained_on += case.prediction.trained_on
        if case.prediction.label == UNCERTAIN:
            self._reasons[case.prediction.reason or "no reason given"] += 1

    @property
    def probabilities(self) -> dict[str, Array]:
        """Each class's probabilities, or nothing unless every case has them for the same classes."""
        columns = {name: np.array(values) for name, values in self._probabilities.items()}
        return columns if all(len(column) == len(self.gold) for column in columns.values()) else {}

    def machine_evidence(self) -> tuple[Array, Array] | None:
        """Whether each text is not human, and the probability of that; None unless there are texts of both kinds."""
        columns, machine = self.probabilities, np.array(self.gold) != HUMAN
        if HUMAN not in columns or len(columns) < 2 or machine.all() or not machine.any():
            return None
        return machine, np.sum([column for name, column in columns.items() if name != HUMAN], axis=0)

    def warnings(self) -> list[str]:
        """What a reader of the figures must know. Labels that have nothing in common are an error."""
        known = {*self._probabilities, *(guess for _, guess in self._pairs)} - {UNCERTAIN}
        foreign = sorted(set(self.gold) - known)
        found = []
        if self._probabilities and foreign:
            names = f"gold labels {', '.join(foreign[:8])} are not among the model's ({', '.join(sorted(known)[:12])})"
            if known.isdisjoint(self.gold) and (len(foreign) > 1 or foreign[0] not in (HUMAN, AI)):
                raise BmasError(f"the {names}; give integer labels their meaning with --input-format, or use --target")
            found.append(f"the {names}, so their texts count as misses; --classes leaves them out")
        if self._probabilities and not self.probabilities:
            found.append("the predictions do not all give probabilities for the same classes, so there is no AUROC")
        if self._trained_on:
            found.append(
                f"at least {self._trained_on} of these texts were in the model's training set (it recognises only a "
                "sample of that set), so the figures flatter it"
            )
        return found

    def _label_intervals(self, classes: int, bootstrap: Bootstrap) -> Intervals:
        _, matrix = confusion_matrix(self._pairs)
        unit = np.eye(max(len(matrix), 2))

        def margins_of_one(truth: Array, guess: Array) -> Array:
            return np.stack([unit[truth] * unit[guess], unit[truth], unit[guess]], axis=1)

        truth, guess = np.nonzero(matrix)
        rarest = np.argsort(matrix.sum(1)[:classes], kind="stable")[:8]  # a text of a rare class moves metrics most
        imagined = margins_of_one(np.tile(rarest, 2), np.concatenate([rarest, (rarest + 1) % len(unit)]))
        cells = margins_of_one(truth, guess)
        return bootstrap.of_cells(lambda sums: overall_scores(sums, classes), cells, matrix[truth, guess], imagined)

    def _probability_scores(self, result: dict[str, Any], bootstrap: Bootstrap) -> None:
        columns, gold, intervals = self.probabilities, np.array(self.gold), result["intervals"]
        names = sorted({*columns, *result["classes"]})
        errors = sum((columns.get(name, 0) - (gold == name)) ** 2 for name in names) / (2 if len(columns) == 2 else 1)
        result["brier"] = float(np.mean(errors))
        intervals["brier"] = bootstrap.of_mean(np.asarray(errors), (0, 1 if len(columns) == 2 else 2))
        if evidence := self.machine_evidence():
            levels = score_levels(*evidence)
            result |= {name: float(value) for name, value in ranking_scores(levels).items()}
            intervals |= ranking_intervals(levels, bootstrap)
        shared = [name for name in result["classes"] if name in columns]
        if len(result["classes"]) > 1 and shared and (len(columns) > 2 or not evidence):
            for name in shared:
                levels = score_levels(gold == name, columns[name])
                result["classes"][name]["auroc"] = float(ranking_scores(levels)["auroc"])
            result["auroc"] = float(np.mean([result["classes"][name]["auroc"] for name in shared]))
            intervals.pop("auroc", None)
            if len(columns) == 2:
                intervals["auroc"] = ranking_intervals(levels, bootstrap)["auroc"]
        if 1 < len(shared) < len(columns):
            best = np.array(shared)[np.argmax([columns[name] for name in shared], axis=0)]
            closed = classification_metrics(self.gold, best.tolist())
            result["among_gold_classes"] = {name: closed[name] for name in ("recall", "f1", "accuracy", "mcc")}

    def result(self, bootstrap: Bootstrap) -> dict[str, Any]:
        result = {"n": len(self.gold), **confusion_metrics(self._pairs)}
        result |= dict.fromkeys(["auroc", *RECALL_KEYS, "false_positive_rate", "brier"])
        result["uncertain"] = {"count": self._reasons.total(), "counted_as": "miss", "reasons": dict(self._reasons)}
        result["trained_on"] = self._trained_on
        result["intervals"] = self._label_intervals(len(result["classes"]), bootstrap)
        for name, scores in result["classes"].items():
            scores["recall_interval"] = bootstrap.of_share(self._pairs[name, name], scores["support"])
        if humans := result["classes"].get(HUMAN, {}).get("support"):
            accused = humans - self._pairs[HUMAN, HUMAN] - self._pairs[HUMAN, UNCERTAIN]
            result["false_positive_rate"] = accused / humans
            result["intervals"]["false_positive_rate"] = bootstrap.of_share(accused, humans)
        if self.probabilities:
            self._probability_scores(result, bootstrap)
        return result
