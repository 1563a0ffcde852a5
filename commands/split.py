"""bmas split."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from bmas_cli.commands.streams import Jobs, Output, Seed, Source, write
from bmas_cli.errors import UsageError


def split(
    source: Source,
    out: Annotated[
        Path | None, typer.Option(help="Write train.jsonl, dev.jsonl and test.jsonl into this folder.")
    ] = None,
    ratios: Annotated[str, typer.Option(metavar="TRAIN,DEV,TEST", help="The sizes of the parts.")] = "70,20,10",
    by: Annotated[
        list[str] | None, typer.Option(help="A field whose values keep their shares. Repeatable. Default: label.")
    ] = None,
    seed: Seed = 42,
    jobs: Jobs = None,
    output: Output = None,
) -> None:
    """Divide records into train, dev and test, with nothing leaking between them.

    Reads `text`, `label`, `group`, `id` and `source_id`. Adds `split`. A group, all attacked copies of a text, and
    texts that differ only in layout or case stay in one part, and each label keeps its share of every part.

    Examples:

    bmas split --out data examples/essays.jsonl

    bmas split --ratios 80,0,20 --by label --by family examples/essays.jsonl
    """
    from bmas_cli.atomic import staged
    from bmas_cli.records.writer import write_records
    from bmas_cli.training.split import PARTS
    from bmas_cli.training.split import split as stage

    try:
        shares = [float(ratio) for ratio in ratios.replace("/", ",").split(",")]
    except ValueError:
        raise UsageError(f"--ratios takes numbers, such as 70,20,10, not {ratios!r}") from None
    records = stage(source.read(), ratios=shares, by=by or (), seed=seed, text_key=source.text_key, jobs=jobs)
    if out is None:
        write(records, output, "Splitting")
        return
    if output:
        raise UsageError("--out writes a file for each part, and --output one for all; choose one")
    paths = {part: out / f"{part}.jsonl" for part in PARTS}
    if taken := [path for path in paths.values() if path.exists()]:
        raise UsageError(f"{taken[0]} exists already; choose another --out, or remove it")
    rows = list(records)
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:  # all three appear, or none
        for part, path in paths.items():
            write_records((row for row in rows if row["split"] == part), stack.enter_context(staged(path)))
