"""The CPU runtime: ONNX Runtime for the encoder and numpy for the heads. It imports no torch once its cache is warm."""

import os
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

# ONNX Runtime reports to Microsoft from the moment it is imported, before disable_telemetry_events can be called.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

from bmas_cli.cache import cached
from bmas_cli.inference.scorer import Logits
from bmas_cli.models import encoder_files as files
from bmas_cli.models.folder import Model
from bmas_cli.models.heads_math import head_logits
from bmas_cli.models.manifest import SEGMENT
from bmas_cli.models.tokens import Windows

# Part of each cached graph's name. Raise it when onnx_graphs.py changes.
_GRAPH_VERSION = 1
# Protocol buffers hold 2 GB.
_MOST_BYTES = 2**30
_LONG_TOKENS = 3000


def can_run(model: Model, tasks: Collection[str]) -> bool:
    """Whether there is a graph for the model's encoder, and arithmetic for its heads."""
    settings, weights = model.manifest.settings, model.folder / files.WEIGHTS
    simple = all(
        head["sequence"] == "none" if task == SEGMENT else head["head"] in ("linear", "hardmoe", "softmoe")
        for task in tasks
        for head in [model.manifest.tasks[task].head]
    )
    small = weights.stat().st_size < _MOST_BYTES if weights.exists() else settings["cpu_precision"] == "int8"
    usual = settings["activation"] == "gelu" and settings.get("usual_attention", True)
    return simple and small and usual and settings["encoder_type"] in ("bert", "modernbert")


def _graph(model: Model, first_only: bool) -> bytes:
    from bmas_cli.inference.onnx_graphs import build_graph

    if files.WEIGHTS in model.manifest.files:
        config, weights = files.read_json(model.folder / files.CONFIG), files.load_weights(model.folder / files.WEIGHTS)
    else:
        from bmas_cli.models.backbones import load_backbone

        backbone = load_backbone(str(model.folder))
        config, weights = (
            backbone.config.to_dict(),
            {key: value.numpy() for key, value in backbone.state_dict().items()},
        )
    settings = model.manifest.settings
    int8 = settings["cpu_precision"] == "int8"
    return build_graph(config, weights, window=settings["window"], int8=int8, first_only=first_only)


def _session(graph: Path | bytes, unsigned: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a text to a thread scales better than a matrix to several
    options.log_severity_level = 4
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned)))
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _cached_session(name: str, build: Callable[[], bytes], unsigned: bool = False) -> Any:
    path = cached(f"{name}-{_GRAPH_VERSION}.onnx", lambda draft: draft.write_bytes(build()))
    try:
        return _session(path, unsigned)
    except Exception:  # the cached file is damaged, for which ONNX Runtime has several error types
        path.unlink(missing_ok=True)
        return _session(build(), unsigned)


def _probe() -> bytes:
    from bmas_cli.inference.onnx_graphs import build_probe

    return build_probe()


def _int8_overflows() -> bool:
    """Whether sums of int8 products saturate here, as they do on x86 without VNNI. The cure is slower, so we ask."""
    [mean] = _cached_session("probe", _probe).run(None, {"ids": np.zeros((1, 8), np.int32)})
    return not np.allclose(mean, 1, atol=0.01)


class OnnxRuntime:
    """Gives the logits of each window or, for the segment task, of each token. Threads may share it."""

    def __init__(self, model: Model, tasks: Collection[str], jobs: int = 1) -> None:
        self.pool = ThreadPoolExecutor(jobs)
        onnxruntime.disable_telemetry_events()
        self.heads = {task: (model.manifest.tasks[task].head, files.head_weights(model.folder, task)) for task in tasks}
        first_only = all(head.get("pooling") == "first" for head, _ in self.heads.values())
        if model.manifest.settings["cpu_precision"] != "int8":
            self.session = _session(_graph(model, first_only))
            return
        encoder, window = files.encoder_hash(model.manifest.files), model.manifest.settings["window"]
        name = f"{encoder}-{window}-{'first' if first_only else 'all'}"
        self.session = _cached_session(name, lambda: _graph(model, first_only), _int8_overflows())

    def _window(self, ids: Any) -> Logits:
        states, logits = self.session.run(None, {"ids": ids[None]})[0][0], {}
        for task, (head, weights) in self.heads.items():
            pooled = states if task == SEGMENT else states[:1] if head["pooling"] == "first" else states.mean(0)[None]
            logits[task] = head_logits(head.get("head", "linear"), pooled, weights)[0]
        return logits

    def __call__(self, windows: Windows, features: Any = None) -> Logits:
        # The callers give each thread a few texts. One long text would leave the other cores idle, so it is shared out.
        spread = self.pool.map if len(windows.ids) > _LONG_TOKENS else map
        rows = list(spread(self._window, windows.split(windows.ids)))
        return {task: np.concatenate([row[task] for row in rows]) for task in self.heads}
