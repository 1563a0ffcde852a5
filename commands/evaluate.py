"""bmas evaluate"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, get_args

import typer

from bmas_cli.commands.streams import Output, ResultKey, Seed, Source, TaskName
from bmas_cli.console import note
from bmas_cli.errors import UsageError


def evaluate(
    source: Source,
    by: Annotated[
        list[str] | None,
        typer.Option(help="Also score each value of this field, or each range of words for 'length'. Repeatable."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="The field with the gold label. Default: the one that fits the task.")
    ] = None,
    key: ResultKey = None,
    classes: Annotated[
        str | None, typer.Option(help="Score only texts with these gold labels, separated by commas.")
    ] = None,
    task: Annotated[
        TaskName | None,
        typer.Option("--format", help="Add this shared task's official metrics. Default: that of --input-format."),
    ] = None,
    gold: Annotated[
        Path | None, typer.Option(help="The task's labelled file, for input that is a submission or predictions.")
    ] = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Measure predictions or segmentations against gold labels.

    Reads `prediction` with `label` (`family` for that task), or `segmentation` with `spans`. On a terminal it prints
    tables. Otherwise it writes JSONL, one line overall and then one for each --by value, with `recall`, `f1` (both
    macro), `accuracy`, `mcc`, `classes`, `confusion`, `auroc`, `false_positive_rate`, `brier` and 95% `intervals`.
    A verdict of `uncertain` counts as a miss.

    Examples:

    bmas predict examples/essays.jsonl | bmas evaluate --by family --by length

    bmas predict --task family examples/essays.jsonl | bmas evaluate --classes human,openai,anthropic,llama,deepseek

    bmas generate --mode splice examples/essays.jsonl | bmas segment | bmas evaluate

    bmas evaluate --format pan25-binary --gold truth.jsonl submission.jsonl
    """
    from bmas_cli.evaluation.evaluate import evaluate
    from bmas_cli.evaluation.official import evaluate_submission
    from bmas_cli.records.writer import write_records

    named = task or (source.input_format if source.input_format in get_args(TaskName) else None)
    if gold is None:
        wanted = [name.strip() for name in classes.split(",")] if classes else []
        records = replace(source, input_format=named or source.input_format).read(need_text=False)
        results = evaluate(
            records,
            key=key,
            target=target,
            by=by or (),
            classes=wanted,
            task=named,
            seed=seed,
            text_key=source.text_key,
        )
    elif not named or by or target or classes:
        raise UsageError("--gold needs --format, and takes none of --by, --target and --classes")
    else:
        truth = Source([str(gold)], input_format=named)
        lines = replace(source, input_format=None).read(need_text=False)
        results = [evaluate_submission(lines, truth.read(need_text=False), named, key, source.text_key)]
    if output is None and sys.stdout.isatty():
        from rich.console import Console

        from bmas_cli.evaluation.tables import tables

        Console().print(*tables(results), sep="\n")
    else:
        write_records(results, output)
    for warning in results[0].get("warnings", ()):
        note(f"warning: {warning}")
