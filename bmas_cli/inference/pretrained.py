"""The token ids that other people's Hugging Face models read."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer

from bmas_cli.models.hub import from_hub
from bmas_cli.models.padding import similar_lengths, special_frame


class Tokenizer:
    """A model's tokenizer, for texts of any length. Unlike a `Reader`, it needs no tokenizer.json."""

    def __init__(self, name: str) -> None:
        self.inner = from_hub(AutoTokenizer, name)
        framed, bare = (self.inner("a", add_special_tokens=special).input_ids for special in (True, False))
        self.before, self.after = special_frame(framed, bare)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Without special tokens: a text that spells one out is read as the letters that it has."""
        return self.inner(list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False).input_ids

    def limit(self, config: Any) -> int:
        """The most tokens that the model reads at once."""
        stated = int(self.inner.model_max_length)
        positions = getattr(config, "max_position_embeddings", None) or 0
        return positions - 2 if 0 < positions < stated else stated  # RoBERTa reserves two positions


def padded_batches(
    windows: Sequence[list[int]], tokens: int, pad: int, device: str
) -> Iterator[tuple[list[int], torch.Tensor]]:
    """The indices and the right-padded ids of windows of like length, up to `tokens` tokens or one window at a time."""
    for group in similar_lengths(np.array([len(window) for window in windows]), tokens):
        yield group.tolist(), pad_sequence([torch.tensor(windows[row]) for row in group], True, pad).to(device)
