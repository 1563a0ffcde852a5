"""Who wrote a source, and what a record made from it inherits."""

import hashlib

from bmas_cli.errors import BmasError
from bmas_cli.records.labels import AI, COLLAB, HUMAN
from bmas_cli.records.record import Record, where
from bmas_cli.records.spans import gold_spans, has_gold_spans, pattern
from bmas_cli.text.rewriting import with_text

# What says how the old text was written, and would be false of the new.
_OLD_SPANS = ("spans", "sentences", "sentence_labels", "boundaries", "first", "pattern")
_OLD_GOLD = {*_OLD_SPANS, "task_label", "attack", "generator", "family"}


def fingerprint(*parts: object) -> str:
    """A stable digest, for seeding from a text."""
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="surrogatepass")).hexdigest()[:16]


def author_of(record: Record, text_key: str) -> str | None:
    """human, ai, a kind of collaboration, or None if the record does not say."""
    if record.get("label") in (None, ""):
        if not has_gold_spans(record):
            return None
        return {"h": HUMAN, "m": AI}.get(pattern(gold_spans(record, text_key)), "mixed")
    label = str(record["label"]).strip().lower()
    if label not in (AI, *COLLAB):
        raise BmasError(
            f"{where(record)}: the label {label[:30]!r} does not say who wrote the text; "
            "use human or ai, or name the data set's format with --input-format"
        )
    return label


def group_of(record: Record) -> object:
    """What keeps a source and all that is made from it on one side of a split."""
    return record["id"] if record.get("group") is None else record["group"]


def derive(source: Record, text_key: str, text: str, name: str, fields: Record) -> Record:
    """A new record with `text` and `fields`, whose id is the source's with `name` added."""
    kept = {key: value for key, value in with_text(source, text_key, text, []).items() if key not in _OLD_GOLD}
    return {**kept, "id": f"{source['id']}:{name}", "source_id": source["id"], "group": group_of(source), **fields}
