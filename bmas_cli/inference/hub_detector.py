"""Any Hugging Face sequence classifier, as a detector."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from bmas_cli.errors import UsageError
from bmas_cli.inference.pretrained import Tokenizer, padded_batches
from bmas_cli.inference.reading import COSTLY_GLANCE, check_window, view_of
from bmas_cli.inference.scorer import Logits, Scorer
from bmas_cli.models.architecture import Architecture
from bmas_cli.models.folder import Model
from bmas_cli.models.hub import load_config, load_network
from bmas_cli.models.manifest import BINARY, Manifest, Settings, Task
from bmas_cli.records.labels import AI, HUMAN
from bmas_cli.text.windows import even_windows

_DEFAULTS = {"machine": None, "human": None, "window": 512, "view": "raw"}
_SUFFIX = "(generated|written|authored|produced|text)*"
_MACHINE = re.compile(rf"(ai|machine|llm|(chat)?gpt\d*|fake|synthetic|generated|artificial){_SUFFIX}")
_HUMAN = re.compile(rf"(human|real){_SUFFIX}")
_CUDA_TOKENS = 2**14


def _named(chosen: Any, labels: list[str]) -> set[int]:
    """The classes that a setting names, by label or else by number."""
    names = {str(index): index for index in range(len(labels))} | {label: index for index, label in enumerate(labels)}
    parts = [str(part).strip() for part in (chosen if isinstance(chosen, list) else str(chosen).split(","))]
    if not set(parts) <= names.keys():
        raise UsageError(f"{chosen} is not a class of this model; choose from {', '.join(labels)}")
    return {names[part] for part in parts}


def machine_classes(name: str, labels: list[str], machine: Any = None, human: Any = None) -> list[int]:
    """Which outputs mean a machine: those that the user names, or else those whose labels leave no doubt."""
    everything = set(range(len(labels)))
    if machine is not None and human is not None:
        raise UsageError("set machine or human, not both; the classes that are left are the other")
    if machine is not None or human is not None:
        found = everything - _named(human, labels) if machine is None else _named(machine, labels)
    else:
        plain = [re.sub(r"[\W_]", "", label.lower()) for label in labels]
        found = {index for index in everything if _MACHINE.fullmatch(plain[index])}
        if not all(_HUMAN.fullmatch(plain[index]) for index in everything - found):
            raise UsageError(
                f"the labels of {name} ({', '.join(labels[:12])}) do not say which means a machine; "
                "look it up in the model's card, and pass --set machine=LABEL or --set human=LABEL"
            )
    if len(labels) > 1 and found in (set(), everything):
        raise UsageError(f"{name} needs a human class and a machine class; name the latter with --set machine=LABEL")
    return sorted(found)


def describe(name: str, settings: Settings) -> Manifest:
    if unknown := settings.keys() - _DEFAULTS.keys():
        raise UsageError(f"{name} has no setting {min(unknown)!r}; choose from {', '.join(_DEFAULTS)}")
    settings = Architecture("hub_detector", "", _DEFAULTS).settings(name, settings)
    check_window(settings)
    config = load_config(name)
    if not (architecture := (config.architectures or ["bare model"])[0]).endswith("ForSequenceClassification"):
        raise UsageError(f"{name} is a {architecture}, not a sequence classifier; to train on it, use `bmas train`")
    labels = [str(label) for _, label in sorted(config.id2label.items())]
    settings |= {
        "source": str(Path(name).resolve()) if Path(name).is_dir() else name,
        "machine": machine_classes(name, labels, settings["machine"], settings.pop("human")),
    }
    return Manifest("hub_detector", architecture, {BINARY: Task([HUMAN, AI])}, settings, view_of(settings))


def _log_odds(logits: torch.Tensor, machine: list[int]) -> torch.Tensor:
    if logits.shape[1] == 1:
        return logits[:, 0] if machine else -logits[:, 0]
    human = [index for index in range(logits.shape[1]) if index not in machine]
    return logits[:, machine].logsumexp(1) - logits[:, human].logsumexp(1)


def scorer(model: Model, task: str, device: str, jobs: int) -> Scorer:
    """A text's log-odds are the mean of those of its windows, which are of equal length."""
    settings = model.manifest.settings
    torch.set_num_threads(jobs)
    tokenizer = Tokenizer(settings["source"])
    network = load_network(AutoModelForSequenceClassification, settings["source"]).to(device)
    before, after, pad = tokenizer.before, tokenizer.after, getattr(network.config, "pad_token_id", None)
    room = min(settings["window"], tokenizer.limit(network.config)) - len(before) - len(after)
    batch_tokens = _CUDA_TOKENS if device == "cuda" and pad is not None else 0

    @torch.inference_mode()
    def finish(texts: list[str]) -> Logits:
        encoded = [(owner, ids) for owner, ids in enumerate(tokenizer.encode(texts)) if ids]
        cuts = [(owner, ids[start:end]) for owner, ids in encoded for start, end in even_windows(len(ids), room)]
        windows, owners = [before + ids + after for _, ids in cuts], np.array([owner for owner, _ in cuts], int)
        log_odds = np.zeros(len(windows))
        for rows, ids in padded_batches(windows, batch_tokens, pad or 0, device):
            mask = torch.arange(ids.shape[1]) < torch.tensor([[len(windows[row])] for row in rows])
            logits = network(input_ids=ids, attention_mask=mask.long().to(device)).logits
            log_odds[rows] = _log_odds(logits, settings["machine"]).cpu().numpy()
        means = np.bincount(owners, log_odds, len(texts)) / np.maximum(np.bincount(owners, minlength=len(texts)), 1)
        return {BINARY: np.column_stack([np.zeros(len(texts)), means])}

    characters = 400_000 if device == "cuda" else 5000
    return Scorer(lambda batch: batch.texts, finish, batch_characters=characters, glance=COSTLY_GLANCE)
