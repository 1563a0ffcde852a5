"""The entry point: runs a command, and turns every way of failing into one line and an exit code."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import FrameType

from bmas_cli.commands.app import COMMANDS, build
from bmas_cli.console import note
from bmas_cli.errors import BmasError


class _Stopped(BaseException):
    """A signal asked the run to end. Unlike KeyboardInterrupt, typer lets this pass."""


def _stop(number: int, _frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_DFL)
    raise _Stopped(number)


def describe(error: Exception) -> str:
    """The one line that tells a user what went wrong."""
    if isinstance(error, BmasError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        if isinstance(error, FileNotFoundError):
            return f"{place}{error.strerror}; check the path, and put it in quotes if it has spaces"
        return f"{place}{error.strerror}; check the path, its permissions and the free space"
    if isinstance(error, MemoryError):
        return "out of memory; use fewer --jobs or less input"
    return f"unexpected {type(error).__name__}: {error}; set BMAS_DEBUG=1 for a traceback to report"


def _mark_output(message: str, arguments: list[str]) -> None:
    """End the stream with the error record, so that no later stage takes it for whole."""
    from argparse import ArgumentParser

    from bmas_cli.records.writer import error_line, is_stdout

    parser = ArgumentParser(add_help=False, allow_abbrev=False)  # typer may have failed before it got to -o
    parser.add_argument("-o", "--output", nargs="?")
    if not sys.stdout.isatty() and is_stdout(parser.parse_known_args(arguments)[0].output):
        with suppress(OSError):
            sys.stdout.buffer.write(error_line(message))


def run(arguments: list[str]) -> int:
    """Run the command that `arguments` name, and give its exit code."""
    name = arguments[0] if arguments and arguments[0] in COMMANDS else None
    title = f"bmas {name}" if name else "bmas"
    try:
        build([name] if name else COMMANDS)(arguments, prog_name="bmas")
    except SystemExit as end:  # typer has printed its own message, if any
        if isinstance(end.__context__, BrokenPipeError):
            return 0
        if end.code and arguments:
            _mark_output(f"{title}: bad usage", arguments)
        return int(end.code or 0)
    except _Stopped as stop:
        _mark_output(f"{title} was interrupted", arguments)
        return 128 + int(stop.args[0])
    except Exception as error:
        _mark_output(f"{title}: {describe(error)}", arguments)
        if os.environ.get("BMAS_DEBUG"):
            raise
        note(f"error: {describe(error)}")
        return getattr(error, "exit_code", 1)
    return 0


def main() -> None:
    """Run `bmas`."""
    # An idle thread of torch or numpy would spin, on a core that another stage of the pipe needs.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, as by 2>&-
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # nohup has it ignored
        signal.signal(signal.SIGHUP, _stop)
    sys.setswitchinterval(0.001)  # the reading thread must get its turn while records are being worked on
    code = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # nobody is reading any more; keep Python from trying again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(code)
