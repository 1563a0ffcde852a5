"""Scoring a stream of records, as a whole and in slices."""

import json
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any

from bmas_cli.errors import BmasError, UsageError
from bmas_cli.evaluation.intervals import Bootstrap
from bmas_cli.evaluation.official import Gold
from bmas_cli.evaluation.predictions import Case, PredictionTally
from bmas_cli.evaluation.segmentations import SegmentCase, SegmentTally
from bmas_cli.records.record import Record, as_record, listed, text_of
from bmas_cli.records.spans import has_gold_spans
from bmas_cli.records.submissions import Submission

MOST_SLICES = 1000
_LENGTHS = (0, 50, 100, 200, 500, 1000)
_LENGTH_NAMES = ("0-49", "50-99", "100-199", "200-499", "500-999", "1000+")


def _slice_value(record: Record, field: str, text_key: str) -> Any:
    """A field's value, or a nested one such as prediction.confidence; `length` is a range of word counts."""
    value: Any = record.get(field)
    if field == "length" and field not in record:
        return _LENGTH_NAMES[bisect_right(_LENGTHS, len(text_of(record, text_key).split(maxsplit=_LENGTHS[-1]))) - 1]
    if field not in record:
        value = record
        for part in field.split("."):
            value = value.get(part) if isinstance(value, dict) else None
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def _slice_order(value: Any) -> tuple[int, Any]:
    if value in _LENGTH_NAMES:
        return 0, _LENGTH_NAMES.index(value)
    return (0, value) if isinstance(value, int | float) else (1 + (value is None), str(value))


def _usual_key(record: Record) -> str:
    """A record with both results is scored on the one that it has the finer gold for."""
    segmented = "segmentation" in record and ("prediction" not in record or has_gold_spans(record))
    return "segmentation" if segmented else "prediction"


def evaluate(
    records: Iterable[Record],
    *,
    key: str | None = None,
    target: str | None = None,
    by: str | Sequence[str] = (),
    classes: str | Collection[str] = (),
    task: str | None = None,
    seed: int = 0,
    text_key: str = "text",
) -> list[Record]:
    """The metrics of all the records, and then those of each value of each field in `by`.

    `key` names the prediction or segmentation, and `target` the gold label. If `classes` are given, records with
    another gold label are left out. With `task`, the shared task in whose format the records were read, the first
    result also has its `official` metrics.
    """
    by, classes, records = listed(by), listed(classes), map(as_record, records)
    if task:
        gold, submission = Gold(task, text_key), Submission(task, key, text_key)
        records = gold.watch(records, submission)
        key = submission.key
    records = iter(records)
    if (first := next(records, None)) is None:
        raise BmasError("the input has no records; pipe in the output of bmas predict or bmas segment")
    key = key or _usual_key(first)
    segmented = key == "segmentation" or (isinstance(first.get(key), dict) and "spans" in first[key])
    if segmented and classes:
        raise UsageError("--classes is for predictions, not segmentations; leave it out")
    kind: Any = SegmentTally if segmented else PredictionTally
    whole = kind()
    slices: dict[str, dict[Any, Any]] = {field: defaultdict(kind) for field in by}
    models: Counter[str] = Counter()
    left_out = 0
    for record in chain([first], records):
        case = SegmentCase.of(record, key, target, text_key) if segmented else Case.of(record, key, target)
        if classes and isinstance(case, Case) and case.gold not in classes:
            left_out += 1
            continue
        whole.add(case)
        models[str(record[key].get("model") if isinstance(record[key], dict) else None)] += 1
        for field, tallies in slices.items():
            tallies[_slice_value(record, field, text_key)].add(case)
            if len(tallies) > MOST_SLICES:
                raise BmasError(f'"{field}" has more than {MOST_SLICES} values; give --by a field with fewer')
    if not models:
        raise BmasError(f"no record's gold label is one of {', '.join(classes)}; check --classes")
    warnings = whole.warnings()
    if len(models) > 1:
        warnings.append(f"the results come from {len(models)} different models; --by {key}.model separates them")
    warnings += [f'no record has "{field}"; check --by' for field, tallies in slices.items() if set(tallies) == {None}]
    about: Record = {"key": key, "models": sorted(set(models) - {"None"}), "left_out": left_out, "warnings": warnings}
    if task:
        about["official"] = gold.official(submission)
    return [{"by": None, "value": None, **whole.result(Bootstrap(seed)), **about}] + [
        {"by": field, "value": value, **tallies[value].result(Bootstrap(seed))}
        for field, tallies in slices.items()
        for value in sorted(tallies, key=_slice_order)
    ]
