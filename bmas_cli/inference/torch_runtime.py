"""The torch runtime: every encoder on CUDA, and on the CPU those that have no ONNX graph."""

import os
import time
from collections.abc import Collection
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch._dynamo.exc import TorchDynamoException

from bmas_cli.console import note
from bmas_cli.errors import BmasError
from bmas_cli.inference.scorer import Logits
from bmas_cli.models.encoder import Pack
from bmas_cli.models.folder import Model
from bmas_cli.models.network import Network
from bmas_cli.models.tokens import Windows

_NO_ROOM = "the GPU has no room for {}; free it, or use --device cpu"


def _is_out_of_memory(error: RuntimeError) -> bool:
    """Only torch's own allocator has a type for it. The driver, cuBLAS and cuDNN each have their words."""
    signs = "out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED"
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


class TorchRuntime:
    """Gives the logits of each window or, for the segment task, of each token."""

    def __init__(self, model: Model, tasks: Collection[str], device: str, jobs: int) -> None:
        torch.set_num_threads(jobs if device == "cpu" else 1)
        try:
            self.network = Network.load(model, device, tasks)
        except RuntimeError as error:
            if _is_out_of_memory(error):
                raise BmasError(_NO_ROOM.format(model.name)) from None
            raise
        # With its number, since each thread has a current GPU of its own, and this one will not run the batches.
        self.device = str(next(self.network.parameters()).device)
        self.batch_tokens = 2**17 if device == "cuda" else 2**14
        # The length of a stream is unknown, so layers are compiled once as much time has gone on running them as
        # compiling would take. That is never more than twice the cost of the best choice in hindsight.
        self.until_compiling: float | None = float(os.environ.get("BMAS_COMPILE_AFTER", 20))
        self.compiler_failed = False

    @torch.no_grad()
    def _run(self, ids: Any, lengths: Any, features: Any) -> Logits:
        if self.until_compiling is not None and self.until_compiling <= 0:
            self.network.encoder.compile_layers()
            self.until_compiling = None
        started = time.monotonic()
        extra = None if features is None else torch.from_numpy(features).to(self.device)
        with torch.compiler.set_stance("force_eager") if self.compiler_failed else nullcontext():
            outputs = self.network(Pack.of(ids, lengths, self.device), extra)
        logits = {task: tensor.cpu().numpy() for task, tensor in outputs.items()}
        if self.until_compiling is not None:
            self.until_compiling -= time.monotonic() - started
        return logits

    def _recover(self, error: RuntimeError, lengths: Any) -> None:
        """Prepare to try the windows of these lengths again, if there is any hope in that."""
        if isinstance(error, TorchDynamoException) and not self.compiler_failed:
            self.compiler_failed = True
            cause = str(error).strip().partition("\n")[0]
            note(f"torch could not compile the model ({cause}); going on without, which is slower")
        elif not _is_out_of_memory(error):
            raise error
        elif len(lengths) == 1:
            raise BmasError(_NO_ROOM.format("even one window")) from None
        else:
            self.batch_tokens = int(lengths.sum()) // 2
            note(f"the GPU ran out of memory; going on with batches of {self.batch_tokens} tokens")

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
                self._recover(error, windows.lengths[start:end])
        return {task: np.concatenate([part[task] for part in parts]) for task in parts[0]}
