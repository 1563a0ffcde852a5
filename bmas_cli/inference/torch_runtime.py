"""The torch runtime: every encoder on CUDA, and on the CPU those that have no ONNX graph."""

import os
import time
from collections.abc import Collection
from typing import Any

import numpy as np
import torch

from bmas_cli.console import note
from bmas_cli.errors import BmasError
from bmas_cli.inference.scorer import Logits
from bmas_cli.models.devices import is_out_of_memory
from bmas_cli.models.encoder import Pack
from bmas_cli.models.folder import Model
from bmas_cli.models.network import Network
from bmas_cli.models.tokens import Windows

_NO_ROOM = "the GPU has no room for {}; free it, or use --device cpu"


class TorchRuntime:
    """Gives the logits of each window or, for the segment task, of each token."""

    def __init__(self, model: Model, tasks: Collection[str], device: str, jobs: int) -> None:
        torch.set_num_threads(jobs if device == "cpu" else 1)
        try:
            self.network = Network.load(model, device, tasks)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise BmasError(_NO_ROOM.format(model.name)) from None
            raise
        # With its number, since each thread has a current GPU of its own, and this one will not run the batches.
        self.device = str(next(self.network.parameters()).device)
        self.batch_tokens = 2**17 if device == "cuda" else 2**14
        # The length of a stream is unknown, so layers are compiled once as much time has gone on running them as
        # compiling would take. That is never more than twice the cost of the best choice in hindsight.
        self.until_compiling: float | None = float(os.environ.get("BMAS_COMPILE_AFTER", 20))

    @torch.no_grad()
    def _run(self, ids: Any, lengths: Any, features: Any) -> Logits:
        if self.until_compiling is not None and self.until_compiling <= 0:
            self.network.encoder.compile_layers()
            self.until_compiling = None
        started = time.monotonic()
        extra = None if features is None else torch.from_numpy(features).to(self.device)
        outputs = self.network(Pack.of(ids, lengths, self.device), extra)
        logits = {task: tensor.cpu().numpy() for task, tensor in outputs.items()}
        if self.until_compiling is not None:
            self.until_compiling -= time.monotonic() - started
        return logits

    def __call__(self, windows: Windows, features: Any = None) -> Logits:
        edges = np.r_[0, np.cumsum(windows.lengths)]
        parts, start = [], 0
        while start < len(windows.lengths):
            end = max(start + 1, int(np.searchsorted(edges, edges[start] + self.batch_tokens, "right")) - 1)
            extra = None if features is None else features[windows.owners[start:end]]
            try:
                parts.append(self._run(windows.ids[edges[start] : edges[end]], windows.lengths[start:end], extra))
                start = end
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if end == start + 1:
                    raise BmasError(_NO_ROOM.format("even one window")) from None
                self.batch_tokens = int(edges[end] - edges[start]) // 2
                note(f"the GPU ran out of memory; going on with batches of {self.batch_tokens} tokens")
        return {task: np.concatenate([part[task] for part in parts]) for task in parts[0]}
