"""The classical and neural models, which read features."""

from typing import Any

from bmas_cli.features.names import FIT_SETTINGS
from bmas_cli.models.architecture import Architecture
from bmas_cli.models.catalog_encoders import LOOP

_SHARED: dict[str, Any] = {
    "view": "folded",
    "features": "auto",
    "featurizer": "",
    **FIT_SETTINGS,
    "columns": 0,
    "class_weights": False,
    "balance": False,
    "crop": False,
}
_PAPER = {"view": "raw"}
_NEURAL: dict[str, Any] = {
    "columns": 5000,
    "batch_size": 64,
    "learning_rate": 1e-3,
    "weight_decay": 0.0,
    "schedule": "plateau",
    "folds": 3,
    "steps": 8,
    "units": [256, 128],
    "kernel": 5,
    "dropout": 0.3,
}
_LAYER_NAMES = {"cnn": "CNN", "rnn": "RNN", "lstm": "LSTM", "bilstm": "BiLSTM", "bigru": "BiGRU"}


def _classical(summary: str, **settings: Any) -> Architecture:
    return Architecture("classical", f"{summary}, on TF-IDF, Word2Vec or NELA", _SHARED | settings, _PAPER)


def _neural(name: str) -> Architecture:
    streams = " beside ".join(_LAYER_NAMES[layer] for layer in name.split("-"))
    return Architecture("neural", f"{streams} on TF-IDF, cross-validated", _SHARED | LOOP | _NEURAL, _PAPER)


FEATURE_MODELS: dict[str, Architecture] = {
    "lr": _classical("Logistic regression", c=20.0, iterations=300),
    "rf": _classical("A random forest", columns=10_000, trees=100, tree_rows=20_000, leaf_size=2),
    "xgb": _classical("XGBoost", columns=5000, trees=200, depth=6, learning_rate=0.2, bins=32),
    "lda": _classical("Linear discriminant analysis", ridge=0.5),
    "svm": _classical("A linear support vector machine", c=1.0, iterations=1000),
    **{name: _neural(name) for name in (*_LAYER_NAMES, "cnn-lstm", "cnn-bilstm", "cnn-bigru")},
}
