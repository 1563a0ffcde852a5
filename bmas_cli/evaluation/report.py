"""The report: one HTML page, a table for a spreadsheet, or a view for a terminal."""

import csv
import io
import sys
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from bmas_cli import __version__
from bmas_cli.console import printable
from bmas_cli.errors import UsageError
from bmas_cli.evaluation.essays import by_urgency, essays_of, stated_rates
from bmas_cli.evaluation.plots import plot_data
from bmas_cli.evaluation.story import Finding, sentence
from bmas_cli.evaluation.tables import METRIC_NAMES, cell
from bmas_cli.records.files import REPORT_MARK, suffix_of
from bmas_cli.records.record import Record
from bmas_cli.records.writer import is_stdout, open_output

_COLOURS = {Finding.MACHINE: "red", Finding.PASSAGES: "dark_orange", Finding.MIXED: "blue", Finding.CLEAR: "green"}
_COLUMNS = (
    "id name finding headline detail remarks label score confidence share_of_words_marked words "
    "invisible homoglyph case model"
)
_FORMS = {".html": "html", ".htm": "html", ".csv": "csv", ".txt": "terminal"}


def html_report(records: Iterable[Record], *, key: str = "prediction", text_key: str = "text") -> str:
    """A page that holds all it needs, and whose policy forbids any request and any script but its own."""
    records = list(records)
    essays = by_urgency(essays_of(records, key=key, text_key=text_key))
    script = (files("bmas_cli.evaluation") / "data" / "report.js").read_text(encoding="utf-8")
    templates = Environment(
        loader=PackageLoader("bmas_cli.evaluation", "data"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"printable": printable, "sentence": sentence, "cell": cell}
    return templates.get_template("report.html").render(
        essays=essays,
        counts=Counter(essay.story.finding for essay in essays),
        error_rates=stated_rates(essays),
        models=sorted({model for essay in essays for model in essay.models}),
        plots=plot_data(records, key),
        metric_names=METRIC_NAMES,
        mark=REPORT_MARK,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def _inert(value: object) -> object:
    """Keep a spreadsheet from running text as a formula, even one that splits cells at semicolons."""
    if not isinstance(value, str):
        return value
    parts = printable(value).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@＝＋－＠")) else part for part in parts)


def csv_report(records: Iterable[Record], *, key: str = "prediction", text_key: str = "text") -> str:
    """One row for each record, in their order."""
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(_COLUMNS.split())
    for essay in essays_of(records, key=key, text_key=text_key):
        story, verdict = essay.story, essay.prediction
        row = (
            *(essay.id, essay.name, story.finding.value, story.headline, story.detail, " ".join(essay.remarks)),
            *(verdict and verdict.label, essay.score, verdict and verdict.confidence),
            *(essay.marked and round(essay.marked.share, 4), essay.words, *essay.odd.values()),
            " ".join(sorted(essay.models)),
        )
        writer.writerow(map(_inert, row))
    text = table.getvalue()
    return text if text.isascii() else f"\ufeff{text}"  # without this mark, Excel garbles accents


def terminal_report(
    records: Iterable[Record], *, key: str = "prediction", text_key: str = "text"
) -> Iterator[RenderableType]:
    """The essays that need a word, with their passages in brackets, and last the overview, which stays on screen."""
    essays = by_urgency(essays_of(records, key=key, text_key=text_key))
    figures = (Column(name, justify="right") for name in ("Score", "Marked", "Words"))
    overview = Table(Column("Essay", overflow="fold"), "Finding", *figures, box=box.SIMPLE_HEAD)
    for essay in essays:
        finding, headline, detail = essay.story
        colour = _COLOURS.get(finding, "default")
        score = "" if essay.score is None else f"{essay.score:.2f}"
        label = Text(finding.value + ", signs of tampering" * essay.tampered, colour)
        overview.add_row(
            Text(essay.title), label, score, f"{essay.marked.percent}%" if essay.marked else "", f"{essay.words:,}"
        )
        if finding is not Finding.CLEAR or essay.remarks:
            yield Text.assemble((essay.title, "bold"), "\n", (printable(headline), f"bold {colour}"))
            yield Text(printable(" ".join([detail, *essay.remarks])) + "\n")
        if essay.passages:
            shaded = (
                (f"⟦{text}⟧", "black on light_goldenrod1") if passage else text for text, passage in essay.pieces()
            )
            yield Text.assemble(*shaded, "\n")
    yield overview
    yield Text(stated_rates(essays))
    yield Text("A flag is a reason to talk with the writer. It is not proof.", "bold")


def report(
    records: Iterable[Record],
    output: str | Path | None = None,
    *,
    form: Literal["html", "csv", "terminal"] | None = None,
    key: str = "prediction",
    text_key: str = "text",
) -> None:
    """Write a report to `output`, or else to standard output. The `form` follows from where it goes, unless given."""
    path = None if output is None else Path(output)
    on_screen = is_stdout(path) and sys.stdout.isatty()
    chosen = form or (_FORMS | {"": "terminal" if on_screen else "html"}).get(suffix_of(path or ""))
    if chosen == "terminal":
        console = Console(file=(page := io.StringIO()), force_terminal=on_screen or None)
        console.print(*terminal_report(records, key=key, text_key=text_key), sep="\n")
        text = page.getvalue()
    elif chosen in ("html", "csv"):
        text = (html_report if chosen == "html" else csv_report)(records, key=key, text_key=text_key)
    else:
        raise UsageError(f"{form or path}: a report is .html, .csv or .txt; for a PDF, print the .html from a browser")
    with open_output(path) as stream:
        stream.write(text.encode(errors="backslashreplace"))
