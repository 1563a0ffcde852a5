"""The calibrate stage: a copy of a model, with thresholds fitted to the user's texts."""

import copy
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from bmas_cli.console import note, progress
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.evaluation import decoding, thresholds
from bmas_cli.inference.evidence import gather
from bmas_cli.inference.loading import load_model
from bmas_cli.inference.scoring import Scored, choose_task, score
from bmas_cli.models.calibration import DEFAULT_FPR, Calibration
from bmas_cli.models.decoder import Decoder
from bmas_cli.models.folder import Model, check_free, new_folder, seal
from bmas_cli.models.manifest import BINARY, SEGMENT
from bmas_cli.models.seen import load_seen
from bmas_cli.records.labels import HUMAN
from bmas_cli.records.record import Record, text_of, where
from bmas_cli.records.spans import AUTHORS, gold_spans, has_gold_spans, labels_at


def _author(record: Record, default: str | None = None) -> str:
    label = record.get("label", default)
    if label not in AUTHORS:
        raise BmasError(f"{where(record)}: the label is {label!r}; make it human or ai, or name its --input-format")
    return str(label)


def _human(records: Iterable[Record], text_key: str) -> Iterator[Record]:
    """Each human text once, since a copy is no new evidence. A record without a label counts as human."""
    texts, left_out = set(), 0
    for record in progress(records, "Calibrating"):
        words = hash(tuple(text_of(record, text_key).split()))
        mixed = has_gold_spans(record) and any(span["label"] == "ai" for span in gold_spans(record, text_key))
        if mixed or _author(record, "human") != "human" or words in texts:
            left_out += 1
        else:
            texts.add(words)
            yield record
    if left_out:
        note(f"left out {left_out} records that are repeats or not human")


def _judged(batches: Iterable[Scored], model: Model) -> Scored:
    """All the batches as one, less the texts that get no verdict and those that the model is known to have learnt."""
    parts = list(batches)
    if not parts:
        raise BmasError("there are no records to calibrate on; name a file, or pipe records in")
    seen = load_seen(model)
    learnt = np.array([digest in seen for part in parts for digest in part.hashes])
    if learnt.any():
        note(f"warning: at least {learnt.sum()} of these texts were in the training data; the rate will not hold")
    keep = np.flatnonzero(np.array([not failed for part in parts for failed in part.failed]) & ~learnt)
    records = [record for part in parts for record in part.records]
    logits = {task: np.concatenate([part.logits[task] for part in parts])[keep] for task in parts[0].logits}
    return Scored(
        [records[index] for index in keep], logits, np.concatenate([part.words for part in parts])[keep], [], []
    )


def _warn_if_readier(name: str, old: Calibration, new: Calibration, human: Scored) -> None:
    """A few plain texts can set a threshold far below the one that the model came with."""
    margins = old.margins(human.logits)
    before, after = (one.excess(margins, human.words, one.fpr) for one in (old, new))
    if np.median(after - before) > 0:
        note(
            f"warning: the new model accuses more readily than {name}, which called {(before > 0).sum()} of these "
            f"{len(margins)} texts ai; keep {name} if false accusations matter more than missed machine text"
        )


def _binary(
    model: Model, records: Any, dev: Any, fpr: float, by: str | None, how: dict[str, Any]
) -> tuple[Any, Record]:
    shape = Calibration(**model.manifest.tasks[BINARY].calibration or {})
    if dev is not None:
        both = _judged(score(dev, model, BINARY, **how), model)
        is_ai = np.array([_author(record) == "ai" for record in both.records])
        family = thresholds.fit_family_share(both.logits, is_ai)
        margins = Calibration(family=family).margins(both.logits)
        shape = replace(thresholds.fit_shape(margins, both.words, is_ai), family=family)
    human = _judged(score(_human(records, how["text_key"]), model, BINARY, **how), model)
    if by and not any(by in record for record in human.records):
        raise BmasError(f'no record has "{by}"; check --by')
    kinds = [str(record.get(by)) for record in human.records] if by else None
    fitted = thresholds.fit_bands(shape, shape.margins(human.logits), human.words, fpr, kinds)
    if dev is None and shape.fpr:
        _warn_if_readier(model.name, shape, fitted, human)
    return fitted, {
        "texts": len(human.records),
        "fpr": fpr,
        "lowest_fpr": fitted.lowest_fpr,
        "bands": len(fitted.bands),
    }


