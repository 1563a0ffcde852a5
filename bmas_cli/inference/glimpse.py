"""Glimpse: Fast-DetectGPT on a model that shows only its top few probabilities, with the rest estimated."""

import re
from contextlib import ExitStack
from typing import Any

import numpy as np

from bmas_cli.errors import BmasError, UsageError
from bmas_cli.generation.endpoint import Endpoint
from bmas_cli.generation.outcomes import Rejected
from bmas_cli.inference import zero_shot_statistics as statistics
from bmas_cli.inference.reading import COSTLY_GLANCE
from bmas_cli.inference.scorer import Logits, Scorer
from bmas_cli.models.calibration import Floats
from bmas_cli.models.folder import Model
from bmas_cli.models.manifest import Manifest, Settings

# About 512 tokens, ending at a word if possible.
_WINDOW = re.compile(r".{1,2400}(?=\s|\Z)|.{2400}", re.DOTALL)
_MOST_RANKS = 10_000
_BISECTIONS = 50


def _endpoint(settings: Settings) -> Endpoint:
    # Never both: a model folder from a stranger could then send a provider's key to any address.
    if not settings["model"] or bool(settings["provider"]) == bool(settings["base_url"]):
        raise UsageError("glimpse needs --set model=NAME, and either --set provider=openai or --set base_url=URL")
    return Endpoint(
        settings["model"],
        settings["provider"] or None,
        settings["base_url"] or None,
        concurrency=settings["concurrency"],
    )


def describe(name: str, settings: Settings) -> Manifest:
    _endpoint(settings)
    if not 1 <= settings["top_k"] < settings["ranks"] <= _MOST_RANKS:
        raise UsageError(f"top_k must be at least 1 and below ranks, which can be at most {_MOST_RANKS}")
    return statistics.manifest("glimpse", name, settings)


def geometric_moments(top: Floats, ranks: int) -> tuple[Floats, Floats]:
    """The mean and variance of the log-probability, for each row of the highest log-probabilities, in order.

    The other ranks decay geometrically from the last one known, at the rate that makes all of them sum to 1.
    """
    steps = np.arange(1, ranks - top.shape[1] + 1)
    rest, last = 1 - np.exp(top).sum(1), np.exp(top[:, -1])
    decay = np.full(len(top), 0.5)
    for halving in range(2, _BISECTIONS):
        tail = last * decay * (1 - decay ** len(steps)) / (1 - decay)
        decay += np.where(tail < rest, 1, -1) * 0.5**halving
    logs = np.hstack([top, top[:, -1:] + np.log(decay)[:, None] * steps])
    logs -= np.log(np.exp(logs).sum(1, keepdims=True))
    weighted = np.exp(logs) * logs
    mean = weighted.sum(1)
    return mean, (weighted * logs).sum(1) - mean**2


def window_sums(response: dict[str, Any], prompt: str, settings: Settings) -> Floats:
    """The four sums over the tokens of an echoed prompt that follow the prefix."""
    echo = response["choices"][0]["logprobs"]
    offsets = echo["text_offset"]
    if offsets[0]:
        raise ValueError("the prompt is not echoed")
    # vLLM's offsets count a start token's letters. llama-cpp-python writes on after the prompt, like any machine.
    first = (echo.get("tokens") or [""])[0]
    start = len(first) if first.startswith("<") and not prompt.startswith(first) else 0
    rows = [
        (chosen, sorted(top.values(), reverse=True)[: settings["top_k"]])
        for offset, chosen, top in zip(offsets, echo["token_logprobs"], echo["top_logprobs"], strict=True)
        if len(settings["prefix"]) <= offset - start < len(prompt) and chosen is not None and top
    ]
    sums = np.array([len(rows), sum(chosen for chosen, _ in rows), 0, 0], float)
    for known in {len(top) for _, top in rows}:  # fewer than top_k where two tokens print alike
        tops = np.array([top for _, top in rows if len(top) == known], float)
        sums[2:] += np.sum(geometric_moments(tops, settings["ranks"]), axis=1)
    return sums


def scorer(model: Model, task: str, device: str, jobs: int) -> Scorer:
    from bmas_cli.generation.client import Client

    settings, stack = model.manifest.settings, ExitStack()
    client = stack.enter_context(Client(_endpoint(settings)))
    url = client.endpoint.url

    def ask(window: str) -> Floats:
        prompt = settings["prefix"] + window
        fields = {"prompt": prompt, "max_tokens": 0, "echo": True, "logprobs": settings["top_k"]}
        try:
            return window_sums(client.call("/completions", fields), prompt, settings)
        except Rejected as rejection:
            cause = str(rejection)
        except (LookupError, TypeError, ValueError, AttributeError):
            cause = "no log-probabilities for the prompt"
        raise BmasError(f"{url}: {cause}; glimpse needs a completions model that supports echo with logprobs")

    def finish(texts: list[str]) -> Logits:
        windows = [(owner, window) for owner, text in enumerate(texts) for window in _WINDOW.findall(text)]
        sums = np.zeros((len(texts), 4))
        for (owner, _), part in zip(windows, client.map(ask, (window for _, window in windows)), strict=True):
            sums[owner] += part
        return statistics.logits("glimpse", sums)

    return Scorer(lambda batch: batch.texts, finish, batch_characters=100_000, close=stack.close, glance=COSTLY_GLANCE)
