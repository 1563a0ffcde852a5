"""What every row of the benchmark draws on: inputs of any size, and runs that are made once."""

import gzip
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

from bmas_cli.models.catalog_encoders import BACKBONES
from bmas_cli.models.folder import BUNDLED
from bmas_cli.models.tokens import TOKENIZER
from bmas_cli.records.record import Record
from bmas_cli.records.writer import write_records
from measure import BMAS, Run, measure

# In a command, this stands for a path that does not exist yet.
OUT = "{out}"
# For each backbone, the bundled model that has its tokenizer, and how it differs from its architecture's defaults.
_SHAPES = {
    "modernbert": ("modernbert", {"model_type": "modernbert"}),
    "minilm": (
        "softmoe",
        {"model_type": "bert", "hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536},
    ),
}
_TINY = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1, "intermediate_size": 16}


def script(name: str) -> list[str]:
    """The command that runs a file of this folder."""
    return [sys.executable, str(Path(__file__).with_name(f"{name}.py"))]


def line(*cells: object) -> str:
    """A row of a Markdown table."""
    return f"| {' | '.join(map(str, cells))} |"


def ratio_line(work: str, baseline: str, count: int, ours: Run, theirs: Run, rates: Sequence[float] = ()) -> str:
    """A row of the table of ratios. Unless other `rates` are given, those of the whole processes count."""
    cpu = "" if rates else f"{theirs.cpu_seconds / ours.cpu_seconds:.1f}x"
    fast, slow = rates or (count / ours.seconds, count / theirs.seconds)
    memory = f"{ours.megabytes:,.0f}, {theirs.megabytes:,.0f}"
    return line(work, baseline, f"{count:,}", f"{fast:,.1f}", f"{slow:,.1f}", f"{fast / slow:.1f}x", cpu, memory)


@dataclass
class Bench:
    records: list[Record]
    folder: Path
    device: str = "cpu"
    scale: float = 1.0
    # Whether the encoders that can be replaced give way to tiny random ones.
    tiny: bool = False
    measure: Callable[[Sequence[str], Mapping[str, str], Path | None], Run] = measure
    _runs: dict[tuple[str, ...], Run] = field(default_factory=dict)

    def scaled(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    def run(self, *command: object, env: Mapping[str, str] | None = None, keep: Path | None = None) -> Run:
        """Measure a command afresh."""
        scratch = self.folder / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        return self.measure([str(word).replace(OUT, str(scratch / "out")) for word in command], env or {}, keep)

    def once(self, *command: object, keep: Path | None = None) -> Run:
        """Measure a command, unless another row has."""
        key = tuple(map(str, (*command, keep)))
        if key not in self._runs:
            self._runs[key] = self.run(*command, keep=keep)
        return self._runs[key]

    def saved(self, name: str, records: Iterable[Record]) -> Path:
        """A file of `records`, with ids of their own. They are not read if the file is there."""
        if not (path := self.folder / f"{name}.jsonl").exists():
            write_records(({**record, "id": row} for row, record in enumerate(records)), path)
        return path

    def documents(self, count: int) -> Path:
        """The first documents, over again if there are too few."""
        return self.saved(str(count), islice(cycle(self.records), count))

    def long_text(self, words: int, before: int = 0) -> Path:
        """One text made of many documents, after `before` ordinary ones."""
        pieces = (word for record in cycle(self.records) for word in record["text"].split(" "))
        long = {"text": " ".join(islice(pieces, words)), "label": "human"}
        return self.saved(f"{before}-and-{words}-words", [*islice(cycle(self.records), before), long])

    def backbone(self, name: str) -> str:
        """The real backbone if it is in the hub's cache, or else one of its shape with random weights."""
        from huggingface_hub import try_to_load_from_cache

        if not self.tiny and isinstance(try_to_load_from_cache(BACKBONES[name], "model.safetensors"), str):
            return BACKBONES[name]
        if not (folder := self.folder / f"random-{name}").exists():
            from tokenizers import Tokenizer
            from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

            bundled, shape = _SHAPES[name]
            tokenizer = Tokenizer.from_buffer(gzip.decompress((BUNDLED / bundled / TOKENIZER).read_bytes()))
            PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(folder)
            AutoModel.from_config(AutoConfig.for_model(**shape | (_TINY if self.tiny else {}))).save_pretrained(folder)
        return str(folder)

    def untrained(self, architecture: str, backbone: str) -> str:
        """A model that is as much work to run as a trained one."""
        if not (folder := self.folder / f"{architecture}-{backbone}").exists():
            texts = self.saved("two", [{"text": f"Some {label} text.", "label": label} for label in ("human", "ai")])
            options = "--freeze", "--epochs", 1, "--set", "cpu_precision=int8", "--device", "cpu", "--out", folder
            self.run(*BMAS, "train", "--model", architecture, "--backbone", self.backbone(backbone), *options, texts)
        return str(folder)

    def model(self, name: str) -> str:
        """A bundled model, or a stand-in if its backbone is not to be had."""
        backbone = {"modernbert": "modernbert", "softmoe": "minilm" if self.tiny else None}.get(name)
        return (
            self.untrained("softmoe", backbone) if backbone and self.backbone(backbone) != BACKBONES[backbone] else name
        )
