"""Checking a manifest's JSON before it is trusted.

The dictionaries below list what every folder of format 1 has, and a model cannot run without. Add nothing to them: a
new setting is missing from older folders.
"""

from typing import Any, Literal, NotRequired, TypedDict

from msgspec import convert

from bmas_cli.models.calibration import Calibration, ClassCalibration
from bmas_cli.models.manifest import BINARY, SEGMENT, Manifest, Task


class _Classical(TypedDict):
    features: Literal["tfidf", "word2vec", "nela"]
    columns: int


class _Neural(_Classical):
    folds: int
    steps: int
    units: list[int]
    kernel: int
    dropout: float


class _Encoder(TypedDict):
    window: int
    truncate: bool
    cpu_precision: str
    encoder_type: str
    activation: Any


class _Head(TypedDict):
    head: str
    pooling: str
    dropout: float


class _Tagger(TypedDict):
    sequence: str
    hidden: int
    crf: bool
    dropout: float


class _Band(TypedDict):
    words: float
    count: int
    ranks: list[int]
    margins: list[float]
    floors: NotRequired[list[float]]


_SETTINGS = {"classical": _Classical, "neural": _Neural, "encoder": _Encoder}


def _check_calibration(name: str, task: Task) -> None:
    if name == SEGMENT:
        from bmas_cli.models.decoder import Decoder

        convert(task.calibration, Decoder | None)
    elif name == BINARY:
        convert(convert(task.calibration or {}, Calibration).bands, list[_Band])
    else:
        convert(task.calibration, ClassCalibration | None)


def check_types(fields: object) -> None:
    """Raise a ValueError that names the first field that is missing or has the wrong type."""
    manifest = convert(fields, Manifest)
    convert(manifest.settings, _SETTINGS.get(manifest.kind, dict))
    for name, task in manifest.tasks.items():
        _check_calibration(name, task)
        if manifest.kind == "encoder":
            convert(task.head, _Tagger if name == SEGMENT else _Head)
