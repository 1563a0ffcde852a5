"""Find machine-written text.

    import bmas_cli as bmas

    for record in bmas.predict(bmas.read_records("essays.jsonl")):
        print(record["id"], record["prediction"]["label"])

The names in `__all__` are the Python API. Each is imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bmas_cli.errors import BmasError as BmasError
    from bmas_cli.evaluation.calibrate import calibrate as calibrate
    from bmas_cli.evaluation.evaluate import evaluate as evaluate
    from bmas_cli.evaluation.report import report as report
    from bmas_cli.features.featurize import featurize as featurize
    from bmas_cli.inference.loading import load_model as load_model
    from bmas_cli.inference.predict import predict as predict
    from bmas_cli.inference.reuse import keep_models as keep_models
    from bmas_cli.inference.segment import segment as segment
    from bmas_cli.records.reader import read_records as read_records
    from bmas_cli.records.writer import write_records as write_records
    from bmas_cli.text.normalize import normalize as normalize
    from bmas_cli.text.perturb import perturb as perturb
    from bmas_cli.training.split import split as split
    from bmas_cli.training.train import train as train

__version__ = "0.3.0"

_HOMES = {
    "BmasError": "errors",
    "calibrate": "evaluation.calibrate",
    "evaluate": "evaluation.evaluate",
    "featurize": "features.featurize",
    "keep_models": "inference.reuse",
    "load_model": "inference.loading",
    "normalize": "text.normalize",
    "perturb": "text.perturb",
    "predict": "inference.predict",
    "read_records": "records.reader",
    "report": "evaluation.report",
    "segment": "inference.segment",
    "split": "training.split",
    "train": "training.train",
    "write_records": "records.writer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
