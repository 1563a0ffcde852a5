"""bmas train."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bmas_cli.commands.model_options import SetPairs
from bmas_cli.commands.streams import Device, Jobs, Output, Seed, Source
from bmas_cli.models.architecture import parse_settings
from bmas_cli.models.catalog_encoders import BACKBONES
from bmas_cli.models.registry import TRAINABLE


def _setting(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Settings (defaults: `bmas models NAME`)", **more)


@dataclass
class Flags:
    """The settings that have options of their own."""

    backbone: Annotated[
        str | None,
        _setting(
            f"{', '.join(BACKBONES)}, a hub name, a folder, or bundled:softmoe, which needs no download.",
            autocompletion=lambda: list(BACKBONES),
        ),
    ] = None
    features: Annotated[Literal["tfidf", "word2vec", "nela"] | None, _setting("What a classical model reads.")] = None
    featurizer: Annotated[str | None, _setting("A folder from `bmas featurize --fit`, to use and not refit.")] = None
    experts: Annotated[int | None, _setting("Experts in a HardMoE or SoftMoE head.", min=1)] = None
    epochs: Annotated[float | None, _setting("Passes over the data.", min=0)] = None
    batch_size: Annotated[int | None, _setting("Records in a step.", min=1)] = None
    learning_rate: Annotated[float | None, _setting("The peak learning rate.", "--learning-rate", "--lr")] = None
    time_limit: Annotated[float | None, _setting("Seconds to train for, at most.", min=0)] = None
    patience: Annotated[int | None, _setting("Evaluations without progress before stopping; 0 never stops.")] = None
    folds: Annotated[int | None, _setting("Folds of a neural model's cross-validation.")] = None
    window: Annotated[int | None, _setting("Tokens that the encoder reads at once.", min=8)] = None
    view: Annotated[Literal["raw", "folded", "normalized"] | None, _setting("The form of the text to read.")] = None
    lora: Annotated[bool | None, _setting("Train an adapter instead of the encoder.", "--lora")] = None
    freeze: Annotated[bool | None, _setting("Train the heads alone.", "--freeze")] = None
    class_weights: Annotated[bool | None, _setting("Weigh rare classes up in the loss.", "--class-weights")] = None
    balance: Annotated[bool | None, _setting("Draw labels evenly in each domain.", "--balance")] = None
    crop: Annotated[bool | None, _setting("Learn from random excerpts.", "--crop")] = None
    noise: Annotated[float | None, _setting("The share of examples that get typos.", min=0, max=1)] = None
    adversarial: Annotated[float | None, _setting("The share of examples that get attacked.", min=0, max=1)] = None
    teacher: Annotated[str | None, _setting("A model to distil from.")] = None


def train(
    source: Source,
    flags: Flags,
    out: Annotated[Path, typer.Option(help="The model folder to make. It must not exist, or be empty.")],
    model: Annotated[
        str, typer.Option("--model", "-m", help="The architecture.", autocompletion=lambda: list(TRAINABLE))
    ] = "softmoe",
    target: Annotated[
        list[str] | None,
        typer.Option(help="The gold field: label by default, spans for a segmenter. Repeat it for several heads."),
    ] = None,
    dev: Annotated[Path | None, typer.Option(help="Held-out records, for metrics and early stopping.")] = None,
    preset: Annotated[
        Literal["safe", "paper"], typer.Option(help="paper reads raw text, cut at 512 tokens, as the papers do.")
    ] = "safe",
    pairs: SetPairs = None,
    seed: Seed = 42,
    device: Device = "auto",
    jobs: Jobs = None,
    output: Output = None,
) -> None:
    """Train a classifier or a segmenter, and save it as a model folder.

    Reads `text` and the gold field of each --target. Writes one line of metrics for each evaluation. If a run is
    killed, the same command resumes it from OUT.checkpoint.

    Examples:

    bmas train --model lr --features tfidf --out runs/lr examples/essays.jsonl

    bmas train --model softmoe --backbone minilm --experts 3 --epochs 1 --out runs/moe examples/essays.jsonl
    """
    from bmas_cli.records.writer import write_records
    from bmas_cli.training.ranks import is_first
    from bmas_cli.training.train import train as stage

    if not target and source.input_format == "semeval-c":  # its label is a word's index, and no class
        target = ["spans"]
    metrics = stage(
        source.read(),
        model,
        out,
        dev=source.read([dev]) if dev else None,
        targets=target or (),
        settings={key: value for key, value in asdict(flags).items() if value is not None} | parse_settings(pairs),
        paper=preset == "paper",
        text_key=source.text_key,
        seed=seed,
        device=device,
        jobs=jobs,
    )
    write_records(metrics, output if is_first() else None)
