"""Small parts of big libraries, taken without importing the rest.

Importing nltk, as TextBlob and nela-features do, brings in scipy and scikit-learn. That costs each worker a second and
100 MB, for a stemmer, a tagger and some word lists that need none of it.
"""

import ast
import builtins
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def _spec(name: str) -> Any:
    package = name.rpartition(".")[0]
    spec: ModuleSpec | None
    spec = PathFinder.find_spec(name, _spec(package).submodule_search_locations) if package else find_spec(name)
    if spec is None:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    return spec


@cache
def _run_alone(name: str) -> Any:
    library = name.partition(".")[0]

    def import_alone(wanted: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0) -> Any:
        if wanted.partition(".")[0] != library or not names:
            return builtins.__import__(wanted, scope, local, names, level)
        if wanted == library:
            return SimpleNamespace(**{each: _run_alone(f"{library}.{each}") for each in names})
        return _run_alone(wanted)

    spec = _spec(name)
    module = module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_alone}
    spec.loader.exec_module(module)
    return module


def lone_module(name: str) -> Any:
    """A private copy of a module, made without running the packages above it, unless it turns out to need them."""
    try:
        return _run_alone(name)
    except (ImportError, AttributeError):
        return import_module(name)


def literals(module: str, *names: str) -> list[Any]:
    """The literals that a module assigns to `names`, read from its source."""
    tree = ast.parse(Path(_spec(module).origin).read_bytes())
    values = {ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    return [ast.literal_eval(values[name]) for name in names]
