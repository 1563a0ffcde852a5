"""Binoculars and Fast-DetectGPT, on causal language models that run here."""

from pathlib import Path

from bmas_cli.errors import UsageError
from bmas_cli.inference import zero_shot_statistics as statistics
from bmas_cli.inference.reading import COSTLY_GLANCE, check_window
from bmas_cli.inference.scorer import Scorer
from bmas_cli.models.catalog_zero_shot import BASE_MODEL, TUNED_MODEL
from bmas_cli.models.folder import Model
from bmas_cli.models.manifest import Manifest, Settings

# What each paper calls the reference model and the scoring model.
ROLES = {"binoculars": ("observer", "performer"), "fast-detectgpt": ("sampler", "scorer")}


def measured_as(name: str, settings: Settings) -> str:
    """The name under which thresholds are kept: everything that they depend on."""
    return " ".join(str(settings[key]) for key in (*ROLES[name], "window", "view"))


def describe(name: str, settings: Settings) -> Manifest:
    check_window(settings)
    if settings["dtype"] not in ("auto", "float32", "bfloat16"):
        raise UsageError(f"dtype={settings['dtype']} is unknown; choose from auto, float32, bfloat16")
    reference, scoring = ROLES[name]
    if not settings[reference] and name == "fast-detectgpt":
        settings = {**settings, reference: BASE_MODEL if settings[scoring] == TUNED_MODEL else settings[scoring]}
    if not (settings[reference] and settings[scoring]):
        raise UsageError(f"{reference} and {scoring} must each name a model or a folder")
    # A calibrated copy of this manifest may be used from another folder.
    folders = {role: str(Path(settings[role]).resolve()) for role in ROLES[name] if Path(settings[role]).is_dir()}
    settings = {**settings, **folders}
    return statistics.manifest("zero_shot", name, settings, measured_as(name, settings))


def scorer(model: Model, task: str, device: str, jobs: int) -> Scorer:
    from bmas_cli.inference.causal_pair import CausalPair

    name, settings = model.manifest.architecture, model.manifest.settings
    reference, scoring = (settings[role] for role in ROLES[name])
    pair = CausalPair(reference, scoring, settings["window"], settings["dtype"], device, jobs)
    return Scorer(
        prepare=lambda batch: batch.texts,
        finish=lambda texts: statistics.logits(name, pair.sums(texts)),
        batch_characters=400_000 if device == "cuda" else 1,
        glance=COSTLY_GLANCE,
    )
