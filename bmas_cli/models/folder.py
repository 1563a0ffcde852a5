"""Model folders: writing them whole, and opening them with every file checked."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import orjson

from bmas_cli.atomic import remove_drafts, staged
from bmas_cli.errors import BmasError, UsageError
from bmas_cli.models.manifest import FORMAT, Manifest, Task

MANIFEST = "manifest.json"
BUNDLED = Path(__file__).parent.parent / "bundled"


@dataclass
class Model:
    """A model ready to be run. Zero-shot methods and hub detectors have no files, and so no use for `folder`."""

    name: str
    manifest: Manifest
    folder: Path = Path()

    @cached_property
    def signature(self) -> str:
        """The name, and a hash that changes with any weight, setting or threshold."""
        digest = hashlib.sha256(orjson.dumps(self.manifest, option=orjson.OPT_SORT_KEYS)).hexdigest()
        return f"{self.name}@{digest[:6]}"


def file_hash(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def check_free(out: Path) -> None:
    """Refuse a place that holds anything, before any work is spent on filling it."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} exists already, and bmas never overwrites a model; choose another --out, or remove it")


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """An empty folder to fill and `seal`, which becomes `out` if the block succeeds."""
    from filelock import FileLock, Timeout
    from safetensors import SafetensorError

    check_free(out)
    place = out.resolve()
    place.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(place.with_name(f".{place.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise BmasError(f"another run is making {out}; wait for it, or choose another --out") from None
    try:
        remove_drafts(out)
        with staged(out) as draft:
            draft.mkdir()
            yield draft
    except SafetensorError as error:  # its own kind of OSError
        raise BmasError(f"{out}: {error}; check the free space") from error
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


def seal(folder: Path, manifest: Manifest) -> None:
    """Write the manifest, with the hash of every file in the folder but its card."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name not in (MANIFEST, "README.md"))
    manifest.files = {path.relative_to(folder).as_posix(): file_hash(path) for path in files}
    options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    (folder / MANIFEST).write_bytes(orjson.dumps(manifest, option=options))
    for path in files:  # safetensors writes for the owner alone
        path.chmod((folder / MANIFEST).stat().st_mode)


def open_folder(folder: Path) -> Model:
    """The model in `folder`."""
    from bmas_cli.models.manifest_types import check_types

    path = folder / MANIFEST
    if not path.is_file():
        raise BmasError(f"{folder} is not a model folder: it has no {MANIFEST}; make one with `bmas train --out`")
    try:
        fields = orjson.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise BmasError(f"{path} has format {fields['format']}, and this bmas reads up to {FORMAT}; upgrade bmas")
        check_types(fields)
        manifest = Manifest(**{**fields, "tasks": {name: Task(**task) for name, task in fields["tasks"].items()}})
    except (ValueError, KeyError, TypeError) as error:
        raise BmasError(f"{path} is damaged ({error}); copy or train the model again") from None
    for name, digest in manifest.files.items():
        inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        if not (inside and (folder / name).is_file() and file_hash(folder / name) == digest):
            raise BmasError(f"{folder / name} is missing or damaged; copy or train the model again")
    return Model(folder.resolve().name, manifest, folder)
