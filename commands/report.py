"""bmas report"""

from typing import Annotated, Literal

import typer

from bmas_cli.commands.streams import Output, Source


def report(
    source: Source,
    form: Annotated[
        Literal["html", "csv", "terminal"] | None,
        typer.Option("--format", help="Default: by the output's suffix; on a terminal, terminal; otherwise html."),
    ] = None,
    key: Annotated[
        str, typer.Option("--key", "--prediction-key", help="The field with the prediction.")
    ] = "prediction",
    output: Output = None,
) -> None:
    """Explain the verdicts: a web page, a table for a spreadsheet, or a view for the terminal.

    Reads `text`, and `prediction`, `segmentation` or both. Each essay gets one finding in plain words, its machine
    passages shaded, and any signs of tampering. The page is one file that makes no network request. If the records
    have a gold `label`, it adds ROC, calibration and confusion plots.

    Examples:

    bmas predict examples/essays | bmas segment | bmas report -o report.html

    bmas predict examples/essays | bmas report -o verdicts.csv
    """
    from bmas_cli.evaluation.report import report

    report(source.read(), output, form=form, key=key, text_key=source.text_key)
