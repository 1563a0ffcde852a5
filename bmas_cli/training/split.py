"""The split stage."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bmas_cli.console import note
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.models.seen import text_hash
from bmas_cli.parallel import map_chunks
from bmas_cli.records.record import Record, listed, text_of
from bmas_cli.text.fold import read_as

PARTS = ("train", "dev", "test")
# Groups too large to share out evenly are reported once they move a part's share by this much.
_NOTABLE = 0.05


def _links(record: Record, sources: set[str]) -> Iterator[str]:
    """The names that tie a record to others. One without a group is in the group of its id."""
    for key in ("group", "source_id"):
        if record.get(key) not in (None, ""):
            yield str(record[key])
    if "id" in record and (record.get("group") in (None, "") or str(record["id"]) in sources):
        yield str(record["id"])


def families(records: Sequence[Record], hashes: Sequence[int | None]) -> list[list[int]]:
    """The rows that must stay together, because a chain of shared groups, sources or texts joins them."""
    parent = list(range(len(records)))

    def root(row: int) -> int:
        while parent[row] != row:
            parent[row] = parent[parent[row]]
            row = parent[row]
        return row

    sources = {str(record["source_id"]) for record in records if record.get("source_id") is not None}
    first: dict[Hashable, int] = {}
    for row, (record, digest) in enumerate(zip(records, hashes, strict=True)):
        for link in (*_links(record, sources), digest):
            if link is not None:
                parent[root(row)] = root(first.setdefault(link, row))
    members = defaultdict(list)
    for row in range(len(records)):
        members[root(row)].append(row)
    return list(members.values())


def assign(
    records: Sequence[Record],
    hashes: Sequence[int | None],
    strata: Sequence[Sequence[Hashable]],
    shares: Sequence[float],
    seed: int,
) -> NDArray[np.int64]:
    """Each record's part. `strata` has a column of values for each thing to be spread evenly.

    The largest families go first, each to the part that is furthest behind in what it holds.
    """

    def order(rows: list[int]) -> tuple[int, int]:
        return -len(rows), text_hash(f"{seed} {min(hashes[row] or 0 for row in rows)}")

    owed: dict[Hashable, list[float]] = defaultdict(lambda: [0.0] * len(shares))
    open_parts = [part for part, share in enumerate(shares) if share]
    parts = np.zeros(len(records), np.int64)
    for rows in sorted(families(records, hashes), key=order):
        counts = Counter((field, column[row]) for field, column in enumerate(strata) for row in rows)
        # The totals count too, or every rare value would go to the largest part.
        holdings = [(owed[stratum], count, 2 * count) for stratum, count in counts.items()]
        holdings.append((owed[None], len(rows), len(rows)))
        for debts, count, _ in holdings:
            debts[:] = [debt + count * share for debt, share in zip(debts, shares, strict=True)]
        parts[rows] = part = max(
            open_parts, key=lambda part: sum(debts[part] * weight for debts, _, weight in holdings)
        )
        for debts, count, _ in holdings:
            debts[part] -= count
    return parts


def _fingerprints(texts: list[str]) -> list[int | None]:
    """The same for texts that differ only in layout, case or disguised characters."""
    return [text_hash(plain) if (plain := read_as(text, "folded").lower()) else None for text in texts]


def split(
    records: Iterable[Record],
    *,
    ratios: Sequence[float] = (70, 20, 10),
    by: str | Sequence[str] = (),
    seed: int = 42,
    text_key: str = "text",
    jobs: int | None = None,
) -> Iterator[Record]:
    """Yield each record with a `split`, keeping the shares of each `label`, or of each field in `by`."""
    if len(ratios) != len(PARTS) or min(ratios) < 0 or not 0 < sum(ratios) < math.inf:
        raise UsageError("--ratios takes three numbers of 0 or more, for train, dev and test, such as 70,20,10")
    rows: list[Record] = []
    hashes: list[int | None] = []
    for chunk, digests in map_chunks(
        _fingerprints,
        records,
        lambda record: record[text_key],
        weigh=lambda record: len(text_of(record, text_key)),
        chunk_weight=200_000,
        jobs=jobs,
    ):
        rows += chunk
        hashes += digests
    if not rows:
        raise BmasError("there are no records to split; name a file, or pipe records in")
    by = listed(by)
    for field in by:
        if not any(field in record for record in rows):
            raise BmasError(f'no record has "{field}"; check --by')
    shares = [ratio / sum(ratios) for ratio in ratios]
    parts = assign(rows, hashes, [[str(row.get(field)) for row in rows] for field in by or ["label"]], shares, seed)
    for name, share, count in zip(PARTS, shares, np.bincount(parts, minlength=len(PARTS)), strict=True):
        if (share and not count) or abs(count - share * len(rows)) > max(1, _NOTABLE * len(rows)):
            note(
                f"warning: {name} has {count} of {len(rows)} records, not {share:.0%}: there are too few groups to "
                "share out; check that unrelated records differ in group, or in id if they have no group"
            )
    for record, part in zip(rows, parts.tolist(), strict=True):
        yield {**record, "split": PARTS[part]}
