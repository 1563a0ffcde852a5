"""bmas export"""

from pathlib import Path
from typing import Annotated

import typer

from bmas_cli.commands.streams import Output, ResultKey, Source, TaskName


def export(
    source: Source,
    task: Annotated[TaskName, typer.Option("--format", help="The shared task to submit to.")],
    against: Annotated[
        Path | None, typer.Option(help="The task's input file. Each of its ids must have an answer, and no other id.")
    ] = None,
    key: ResultKey = None,
    output: Output = None,
) -> None:
    """Write the submission file for a shared task of PAN, SemEval or RAID.

    Reads `id` and `prediction`, or `segmentation` for semeval-c. Nothing is written unless all ids are unique and all
    labels legal. Only pan25-binary abstains on an uncertain text; the others answer from `probabilities`. PAN has no
    class for untouched machine text, so pan25-collab adds the probability of `ai` to that of `humanized`.

    Examples:

    bmas predict examples/essays.jsonl | bmas export --format pan25-binary -o predictions.jsonl

    bmas predict --task collab test.jsonl | bmas export --format pan25-collab --against test.jsonl -o team_date.jsonl

    bmas predict --input-format raid test.csv | bmas export --format raid -o predictions.json

    bmas segment subtaskC_dev.jsonl | bmas export --format semeval-c -o subtask_c.jsonl
    """
    from bmas_cli.records.reader import read_records
    from bmas_cli.records.submissions import export, task_id

    rows = read_records([against] if against else [], text_key=None, input_format=task)
    expected = dict.fromkeys(task_id(row, task) for row in rows)
    submission = export(source.read(need_text=False), task, key=key, text_key=source.text_key)
    if against:
        submission.check_ids(expected, str(against))
    submission.write(output)
