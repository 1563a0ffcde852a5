"""Time one call of the Python API on each of several files, after a call that loads what it needs.

python api.py CALL OUT FILE...
"""

import json
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import bmas_cli as bmas

# The stages that the package does not export, and what they take.
_HOMES = {
    "Chain": "commands.chain",
    "Endpoint": "generation.endpoint",
    "batch": "scale.batch",
    "export": "records.submissions",
    "generate": "generation.generate",
}


def main(call: str, out: str, *files: str) -> None:
    code = compile(call, "call", "eval")
    names = {name: getattr(import_module(f"bmas_cli.{_HOMES[name]}"), name) for name in _HOMES.keys() & code.co_names}
    seconds = {}
    for number, path in enumerate([files[0], *dict.fromkeys(files)]):
        started = time.perf_counter()
        given = {"bmas": bmas, "path": path, "records": bmas.read_records([path]), "out": Path(f"{out}-{number}")}
        if isinstance(result := eval(code, names | given), Iterator):
            for _ in result:
                pass
        seconds[path] = time.perf_counter() - started
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
