"""The files of a batch, and where the result of each goes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bmas_cli.errors import BmasError, UsageError
from bmas_cli.records.files import BOOKS, files_in, suffix_of

_RECEIPTS = Path(BOOKS, "receipts")


@dataclass(frozen=True)
class Shard:
    """One input file. Its path stays as the user gave it, since a document's id is its path."""

    source: str
    out: Path
    # Of its result, within `out`.
    name: Path

    @property
    def output(self) -> Path:
        return self.out / self.name

    @property
    def receipt(self) -> Path:
        return self.out / _RECEIPTS / f"{self.name}.json"


def _result_name(name: Path) -> Path:
    """a.jsonl.zst keeps its name, and a.csv.gz gives a.csv.jsonl.gz."""
    if suffix_of(name) == ".jsonl":
        return name
    packed = name.suffix.lower() != suffix_of(name)
    return name.with_suffix(f".jsonl{name.suffix}") if packed else name.with_name(f"{name.name}.jsonl")


def _named(argument: str, written: dict[str, Path | None]) -> Iterator[tuple[str, Path]]:
    path = Path(argument)
    if path.is_file():
        yield argument, Path(path.name)
    elif not path.is_dir():
        raise BmasError(f"{argument} is not a file or a folder; check the path, and save piped records to a file first")
    else:
        for option, folder in written.items():
            if folder and folder.resolve().is_relative_to(path.resolve()):
                raise UsageError(f"{folder} would be read as part of the input folder {argument}; change {option}")
        yield from ((str(file), file.relative_to(path)) for file in files_in(path))


def find_shards(arguments: Iterable[str | Path], out: Path, rejects: Path | None = None) -> list[Shard]:
    """A shard for each file, named after it. The files in a folder keep their places below it."""
    shards: dict[Path, Shard] = {}
    for argument in arguments:
        for source, name in _named(str(argument), {"--out": out, "--rejects": rejects}):
            shard = shards.setdefault(name := _result_name(name), Shard(source, out, name))
            if Path(shard.source) != Path(source):
                raise UsageError(
                    f"{shard.source} and {source} would both give {shard.output}; name a folder above both instead"
                )
    if not shards:
        raise BmasError("there are no files to read; check the paths")
    sources = {Path(shard.source).resolve() for shard in shards.values()}
    for shard in shards.values():
        if shard.output.resolve() in sources:
            raise UsageError(f"{shard.output} is also an input, which would be lost; choose another --out")
        if shard.output.exists() and not shard.receipt.exists():
            raise UsageError(f"{shard.output} exists, and no batch made it; remove it, or choose another --out")
    return list(shards.values())


def other_results(shards: Iterable[Shard], out: Path) -> list[Path]:
    """What earlier runs made of other inputs. After a file is renamed or split, these hold its records again."""
    receipts = set((out / _RECEIPTS).rglob("*.json")) - {shard.receipt for shard in shards}
    results = (out / path.relative_to(out / _RECEIPTS).with_suffix("") for path in receipts)
    return sorted(path for path in results if path.is_file())
