"""The featurize stage."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from bmas_cli.atomic import staged
from bmas_cli.console import progress
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.features.featurizer import Featurizer, fit_featurizer, fitted_kinds, load_featurizer
from bmas_cli.features.names import FIT_SETTINGS, FITTED, KINDS
from bmas_cli.features.piped import FEATURES, SOURCES, as_fields, carried, source_hash
from bmas_cli.features.sparse import Matrix
from bmas_cli.parallel import map_chunks
from bmas_cli.records.record import Record, listed, text_of, where
from bmas_cli.text.fold import View, read_as

R = TypeVar("R")


def _over_texts(
    work: Callable[[list[str]], R], records: Iterable[Record], text_key: str, jobs: int | None
) -> Iterator[tuple[list[Record], R]]:
    def weigh(record: Record) -> int:
        text = text_of(record, text_key)
        if not isinstance(record.get(FEATURES), dict | None):
            raise BmasError(f'{where(record)}: its own "{FEATURES}" would be overwritten; rename that field')
        return len(text)

    return map_chunks(work, records, lambda record: record[text_key], weigh=weigh, chunk_weight=100_000, jobs=jobs)


def _viewed(view: View, texts: list[str]) -> list[str]:
    return [read_as(text, view) for text in texts]


def _compute(featurizers: list[Featurizer], texts: list[str]) -> list[tuple[Matrix, list[str]]]:
    views = {view: _viewed(view, texts) for view in {featurizer.view for featurizer in featurizers}}
    return [(each.exact(views[each.view]), [*map(source_hash, views[each.view])]) for each in featurizers]


def _check(kinds: Sequence[str], fit: Path | None, using: Path | None, settings: Mapping[str, Any]) -> None:
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise UsageError(f"no features are named {unknown[0]!r}; choose from {', '.join(KINDS)}")
    learnt = [kind for kind in kinds if kind in FITTED]
    if fit and using:
        raise UsageError("--fit learns a featurizer, and --using reuses one; choose one")
    if learnt and not (fit or using):
        raise UsageError(f"{learnt[0]} must be fitted; add --fit DIR on training data, or --using DIR on any other")
    if not kinds:
        raise UsageError(f"name the features with --features: {', '.join(KINDS)}")
    if (fit or using) and not learnt:
        raise UsageError(f"{kinds[0]} needs no fitting; leave out --fit and --using")
    if settings and not (fit and settings.keys() <= FIT_SETTINGS.keys()):
        raise UsageError(f"only {', '.join(FIT_SETTINGS)} can be set, and only with --fit")
    if fit and fit.exists() and (not fit.is_dir() or any(fit.iterdir())):
        raise UsageError(f"{fit} exists already; reuse it with --using, or choose another --fit")


def featurize(
    records: Iterable[Record],
    features: str | Sequence[str] = (),
    *,
    fit: str | Path | None = None,
    using: str | Path | None = None,
    view: View | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 42,
    text_key: str = "text",
    jobs: int | None = None,
) -> Iterator[Record]:
    """Yield each record with `features`. The folder `fit` is complete before the first record is yielded."""
    fit, using = (None if folder is None else Path(folder) for folder in (fit, using))
    kinds = list(dict.fromkeys(kind.strip() for names in listed(features) for kind in names.split(",")))
    kinds = kinds or (fitted_kinds(using) if using else ["tfidf"] if fit else [])
    _check(kinds, fit, using, settings or {})
    ready = {kind: load_featurizer(using, kind) for kind in kinds if using and kind in FITTED}
    for kind, featurizer in ready.items():
        if view not in (None, featurizer.view):
            raise UsageError(f"the {kind} in {using} was fitted to {featurizer.view} text; leave out --view")
    view = view or "folded"
    if fit:
        chunks = list(_over_texts(partial(_viewed, view), progress(records, "Reading"), text_key, jobs))
        records, texts = [record for chunk, _ in chunks for record in chunk], [t for _, part in chunks for t in part]
        if not texts:
            raise BmasError("there are no records to fit to; name a file, or pipe records in")
        ready = {kind: fit_featurizer(kind, view, texts, FIT_SETTINGS | dict(settings or {}), seed) for kind in kinds}
        del chunks, texts
        fit.parent.mkdir(parents=True, exist_ok=True)
        with staged(fit) as draft:
            draft.mkdir()
            for featurizer in ready.values():
                featurizer.save(draft)
    ready["implicit"] = Featurizer("implicit", "raw")  # what it measures is what the other views take away
    featurizers = [ready.get(kind) or Featurizer(kind, view) for kind in kinds]
    for chunk, results in _over_texts(partial(_compute, featurizers), records, text_key, jobs):
        fields = [as_fields(featurizer, matrix) for featurizer, (matrix, _) in zip(featurizers, results, strict=True)]
        for row, record in enumerate(chunk):
            earlier = carried(record, SOURCES)
            hashes = {kind: digests[row] for kind, (_, digests) in zip(kinds, results, strict=True)}
            new = {kind: column[row] for kind, column in zip(kinds, fields, strict=True)}
            new[SOURCES] = earlier | hashes if isinstance(earlier, dict) else hashes
            yield {**record, FEATURES: (record.get(FEATURES) or {}) | new}
