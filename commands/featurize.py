"""bmas featurize."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bmas_cli.commands.streams import Jobs, Output, Seed, Source, write
from bmas_cli.features.names import FIT_SETTINGS, KINDS


def _fitting(name: str, text: str) -> Any:
    return typer.Option(
        min=1, help=f"{text} Default: {FIT_SETTINGS[name] or 'fewer for more text'}.", rich_help_panel="With --fit"
    )


def featurize(
    source: Source,
    features: Annotated[
        list[str] | None,
        typer.Option(help=f"{', '.join(KINDS)}. Repeatable, or comma-separated.", autocompletion=lambda: list(KINDS)),
    ] = None,
    fit: Annotated[
        Path | None, typer.Option(help="Learn tfidf or word2vec from the input, into this new folder.")
    ] = None,
    using: Annotated[Path | None, typer.Option(help="Reuse a folder from --fit, or a model's folder.")] = None,
    view: Annotated[
        Literal["raw", "folded", "normalized"] | None,
        typer.Option(help="The form of the text to read. Default: folded, as in `bmas train`."),
    ] = None,
    terms: Annotated[int | None, _fitting("terms", "The size of the vocabulary, at most.")] = None,
    ngrams: Annotated[int | None, _fitting("ngrams", "The most tokens in a tfidf term.")] = None,
    dimensions: Annotated[int | None, _fitting("dimensions", "The length of a word2vec vector.")] = None,
    passes: Annotated[int | None, _fitting("passes", "Passes of word2vec over the texts.")] = None,
    seed: Seed = 42,
    jobs: Jobs = None,
    output: Output = None,
) -> None:
    """Add TF-IDF, Word2Vec, NELA or implicit features.

    Reads `text`. Adds `features`, with tfidf (fit, indices, values), word2vec (fit, values), nela (87 named values) or
    implicit (6 named values). `train` and `predict` use these if they are there, and otherwise compute the same.

    Examples:

    bmas featurize --features nela,implicit examples/essays.jsonl

    bmas featurize --features tfidf --fit runs/vocab examples/essays.jsonl

    bmas featurize --using runs/vocab examples/essays.jsonl
    """
    from bmas_cli.features.featurize import featurize as stage

    settings = {"terms": terms, "ngrams": ngrams, "dimensions": dimensions, "passes": passes}
    records = stage(
        source.read(),
        features or (),
        fit=fit,
        using=using,
        view=view,
        settings={name: value for name, value in settings.items() if value},
        seed=seed,
        text_key=source.text_key,
        jobs=jobs,
    )
    write(records, output, "Featurizing")