def _segment(model: Model, records: Any, dev: Any, fpr: float, how: dict[str, Any]) -> tuple[Any, Record]:
    shape, key = Decoder.of(model), how["text_key"]
    if dev is not None:
        texts = []
        for record, found in gather(dev, model, "word", **how):
            spans = gold_spans(record, key) if has_gold_spans(record) else [{"start": 0, "label": _author(record)}]
            if not found.failed:
                texts.append((found, np.array(labels_at(spans, found.starts)) == "ai"))
        shape = decoding.fit_shape(texts, fpr)
    # Words give a false stretch more room than sentences do, so the floor is set on them.
    human = [found for _, found in gather(_human(records, key), model, "word", **how) if not found.failed]
    return decoding.fit_floor(shape, human, fpr), {"texts": len(human), "fpr": fpr}


def _classes(model: Model, task: str, records: Any, how: dict[str, Any]) -> tuple[Any, Record]:
    scored, labels = _judged(score(records, model, task, **how), model), model.manifest.tasks[task].labels
    gold = [str(record.get(task, record.get("label"))) for record in scored.records]
    known = [index for index, label in enumerate(gold) if label in labels]
    if len(known) < 10 * len(labels):
        raise BmasError(f'only {len(known)} records have a "{task}" or "label" among {", ".join(labels)}; add more')
    outlines = scored.logits[SEGMENT][known] if SEGMENT in scored.logits else None
    classes, human = np.array([labels.index(gold[i]) for i in known]), [gold[i] == HUMAN for i in known]
    fitted = thresholds.fit_classes(scored.logits[task][known], classes, outlines, human)
    return fitted, {"texts": len(known), "temperature": fitted.temperature}


def calibrate(
    records: Iterable[Record],
    model: str | Path | Model,
    out: str | Path,
    *,
    task: str | None = None,
    fpr: float = DEFAULT_FPR,
    by: str | None = None,
    dev: Iterable[Record] | None = None,
    settings: Mapping[str, Any] | None = None,
    text_key: str = "text",
    device: str = "auto",
    jobs: int | None = None,
) -> Record:
    """Write the model folder `out`, and return a summary.

    For the binary and segment tasks, `records` are human texts, of which at most `fpr` will be accused. `dev` has other
    texts, of both classes, to fit all else to. For another task, `records` are labelled, and fit its probabilities.
    The field `by` names each text's kind of writer, none of which may be accused at over three times the rate.
    """
    if not 0 < fpr <= 0.5:
        raise UsageError(f"--fpr is a share of human texts, above 0 and at most 0.5, not {fpr:g}; 1% is 0.01")
    check_free(Path(out))
    model = copy.deepcopy(load_model(model, settings))
    tasks = model.manifest.tasks
    task = SEGMENT if SEGMENT in tasks and (task == SEGMENT or len(tasks) == 1) else choose_task(model, task)
    how = {"text_key": text_key, "device": device, "jobs": jobs}
    if by and task != BINARY:
        raise UsageError("--by is for the binary task; leave it out")
    if task == BINARY:
        fitted, summary = _binary(model, records, dev, fpr, by, how)
    elif task == SEGMENT:
        fitted, summary = _segment(model, records, dev, fpr, how)
    else:
        fitted, summary = _classes(model, task, records, how)
    tasks[task].calibration = asdict(fitted)
    with new_folder(Path(out)) as folder:
        for name in model.manifest.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(model.folder / name, folder / name)
        seal(folder, model.manifest)
    return {"model": Model(Path(out).name, model.manifest).signature, "task": task, **summary}
