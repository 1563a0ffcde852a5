"""Files and folders that appear whole or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _remove(draft: Path) -> None:
    with suppress(OSError):  # which would hide the reason that the draft was given up
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink()


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield an unused path beside `target`, and rename what the block puts there to `target` if it succeeds.

    A file replaces an existing file and inherits its permissions. A folder only replaces an empty folder.
    """
    target = Path(os.path.realpath(target))
    draft = target.with_name(f".{secrets.token_hex(6)}.{target.name[-100:]}")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename is None or draft.name in f"{error.filename} {error.filename2}":
            error.filename = str(target)
        raise
    finally:
        _remove(draft)


def remove_drafts(target: Path) -> None:
    """Remove what runs that were killed outright left of `target`. No other run may be making it now."""
    target = Path(os.path.realpath(target))
    for draft in target.parent.glob(f".{'[0-9a-f]' * 12}.{glob.escape(target.name)}"):
        _remove(draft)
