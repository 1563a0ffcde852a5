"""What one would write with torch and transformers, without bmas. Each function is a command."""

import json
import os
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from torch.nn.utils.rnn import pad_sequence

from baselines import blocks, write
from bmas_cli.models.devices import has_bfloat16

app = typer.Typer(pretty_exceptions_enable=False)

_BATCHES = {"cpu": (1, 4, 16), "cuda": (32, 64, 128, 256, 512)}
# The documents that are sorted by length together.
_BLOCK = {"cpu": 2048, "cuda": 16384}


class _Encoder:
    """transformers on a bmas model's own weights and windows."""

    def __init__(self, name: str, device: str, stage: str) -> None:
        from bmas_cli.inference.loading import load_model
        from bmas_cli.models.backbones import load_backbone
        from bmas_cli.models.tokens import Reader

        self.model, self.device, self.overlap = load_model(name), device, stage == "segment"
        self.reader = Reader.load(self.model.folder, self.model.manifest.settings["window"])
        self.backbone = load_backbone(str(self.model.folder)).to(device).eval()
        self.tokenizer = self.reader.tokenizer
        os.environ["TOKENIZERS_PARALLELISM"] = "true"

    def windows(self, records: list[dict[str, Any]]) -> Any:
        from bmas_cli.text.fold import read_as

        texts = [read_as(record["text"], "folded") for record in records]
        encodings = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return self.reader.windows([encoding.ids for encoding in encodings], self.overlap)

    @torch.inference_mode()
    def first_states(self, rows: list[Any], batch: int) -> Any:
        states = []
        for start in range(0, len(rows), batch):
            ids = pad_sequence([*map(torch.from_numpy, rows[start : start + batch])], True, -1)
            ids = ids.to(self.device, non_blocking=True)
            states.append(self.backbone(input_ids=ids.clamp(min=0), attention_mask=ids >= 0)[0][:, 0].float())
        return torch.cat(states).cpu().numpy()


