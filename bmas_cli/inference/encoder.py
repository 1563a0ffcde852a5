"""Running a transformer model, on the best runtime for it."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

from bmas_cli.inference import onnx_runtime
from bmas_cli.inference.scorer import Batch, Logits, Scorer
from bmas_cli.models.calibration import Floats
from bmas_cli.models.decoder import Decoder
from bmas_cli.models.encoder_files import check_heads
from bmas_cli.models.folder import Model
from bmas_cli.models.manifest import BINARY, COLLAB, FAMILY, SEGMENT
from bmas_cli.models.outline import outline
from bmas_cli.models.tokens import Reader, Windows

# A batch's windows, the implicit method's features of each text or None, and whatever else `digest` will need.
Tokenized = tuple[Windows, Any, Any]


def encoder_scorer(
    model: Model,
    tasks: Collection[str],
    device: str,
    jobs: int,
    tokenize: Callable[[Reader, Any], Tokenized],
    digest: Callable[[Reader, Tokenized, Logits], Any],
) -> Scorer:
    """Tokenise, run the network, and digest its logits, each where it is best done."""
    check_heads(model)
    reader = Reader.load(model.folder, model.manifest.settings["window"], model.manifest.settings["truncate"])
    runtime: Callable[[Windows, Any], Logits]

    def finish(tokenized: Tokenized) -> Any:
        return digest(reader, tokenized, runtime(*tokenized[:2]))

    if device == "cpu" and onnx_runtime.can_run(model, tasks):
        runtime = onnx_runtime.OnnxRuntime(model, tasks, jobs)
        return Scorer(lambda batch: finish(tokenize(reader, batch)), batch_characters=4_000)

    from bmas_cli.inference.torch_runtime import TorchRuntime

    runtime = TorchRuntime(model, tasks, device, jobs)
    cuda = device == "cuda"
    return Scorer(partial(tokenize, reader), finish, processes=cuda, batch_characters=300_000 if cuda else 50_000)


def _tokenize(implicit: bool, reader: Reader, batch: Batch) -> Tokenized:
    features = None
    if implicit:
        from bmas_cli.features.implicit import implicit_features

        features = np.array([implicit_features(text) for text in batch.originals], np.float32)
    return reader.read(batch.texts), features, None


def _pool(decoder: Decoder | None, reader: Reader, tokenized: Tokenized, logits: Logits) -> Logits:
    windows = tokenized[0]
    pooled = {task: windows.pool(rows) for task, rows in logits.items() if task != SEGMENT}
    if decoder:
        texts = token_margins(reader, windows, logits)
        pooled[SEGMENT] = np.array([outline(decoder, np.concatenate(parts)) for parts in texts])
    return pooled


def token_margins(reader: Reader, windows: Windows, logits: Logits) -> list[list[Floats]]:
    """For each text, for each of its windows, the emission for ai less that for human of every ordinary token."""
    before, after = map(len, reader.frame)
    texts: list[list[Floats]] = [[] for _ in range(windows.owners[-1] + 1)]
    for owner, margins in zip(windows.owners, windows.split(logits[SEGMENT] @ [-1.0, 1.0]), strict=True):
        texts[owner].append(margins[before : len(margins) - after])
    return texts


def scorer(model: Model, task: str, device: str, jobs: int) -> Scorer:
    """A text's logits are the mean of its windows'. The heads that the binary verdict rests on always come along.

    So does the segmenter with the collab task: its "logits" are the text's `outline`.
    """
    tasks = {task, BINARY} & model.manifest.tasks.keys()
    if FAMILY in model.manifest.tasks and model.manifest.tasks[FAMILY].labels[0] == "human":
        tasks.add(FAMILY)
    implicit = any(model.manifest.tasks[name].head["head"] == "implicit" for name in tasks)
    decoder = Decoder.of(model) if task == COLLAB and SEGMENT in model.manifest.tasks else None
    tasks |= {SEGMENT} if decoder else set()
    return encoder_scorer(model, tasks, device, jobs, partial(_tokenize, implicit), partial(_pool, decoder))
