"""Training a transformer model: classifiers and segmenters, with one task or several."""

import re
import shutil
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import torch

from bmas_cli.errors import UsageError
from bmas_cli.inference.loading import load_model
from bmas_cli.models import backbones
from bmas_cli.models import encoder_files as files
from bmas_cli.models.catalog_encoders import SEQUENCE_LAYERS
from bmas_cli.models.encoder import Encoder
from bmas_cli.models.folder import MANIFEST, file_hash, open_folder
from bmas_cli.models.heads import HEADS
from bmas_cli.models.manifest import SEGMENT, Settings
from bmas_cli.models.network import Network
from bmas_cli.models.tokens import Reader
from bmas_cli.training.batches import Batches, Step, collate
from bmas_cli.training.examples import plain_example
from bmas_cli.training.job import Job, Training
from bmas_cli.training.loop import fit
from bmas_cli.training.objective import Objective
from bmas_cli.training.run import Lesson

_CHOICES = {
    "head": list(HEADS),
    "pooling": ["first", "mean"],
    "sequence": ["none", *SEQUENCE_LAYERS],
    "storage": list(files.STORAGE),
    "cpu_precision": ["float32", "int8"],
    "compile": ["auto", "always", "never"],
}
_TAGGER_SETTINGS = ("sequence", "hidden", "crf", "token_loss", "dropout", "dynamic_dropout")
_HEAD_SETTINGS = ("head", "pooling", "experts", "dropout")
# Compiling repays its time on runs that put about this many tokens times parameters through the layers.
_WORTH_COMPILING = 1e15