@app.command()
def tune(model: str, path: Path, device: str, stage: str, dtype: str) -> None:
    """Print the batch size that suits `loop` best, and before it `dtype`, or for "any" the faster one."""
    encoder, batches = _Encoder(model, device, stage), _BATCHES[device]
    windows = encoder.windows(next(blocks(path, _BLOCK[device])))
    rows = sorted(windows.split(windows.ids), key=len)
    # Whole runs of the sorted block, so that each batch size pads as much as it will in earnest.
    starts = [max(0, len(rows) * quarter // 4 - batches[-1] // 2) for quarter in (1, 3)]
    sample = [row for start in starts for row in rows[start : start + batches[-1]]]

    def seconds(rows: list[Any], dtype: str, batch: int) -> float:
        encoder.backbone.to(getattr(torch, dtype))
        encoder.first_states(rows[: batch if device == "cuda" else 1], batch)
        return timeit.timeit(lambda: encoder.first_states(rows, batch), number=1)

    if dtype == "any":
        dtype = min(("float32", "bfloat16"), key=lambda dtype: seconds(sample[: 2 * batches[1]], dtype, batches[1]))
    print(json.dumps([dtype, min(batches, key=lambda batch: seconds(sample, dtype, batch))]))


@app.command()
def loop(model: str, path: Path, device: str, stage: str, dtype: str, batch: int) -> None:
    """Length-sorted batches. It writes the binary margin, and for `segment` decodes nothing."""
    from bmas_cli.models.calibration import Calibration
    from bmas_cli.models.encoder_files import head_weights
    from bmas_cli.models.heads_math import head_logits

    encoder = _Encoder(model, device, stage)
    encoder.backbone.to(getattr(torch, dtype))
    tasks = encoder.model.manifest.tasks
    heads = {name: head_weights(encoder.model.folder, name) for name in ("binary", "family") if name in tasks}
    for records in blocks(path, _BLOCK[device]):
        windows = encoder.windows(records)
        rows, order = windows.split(windows.ids), np.argsort(windows.lengths)
        pooled = encoder.first_states([rows[at] for at in order], batch)[np.argsort(order)]
        logits = {name: windows.pool(head_logits(tasks[name].head["head"], pooled, heads[name])[0]) for name in heads}
        write(records, Calibration(**tasks["binary"].calibration or {}).margins(logits).tolist())


@app.command()
def pipeline(path: Path) -> None:
    """The detector that most people try first, which reads only the first 512 tokens."""
    import transformers

    name = "openai-community/roberta-base-openai-detector"
    detector = transformers.pipeline("text-classification", name, device="cpu")
    for records in blocks(path, 64):
        write(records, detector([record["text"] for record in records], truncation=True, max_length=512))


@app.command()
def trainer(backbone: str, path: Path, device: str, steps: int, paper: bool = False) -> None:
    """Trainer on the file's batches as they come, or as in the paper. Like bmas, it leaves the first step untimed."""
    import transformers as t

    tokenizer, records = t.AutoTokenizer.from_pretrained(backbone), next(blocks(path, 32 * (steps + 1)))
    padding = "max_length" if paper else False
    encoded = tokenizer([record["text"] for record in records], truncation=True, max_length=512, padding=padding)
    columns = zip(encoded["input_ids"], encoded["attention_mask"], records, strict=True)
    data = [{"input_ids": ids, "attention_mask": mask, "label": int(r["label"] == "ai")} for ids, mask, r in columns]
    ends, bf16 = [], not paper and has_bfloat16(device)

    class Clock(t.TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            ends.append(time.monotonic())

    with tempfile.TemporaryDirectory() as work:
        arguments = t.TrainingArguments(
            work, per_device_train_batch_size=32, num_train_epochs=1, train_sampling_strategy="sequential", bf16=bf16,
            use_cpu=device == "cpu", save_strategy="no", logging_nan_inf_filter=False, disable_tqdm=True, report_to=[],
        )  # fmt: skip
        arguments._n_gpu = int(device == "cuda")  # or it would take a batch for each GPU
        model = t.AutoModelForSequenceClassification.from_pretrained(backbone)
        t.Trainer(model, arguments, train_dataset=data, processing_class=tokenizer, callbacks=[Clock()]).train()
    padded = "padded to 512 as in the paper" if paper else "grouped by length"
    about = f"Trainer, {'bfloat16' if bf16 else 'float32'}, {padded}"
    print(json.dumps({"step": len(ends), "seconds": ends[-1] - ends[0], "about": about}))


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def stock_crf(context: typer.Context) -> None:
    """bmas itself, with pytorch-crf's own loops."""
    from unittest.mock import patch

    from torchcrf import CRF

    from bmas_cli.commands.main import run

    with patch("bmas_cli.models.crf.FastCRF", CRF):
        sys.exit(run(context.args))


@app.command()
def crf(device: str, tokens: int, stock: bool = False) -> None:
    """The seconds that a CRF takes on 32 sequences, at best of five."""
    from torchcrf import CRF

    from bmas_cli.models.crf import FastCRF

    layer = (CRF if stock else FastCRF)(2, batch_first=True).to(device)
    emissions = torch.randn(32, tokens, 2, device=device, requires_grad=True)
    tags = torch.randint(2, (32, tokens), device=device)
    mask, leaves = torch.ones_like(tags, dtype=torch.bool), [emissions, *layer.parameters()]
    jobs = {  # each ends by reading a result, which waits for the GPU
        "loss and gradient": lambda: torch.autograd.grad(layer(emissions, tags, mask), leaves)[0].sum().item(),
        "decoding": lambda: layer.decode(emissions.detach(), mask),
    }
    print(json.dumps({name: min(timeit.repeat(job, number=1, repeat=5)) for name, job in jobs.items()}))


if __name__ == "__main__":
    app()
