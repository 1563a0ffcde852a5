"""Labelled records, checked and made ready to train on."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bmas_cli.console import note, printable, progress
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.models.manifest import BINARY, COLLAB, SEGMENT
from bmas_cli.models.seen import text_hash
from bmas_cli.parallel import map_chunks
from bmas_cli.records.labels import AI
from bmas_cli.records.labels import COLLAB as COLLAB_LABELS
from bmas_cli.records.record import Record, text_of, where
from bmas_cli.records.spans import AUTHORS, GOLD_REMEDY, gold_spans, has_gold_spans
from bmas_cli.text.fold import View, read_as
from bmas_cli.text.offsets import Edit, OffsetMap
from bmas_cli.text.screen import REASONS, screen

# The target of a record that has no label for a task.
UNLABELLED = -100
SPANS = "spans"
_COLLAB_CLASSES = {*COLLAB_LABELS, AI}

# Where each author's turn starts in the text as the model reads it, and whose it is (0 human, 1 ai).
Turns = list[tuple[int, int]]


@dataclass
class Dataset:
    """Parallel lists, one entry for each record."""

    records: list[Record] = field(default_factory=list)
    text_key: str = "text"
    # In the form that the model reads.
    texts: list[str] = field(default_factory=list)
    turns: list[Turns | None] = field(default_factory=list)
    failed: list[str | None] = field(default_factory=list)
    hashes: list[int] = field(default_factory=list)
    # For each classification task, the index of each record's class.
    targets: dict[str, NDArray[np.int64]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.records)


@dataclass
class Target:
    """A task, and the gold field that it is learnt from."""

    field: str
    labels: list[str]


def _read(view: View, items: list[tuple[str, Any]]) -> list[tuple[str, Turns | None, str | None, int]]:
    rows = []
    for original, spans in items:
        rounds: list[list[Edit]] = []
        text = read_as(original, view, rounds if spans else None)
        offsets = OffsetMap(*rounds)
        turns = [(offsets.forward(span["start"]), AUTHORS.index(span["label"])) for span in spans] if spans else None
        rows.append((text, turns, screen(text)[1], text_hash(text)))
    return rows


def load_dataset(records: Iterable[Record], view: View, text_key: str, spans: bool, jobs: int | None) -> Dataset:
    """Read every record into memory, with gold spans too if `spans`."""
    data = Dataset(text_key=text_key)
    for chunk, rows in map_chunks(
        partial(_read, view),
        progress(records, "Reading"),
        lambda record: (record[text_key], gold_spans(record, text_key) if spans and has_gold_spans(record) else None),
        weigh=lambda record: len(text_of(record, text_key)),
        chunk_weight=200_000,
        jobs=jobs,
    ):
        data.records += chunk
        for text, turns, failed, digest in rows:
            data.texts.append(text)
            data.turns.append(turns)
            data.failed.append(failed)
            data.hashes.append(digest)
    return data


def _label(record: Record, key: str) -> str | None:
    value = record.get(key)
    if isinstance(value, dict | list):
        raise BmasError(f'{where(record)}: "{key}" holds several values; a label is one string or integer')
    if value in (None, "") or (isinstance(value, float) and math.isnan(value)):
        return None
    return str(value).encode(errors="replace").decode()


def _classes(records: list[Record], key: str) -> set[str]:
    """The labels in use. They are opaque names, but a spreadsheet's "Human" must not pass for a class of its own."""
    firsts = {label: record for record in reversed(records) if (label := _label(record, key)) is not None}
    for label, record in firsts.items():
        if (usual := label.strip().lower()) != label and usual in AUTHORS:
            if usual in firsts:
                raise BmasError(f'{where(record)}: "{key}" is {label!r}, and elsewhere {usual!r}; spell it one way')
            note(f"warning: {label!r} is an opaque name; write {usual!r} if you mean the class that bmas knows")
    return set(firsts)


def find_targets(data: Dataset, fields: Sequence[str]) -> dict[str, Target]:
    """The task that each gold field defines. It is binary if the classes are human and ai."""
    if not len(data):
        raise BmasError("there are no records to train on; name a file, or pipe records in")
    targets = {}
    for key in fields:
        if key == SPANS:
            classes = {AUTHORS[author] for turns in data.turns for _, author in turns or ()}
        else:
            classes = _classes(data.records, key)
        if not classes:
            remedy = GOLD_REMEDY if key == SPANS else "name the gold field with --target"
            raise BmasError(f'{where(data.records[0])}: no "{key}", here or in any record; {remedy}')
        if len(classes) == 1:
            raise BmasError(f'every "{key}" is {min(classes)!r}; training needs examples of at least two classes')
        if classes == set(AUTHORS):
            task, labels = SEGMENT if key == SPANS else BINARY, list(AUTHORS)
        else:
            task = COLLAB if classes <= _COLLAB_CLASSES else key
            labels = sorted(classes, key=lambda label: (label != "human", len(label) * label.isdigit(), label))
        if task in targets or (task in (BINARY, SEGMENT) and labels != list(AUTHORS)):
            raise UsageError(f"--target {key} would be the task {task}, and that name is taken; rename the field")
        targets[task] = Target(key, labels)
    return targets


def assign_targets(data: Dataset, targets: dict[str, Target]) -> None:
    """Fill `data.targets`. Each record needs a label for at least one task, and only known ones."""
    labelled = np.array([turns is not None for turns in data.turns], bool)
    for task, target in targets.items():
        if task == SEGMENT:
            continue
        index = {None: UNLABELLED} | {label: number for number, label in enumerate(target.labels)}
        column = []
        for record in data.records:
            if (label := _label(record, target.field)) not in index:
                raise BmasError(
                    f"{where(record)}: the label {label!r} is not in the training data, which has "
                    f"{', '.join(target.labels[:20])}; add examples of it, or drop the record"
                )
            column.append(index[label])
        data.targets[task] = np.array(column, np.int64)
        labelled |= data.targets[task] != UNLABELLED
    if not labelled.all():
        wanted = " or ".join(f'"{target.field}"' for target in targets.values())
        raise BmasError(f"{where(data.records[labelled.argmin()])}: no {wanted}; label the record, or drop it")


def overlap(train: Dataset, dev: Dataset) -> int:
    """How many dev records share their text or their group with a training record."""
    hashes = set(train.hashes)
    groups = {str(record["group"]) for record in train.records if record.get("group") is not None}
    pairs = zip(dev.records, dev.hashes, strict=True)
    return sum(digest in hashes or str(record.get("group")) in groups for record, digest in pairs)


def usable_checks(data: Dataset) -> list[str]:
    """The checks to withhold verdicts on. A model that was taught tweets or Spanish is not kept from judging them."""
    failures = Counter(data.failed)
    return [check for check in REASONS if check == "empty" or failures[check] <= 0.05 * len(data)]


def summary(data: Dataset) -> dict[str, Any]:
    """What the manifest says of the training data."""
    sources = Counter(printable(str(record["source"])) for record in data.records if "source" in record)
    fingerprint = hashlib.sha256(np.array(sorted(data.hashes), "<u8").tobytes()).hexdigest()[:16]
    return {
        "records": len(data),
        "fingerprint": fingerprint,
        "sources": sorted(name for name, _ in sources.most_common(200)),
    }
