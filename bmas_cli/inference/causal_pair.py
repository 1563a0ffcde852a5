"""The sums behind the zero-shot statistics, from a reference and a scoring language model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from bmas_cli.errors import UsageError
from bmas_cli.inference.pretrained import Tokenizer, padded_batches
from bmas_cli.models.calibration import Floats
from bmas_cli.models.devices import has_bfloat16
from bmas_cli.models.hub import load_config, load_network
from bmas_cli.text.windows import even_windows

# The logits of one batch on a GPU, and those that are worked on at a time: on a CPU, few enough to stay in its cache.
_BATCH_LOGITS = 2**29
_STEP_LOGITS = {"cpu": 2**18, "cuda": 2**26}
_CAUSAL = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


def token_terms(reference: torch.Tensor, scoring: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """For each row of logits: 1, log q of the target, and the mean and the variance of log q under p."""
    size = min(reference.shape[-1], scoring.shape[-1])  # models pad one vocabulary to different sizes
    p, log_q = reference[:, :size].softmax(-1, torch.float32), scoring[:, :size].log_softmax(-1, torch.float32)
    weighted = p.mul_(log_q)
    mean = weighted.sum(-1)
    variance = weighted.mul_(log_q).sum(-1) - mean.square()
    return torch.stack([torch.ones_like(mean), log_q.gather(1, targets[:, None])[:, 0], mean, variance], 1)


def _check_causal(name: str) -> None:
    # transformers would load BERT too, which sees the token that it is asked to predict, and half of BART.
    config = load_config(name)
    architecture = (config.architectures or ["ForCausalLM"])[0]
    if getattr(config, "is_encoder_decoder", False) or not architecture.endswith(_CAUSAL):
        raise UsageError(f"{name} is a {architecture}; name a causal language model, such as openai-community/gpt2")


class CausalPair:
    """Two models with one vocabulary. They may be the same model, which then runs once."""

    def __init__(self, reference: str, scoring: str, window: int, dtype: str, device: str, jobs: int) -> None:
        names = list(dict.fromkeys((reference, scoring)))
        for name in names:
            _check_causal(name)
        tokenizers = [Tokenizer(name) for name in names]
        self._tokenizer, self._device = tokenizers[0], device
        first, last = (
            {token: id for token, id in tokenizer.inner.get_vocab().items() if id < tokenizer.inner.vocab_size}
            for tokenizer in (tokenizers[0], tokenizers[-1])
        )
        if len(first.items() & last.items()) < 0.99 * len(first):  # tuning may rename a few reserved tokens
            raise UsageError(f"{reference} and {scoring} have different vocabularies; set both models, from one family")
        if dtype == "auto":
            dtype = "bfloat16" if has_bfloat16(device) else "float32"
        torch.set_num_threads(jobs)
        self._networks = [load_network(AutoModelForCausalLM, name, dtype).to(device) for name in names]
        self._window = min(window, *(self._tokenizer.limit(network.config) for network in self._networks))
        self._vocabulary = len(first)

    def _windows(self, ids: list[int]) -> list[tuple[list[int], int]]:
        """Windows that between them predict each token once, with how many tokens of each are only context."""
        lead = self._tokenizer.before
        room = self._window - len(lead)
        context = room // 8
        cuts = [(0, len(ids))] if len(ids) <= room else even_windows(len(ids), room - context)
        windows = [(lead + ids[max(start - context, 0) : end], end - start) for start, end in cuts]
        return [(window, max(len(window) - new, 1)) for window, new in windows if len(window) > 1]

    def _terms(self, ids: torch.Tensor) -> Any:
        """The terms of each token but the first of each row. Padding comes last, so it needs no mask."""
        inputs, targets = ids[:, :-1], ids[:, 1:].flatten()
        logits = [network(inputs, use_cache=False).logits.flatten(0, 1) for network in self._networks]
        step = max(1, _STEP_LOGITS[self._device] // self._vocabulary)
        parts = zip(logits[0].split(step), logits[-1].split(step), targets.split(step), strict=True)
        return torch.cat([token_terms(*part) for part in parts]).view(*inputs.shape, 4).cpu().numpy()

    @torch.inference_mode()
    def sums(self, texts: Sequence[str]) -> Floats:
        """One row of `token_terms`, summed, for each text."""
        encoded = self._tokenizer.encode(texts)
        windows = [(owner, *window) for owner, ids in enumerate(encoded) for window in self._windows(ids)]
        sums = np.zeros((len(texts), 4))
        tokens = _BATCH_LOGITS // self._vocabulary if self._device == "cuda" else 0
        for rows, ids in padded_batches([window for _, window, _ in windows], min(tokens, 2**14), 0, self._device):
            for row, terms in zip(rows, self._terms(ids), strict=True):
                owner, window, context = windows[row]
                sums[owner] += terms[context - 1 : len(window) - 1].sum(0, float)
        return sums
