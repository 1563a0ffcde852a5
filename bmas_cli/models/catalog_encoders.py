"""The transformer models. Each is an encoder, an optional sequence layer and a head, so only settings differ."""

from typing import Any

from bmas_cli.models.architecture import Architecture

BACKBONES = {
    "bert": "google-bert/bert-base-uncased",
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "deberta": "microsoft/deberta-v3-base",
    "modernbert": "answerdotai/ModernBERT-base",
    "deberta-large": "microsoft/deberta-v3-large",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
}
PAPER_BACKBONES = ("bert", "distilbert", "roberta", "deberta", "modernbert")
SEQUENCE_LAYERS = ("cnn", "rnn", "lstm", "bilstm", "bigru")

# The settings of the loop that trains every torch model.
LOOP: dict[str, Any] = {
    "epochs": 3.0,
    "batch_size": 32,
    "learning_rate": 2e-5,
    "weight_decay": 0.01,
    "schedule": "linear",
    "patience": 2,
    "evaluations": 1,
    "time_limit": 0.0,
    "checkpoint_seconds": 300.0,
    "average": 0.0,
}
_SHARED: dict[str, Any] = LOOP | {
    "backbone": "minilm",
    "view": "folded",
    "window": 512,
    "truncate": False,
    "dropout": 0.1,
    "head_learning_rate": 1e-3,
    "layer_decay": 1.0,
    "lora": False,
    "lora_rank": 16,
    "freeze": False,
    "storage": "float32",
    "cpu_precision": "float32",
    "balance": False,
    "crop": False,
    "noise": 0.0,
    "adversarial": 0.0,
    "splice": 0.0,
    "teacher": "",
    "teacher_weight": 0.7,
    "label_smoothing": 0.0,
    "task_weights": {},
    "compile": "auto",
    "bfloat16": True,
    "head": "linear",
    "pooling": "first",
    "experts": 6,
    "class_weights": False,
    "sequence": "none",
    "hidden": 256,
    "crf": False,
    "token_loss": 1.0,
    "dynamic_dropout": False,
}
_PAPER = {"view": "raw", "truncate": True, "head_learning_rate": 2e-5}


def _classifier(summary: str, head: str, paper: dict[str, Any] | None = None, **settings: Any) -> Architecture:
    defaults = _SHARED | {"head": head} | settings
    return Architecture("encoder", summary, defaults, _PAPER | (paper or {}))


def _segmenter(summary: str, backbone: str, sequence: str, **settings: Any) -> Architecture:
    tricks = {"crf": True, "layer_decay": 0.9, "dynamic_dropout": True}
    defaults = _SHARED | tricks | {"backbone": backbone, "sequence": sequence} | settings
    return Architecture("encoder", summary, defaults, {"view": "raw", "truncate": True, "token_loss": 0.0})


ENCODERS = {
    "plain": _classifier("A linear head on any encoder", "linear"),
    **{name: _classifier(f"A linear head on {BACKBONES[name]}", "linear", backbone=name) for name in PAPER_BACKBONES},
    "hardmoe": _classifier("A gate picks one linear expert for each text", "hardmoe", {"backbone": "bert"}),
    "softmoe": _classifier("A gate weighs all the linear experts", "softmoe", {"backbone": "deberta"}),
    "starbert": _classifier(
        "StarBERT: encoder, dropout, StarBlock2d, linear", "star", backbone="deberta-large", batch_size=8, epochs=1.0
    ),
    "implicit": _classifier(
        "The implicit method: the attacked text, and six features that compare it with its normalised form",
        "implicit",
        {"backbone": "bert"},
        view="raw",
    ),
    "crf": _segmenter("Segmenter: a CRF on any encoder", "minilm", "none"),
    **{
        f"{layer}-crf": _segmenter(f"Segmenter: {layer} and CRF on a frozen encoder", "deberta", layer, freeze=True)
        for layer in SEQUENCE_LAYERS
    },
    **{f"{name}-crf": _segmenter(f"Segmenter: a CRF on {name}", name, "none") for name in PAPER_BACKBONES},
    **{
        f"{name}-{layer}-crf": _segmenter(f"Segmenter: {layer} and CRF on {name}", name, layer)
        for name in PAPER_BACKBONES
        for layer in (SEQUENCE_LAYERS if name == "deberta" else ["bigru"])
    },
}
