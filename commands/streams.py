"""The options that stages share, and the reading and writing that they govern."""

import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bmas_cli.console import progress
from bmas_cli.errors import UsageError
from bmas_cli.records.files import STDIN, identity, kind_of
from bmas_cli.records.record import Record

_PANEL = "Input and output"

Output = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", help="Write to this file (.gz, .zst and .xz are compressed).", rich_help_panel=_PANEL
    ),
]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="CPU cores to use. Default: all that it may.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed for every random choice.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where to compute. auto takes CUDA if it can.")]


TaskName = Literal["pan25-binary", "pan25-collab", "pan24-pairs", "semeval-a", "semeval-b", "semeval-c", "raid"]
ResultKey = Annotated[
    str | None,
    typer.Option("--key", "--prediction-key", help="The field with the prediction or segmentation, if not the usual."),
]
# These only add fields, so their output may take the place of their input.
_IN_PLACE = ("normalize", "predict", "segment", "featurize")


@dataclass
class Source:
    """Where a command's records come from."""

    files: Annotated[
        list[str] | None,
        typer.Argument(
            help="JSONL, JSON, CSV, TSV, .txt, .md, .docx or .pdf files, or folders. Default: standard input."
        ),
    ] = None
    text_key: Annotated[str, typer.Option(help="The field that holds the text.", rich_help_panel=_PANEL)] = "text"
    rejects: Annotated[
        Path | None, typer.Option(help="Add bad lines to this file and go on.", rich_help_panel=_PANEL)
    ] = None
    input_format: Annotated[
        Literal[TaskName, "jsonl", "csv", "text"] | None,
        typer.Option(help="The shared task whose files these are, or what kind of file.", rich_help_panel=_PANEL),
    ] = None
    texts: Annotated[
        list[str] | None, typer.Option("--text", help="A text to read, in place of a file.", rich_help_panel=_PANEL)
    ] = None

    def read(self, files: Iterable[str | Path] | None = None, need_text: bool = True) -> Iterator[Record]:
        """The records of the command's arguments, or of other `files` read with the same options."""
        from bmas_cli.records.reader import read_records

        texts = [] if files else self.texts or []
        return read_records(
            files or self.files or ([] if texts else [STDIN]),
            text_key=self.text_key if need_text else None,
            rejects=self.rejects,
            input_format=self.input_format,
            texts=texts,
        )

    def protect(self, output: Path | None, in_place: bool = False) -> None:
        """Refuse an output that would damage the input. With `in_place`, it may replace a file of JSON lines."""
        paths = self.files or [STDIN]
        inputs = {identity(0 if path == STDIN else path) for path in paths} - {None}
        if identity(1) in inputs:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # keeps the error record out of it
            raise UsageError("standard output is also the input; write to another file")
        if output is None:
            return
        if identity(output) in inputs and not (in_place and kind_of(output) in ("jsonl", None)):
            raise UsageError(f"{output} is also the input, which would be lost; write to another file")
        folders = {Path(path).resolve() for path in paths}.intersection(output.resolve().parents)
        if folders and output.exists() and kind_of(output):
            raise UsageError(f"{output} would be read as part of the input folder; remove it, or write elsewhere")


def write(records: Iterable[Record], output: Path | None, description: str) -> None:
    """Write a stage's records. Progress shows if they go to a file: in a pipe, bars would overwrite each other."""
    from bmas_cli.records.writer import write_records

    to_file = output is not None or (sys.stdout.seekable() and not sys.stdout.isatty())
    write_records(progress(records, description) if to_file else records, output)


def _check_output(values: dict[str, Any]) -> None:
    """Refuse an output that another option names too, as in `--dev dev.jsonl -o dev.jsonl`."""
    output = values.get("output")
    for name, value in values.items():
        if output and name != "output" and isinstance(value, Path) and value.resolve() == output.resolve():
            raise UsageError(f"{output} is named for both --{name} and --output; give each its own file")


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each parameter that is a dataclass, such as `Source`, in that parameter's place."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def run(**values: Any) -> None:
        _check_output(values)
        built = {name: group(*map(values.pop, group.__match_args__)) for name, group in groups.items()}
        for group in built.values():
            if isinstance(group, Source):
                group.protect(values.get("output"), in_place=command.__name__ in _IN_PLACE)
        command(**built, **values)

    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in flat]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
