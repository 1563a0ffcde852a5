"""The segment stage."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bmas_cli.inference.evidence import Evidence, gather
from bmas_cli.inference.loading import load_model
from bmas_cli.inference.verdicts import to_score, withheld
from bmas_cli.models.decoder import Decoder
from bmas_cli.models.folder import Model
from bmas_cli.models.manifest import SEGMENT
from bmas_cli.records.record import Record
from bmas_cli.records.spans import AUTHORS, boundaries, pattern, tile


def _segmentation(text: str, evidence: Evidence, decoder: Decoder) -> dict[str, Any]:
    path, bias = decoder.decode(evidence.sums, evidence.counts)
    firsts = np.flatnonzero(np.diff(path, prepend=-1))
    ai = path[firsts]
    spans = tile(zip(evidence.starts[firsts].tolist(), (AUTHORS[who] for who in ai.tolist()), strict=True), len(text))
    means = np.add.reduceat(evidence.sums, firsts) / np.add.reduceat(evidence.counts, firsts).clip(1) + bias
    # A stretch that was too weak to be called ai is part of a human span, whose score must stay below 0.5.
    for span, score in zip(spans, to_score(np.where(ai, means.clip(1e-9), means.clip(max=0))).tolist(), strict=True):
        span["score"] = score
    machine = sum(span["end"] - span["start"] for span in spans if span["label"] == "ai")
    return {
        "spans": spans,
        "boundaries": boundaries(text, spans) if len(spans) > 1 else [],
        "pattern": pattern(spans),
        "ai_fraction": machine / len(text),
    }


def segment(
    records: Iterable[Record],
    model: str | Path | Model = "softmoe",
    *,
    level: str = "sentence",
    text_key: str = "text",
    device: str = "auto",
    jobs: int | None = None,
) -> Iterator[Record]:
    """Yield each record with a `segmentation`, whose spans tile its text and change only between sentences or words."""
    model = load_model(model)
    decoder = Decoder.of(model) if SEGMENT in model.manifest.tasks else Decoder()
    for record, evidence in gather(records, model, level, text_key=text_key, device=device, jobs=jobs):
        text = record[text_key]
        if reason := withheld(record, evidence.failed):
            spans = [{**span, "score": 0.5} for span in tile([(0, "uncertain")], len(text))]
            found = {"spans": spans, "boundaries": [], "pattern": None, "ai_fraction": 0.0}
        else:
            found = _segmentation(text, evidence, decoder)
        yield {**record, "segmentation": found | {"fpr": decoder.fpr, "reason": reason, "model": model.signature}}
