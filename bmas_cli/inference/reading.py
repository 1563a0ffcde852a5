"""What a zero-shot method or a Hugging Face detector reads, and how much of it at a time."""

from typing import get_args

from bmas_cli.errors import UsageError
from bmas_cli.models.manifest import Settings
from bmas_cli.text.fold import View

# The `glance` of these models, each of whose tokens is slow or billed.
COSTLY_GLANCE = 5000
_LEAST_WINDOW = 16


def view_of(settings: Settings) -> View:
    if settings["view"] not in get_args(View):
        raise UsageError(f"view={settings['view']} is unknown; choose from {', '.join(get_args(View))}")
    return settings["view"]


def check_window(settings: Settings) -> None:
    if settings["window"] < _LEAST_WINDOW:
        raise UsageError(f"window={settings['window']} is too small; use at least {_LEAST_WINDOW} tokens")
