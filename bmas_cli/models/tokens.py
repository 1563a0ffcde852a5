"""From texts to the windows of token ids that an encoder reads."""

import gzip
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from bmas_cli.models.padding import special_frame
from bmas_cli.text.windows import even_windows, overlapping_windows

Ints = NDArray[np.integer]

TOKENIZER = "tokenizer.json.gz"


@dataclass
class Windows:
    """The windows of several texts, end to end, each with its special tokens."""

    ids: Ints
    lengths: Ints
    # The index of each window's text.
    owners: Ints

    @classmethod
    def of(cls, windows: Sequence[Ints], owners: Sequence[int]) -> "Windows":
        return cls(np.concatenate(windows), np.array([len(window) for window in windows]), np.array(owners))

    def split(self, flat: Any) -> list[Any]:
        """An array with a row for each token, as one array for each window."""
        return np.split(flat, np.cumsum(self.lengths)[:-1])

    def pool(self, logits: NDArray[np.floating]) -> NDArray[np.floating]:
        """For each text, the mean of its windows' logits. Unlike the maximum, it does not grow with length."""
        firsts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        return np.add.reduceat(logits, firsts) / np.bincount(self.owners)[:, None]


@dataclass
class Reader:
    """A tokenizer and a window size."""

    definition: str
    window: int
    # Whether to read the first window alone, as the papers do.
    truncate: bool = False

    @classmethod
    def load(cls, folder: Path, window: int, truncate: bool = False) -> "Reader":
        return cls(gzip.decompress((folder / TOKENIZER).read_bytes()).decode(), window, truncate)

    def save(self, folder: Path) -> None:
        (folder / TOKENIZER).write_bytes(gzip.compress(self.definition.encode(), mtime=0))

    def __reduce__(self) -> tuple[Any, ...]:
        return Reader, (self.definition, self.window, self.truncate)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        os.environ["TOKENIZERS_PARALLELISM"] = "false"  # the callers spread texts over the cores already
        tokenizer = Tokenizer.from_str(self.definition)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a "[SEP]" in a text is text
        return tokenizer

    @cached_property
    def frame(self) -> tuple[list[int], list[int]]:
        """The special tokens before and after a window."""
        return special_frame(*(self.tokenizer.encode("a", add_special_tokens=add).ids for add in (True, False)))

    def encode(self, text: str) -> tuple[list[int], Ints]:
        """The ids of a text's tokens, and the offset of each one's last character."""
        [encoding] = self.tokenizer.encode_batch([text], add_special_tokens=False)
        return encoding.ids, np.array([end - 1 for _, end in encoding.offsets], np.int64)

    def cuts(self, length: int, overlap: bool = False) -> list[tuple[int, int]]:
        """Where the windows over `length` tokens start and end. Overlapping ones always cover them all."""
        room = self.window - len(self.frame[0]) - len(self.frame[1])
        if overlap:
            return overlapping_windows(length, room)
        return [(0, min(length, room))] if self.truncate else even_windows(length, room)

    def framed(self, ids: list[int]) -> Ints:
        """One window."""
        return np.array(self.frame[0] + ids + self.frame[1] or [0], np.int32)

    def windows(self, texts: Sequence[Sequence[int]], overlap: bool = False) -> Windows:
        """The windows of tokenised texts."""
        cuts = [
            (owner, ids[start:end]) for owner, ids in enumerate(texts) for start, end in self.cuts(len(ids), overlap)
        ]
        return Windows.of([self.framed(list(ids)) for _, ids in cuts], [owner for owner, _ in cuts])

    def read(self, texts: list[str]) -> Windows:
        """The windows of texts."""
        return self.windows(
            [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        )