def _check(job: Job) -> None:
    settings = job.settings
    for key, choices in _CHOICES.items():
        if settings[key] not in choices:
            raise UsageError(f"unknown {key} {settings[key]!r}; use one of {', '.join(choices)}")
    if min(settings["batch_size"], settings["experts"], settings["window"] // 8) < 1:
        raise UsageError("batch_size and experts must be at least 1, and window at least 8")
    if settings["lora"] and settings["freeze"]:
        raise UsageError("--lora trains an adapter, and --freeze trains only heads; choose one")
    if job.manifest.architecture.endswith("crf") and SEGMENT not in job.manifest.tasks:
        raise UsageError(f"{job.manifest.architecture} is a segmenter; give it --target spans")


def _parameter_groups(network: Network, settings: Settings) -> list[dict[str, Any]]:
    """Each layer of the encoder learns at `layer_decay` times the rate of the one above it."""
    depth = network.encoder.config.num_hidden_layers
    groups: dict[float, list[Any]] = defaultdict(list)
    for name, weight in network.encoder.named_parameters():
        layer = re.search(r"\.(\d+)\.", name)
        below_top = depth - 1 - int(layer[1]) if layer else depth if "embed" in name else 0
        if weight.requires_grad:
            groups[settings["learning_rate"] * settings["layer_decay"] ** below_top].append(weight)
    heads = {"params": list(network.heads.parameters()), "lr": settings["head_learning_rate"]}
    return [heads, *({"params": weights, "lr": rate} for rate, weights in groups.items())]


def _teacher(job: Job) -> tuple[Network, Reader] | tuple[None, None]:
    if not job.settings["teacher"]:
        return None, None
    model = load_model(job.settings["teacher"])
    theirs = model.manifest.tasks
    shared = [
        name for name, task in job.manifest.tasks.items() if name in theirs and theirs[name].labels == task.labels
    ]
    if model.manifest.kind != "encoder" or not shared or model.manifest.settings["head"] == "implicit":
        raise UsageError(
            f"--teacher {model.name} must be a transformer model that has one of these tasks and its classes"
        )
    job.settings["teacher"] = model.signature
    return Network.load(model, job.device, shared), Reader.load(model.folder, model.manifest.settings["window"], True)


def _network(job: Job, source: str) -> tuple[Network, dict[str, Any] | None]:
    """The network to train, and the configuration of its adapter if it has one."""
    settings = job.settings
    torch.manual_seed(job.seed)
    backbone, adapter = (
        backbones.add_adapter(source, settings["lora_rank"])
        if settings["lora"]
        else (backbones.load_backbone(source), None)
    )
    config = backbone.config
    # RoBERTa and its kin number positions from past the padding token's.
    padding = getattr(getattr(backbone, "embeddings", None), "padding_idx", None)
    reserved = 0 if padding is None else padding + 1
    settings["window"] = min(settings["window"], getattr(config, "max_position_embeddings", 2**20) - reserved)
    settings["encoder_type"] = config.model_type
    settings["activation"] = getattr(config, "hidden_act", getattr(config, "hidden_activation", None))
    ropes = (getattr(config, "rope_parameters", None) or {}).values()
    scaled = any(not isinstance(rope, dict) or rope.get("rope_type", "default") != "default" for rope in ropes)
    settings["usual_attention"] = not (scaled or getattr(config, "is_decoder", False))
    for name, task in job.manifest.tasks.items():
        task.head = {key: settings[key] for key in (_TAGGER_SETTINGS if name == SEGMENT else _HEAD_SETTINGS)}
    network = Network(Encoder(backbone, settings["window"]), job.manifest.tasks)
    if settings["freeze"]:
        network.encoder.requires_grad_(False)
    elif job.device == "cpu":
        network.encoder.expose_dropout()
    if (Path(source) / MANIFEST).exists():  # go on from its heads where they fit
        for name, earlier in open_folder(Path(source)).manifest.tasks.items():
            if (ours := job.manifest.tasks.get(name)) and (ours.labels, ours.head) == (earlier.labels, earlier.head):
                network.load_head(name, Path(source))
    network.encoder.place(job.device)
    for layer in backbone.modules():
        if hasattr(layer, "lora_A") and network.encoder.packed:  # spares two casts of every activation
            layer.cast_input_dtype_enabled = False
            layer.base_layer.bfloat16()
    return network, adapter


def _save(job: Job, network: Network, reader: Reader, source: str, adapter: dict[str, Any] | None) -> None:
    stored = [name for name in files.ENCODER_FILES if (Path(source) / name).exists()]
    reader.save(job.folder)
    if job.settings["freeze"] and {files.WEIGHTS, files.ADAPTER} & set(stored):
        for name in stored:
            shutil.copyfile(Path(source) / name, job.folder / name)
    elif adapter:
        backbones.save_adapter(network.encoder.backbone, adapter, job.folder, job.settings["storage"])
    else:
        backbones.save_backbone(network.encoder.backbone, job.folder, job.settings["storage"])
    network.save_heads(job.folder)
    digest = files.encoder_hash({path.name: file_hash(path) for path in job.folder.iterdir()})
    for task in job.manifest.tasks.values():
        task.encoder = digest


def train(job: Job) -> Training:
    """Train by the job's settings."""
    _check(job)
    settings, source = job.settings, backbones.locate(job.settings["backbone"])
    if Path(source).is_dir():
        settings["backbone"] = Path(source).name
    network, adapter = _network(job, source)
    reader = backbones.load_reader(source, settings["window"], settings["truncate"])
    teacher, teacher_reader = _teacher(job)
    objective, batches = Objective(network, teacher, job), Batches(job, reader, teacher_reader)

    networks = [network, *objective.teachers]
    tokens = sum(map(len, job.train.texts)) / 4.5 * settings["epochs"]
    work = tokens * sum(weight.numel() for each in networks for weight in each.parameters())
    long_enough = work > _WORTH_COMPILING and not 0 < settings["time_limit"] < 60
    if settings["compile"] == "always" or (settings["compile"] == "auto" and long_enough):
        for each in networks:
            each.encoder.compile_layers()

    @cache
    def dev_steps() -> list[Step]:
        assert job.dev is not None
        examples = [plain_example(job.dev, index) for index in range(len(job.dev))]
        size = 2 * settings["batch_size"]
        return [
            collate(examples[start : start + size], job.manifest, reader) for start in range(0, len(examples), size)
        ]

    evaluate = (lambda: objective.evaluate(dev_steps())) if job.dev else None
    workers = min(job.jobs - 1, 14, batches.per_epoch // 8) if job.device == "cuda" else 0
    groups = _parameter_groups(network, settings)
    yield from fit(Lesson(objective, batches, batches.per_epoch, evaluate, groups, workers, settings["bfloat16"]), job)
    _save(job, network, reader, source, adapter)
