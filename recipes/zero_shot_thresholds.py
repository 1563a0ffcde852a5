"""Fit the thresholds that ship for the default zero-shot models, and measure them on other texts.

    python recipes/zero_shot_thresholds.py CORPUS [--scale 1] [--device auto] [--jobs N]

Both methods follow from one pass of the same two models. Its results are cached, so a stopped run resumes.
"""

import argparse
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from bmas_cli.cache import cached
from bmas_cli.evaluation.thresholds import fit_bands, fit_shape
from bmas_cli.generation.provenance import fingerprint
from bmas_cli.inference.causal_pair import CausalPair
from bmas_cli.inference.zero_shot import ROLES, measured_as
from bmas_cli.inference.zero_shot_statistics import THRESHOLDS, margins
from bmas_cli.models.calibration import DEFAULT_FPR, Calibration, Floats
from bmas_cli.models.catalog_zero_shot import BASE_MODEL, TUNED_MODEL, ZERO_SHOT
from bmas_cli.models.devices import choose_device
from bmas_cli.parallel import usable_cores
from bmas_cli.records.jsonl import dumps
from bmas_cli.text.fold import read_as
from bmas_cli.text.screen import screen
from held_out import read, unseen

# For each sample: the file, the parts of it if it is the unseen one, the label, and how many texts.
EVEN, ODD = ("selection", "thresholds"), ("report",)
SAMPLES = {
    "fit": [("dev", (), "human", 300), ("unseen", EVEN, "human", 200), ("dev", (), "ai", 80)],
    "documents/test": [("test", (), "human", 130), ("test", (), "ai", 130)],
    "documents/unseen, odd groups": [("unseen", ODD, "human", 170), ("unseen", ODD, "ai", 90)],
}
SETTINGS = ZERO_SHOT["binoculars"].defaults
BATCH = 20


@dataclass
class Sample:
    sums: Floats
    words: Floats
    ai: np.ndarray


def texts_of(corpus: Path, split: str, parts: tuple[str, ...], label: str, count: int) -> list[str]:
    """The first texts of a kind that would get a verdict."""
    records = unseen(corpus, "documents", *parts) if parts else read(corpus, f"documents/{split}")
    texts = (read_as(record["text"], SETTINGS["view"]) for record in records if record["label"] == label)
    return list(islice((text for text in texts if not screen(text)[1]), count))


def measure(pair: CausalPair, corpus: Path, name: str, scale: float) -> Sample:
    rows = [
        (text, label == "ai")
        for split, parts, label, count in SAMPLES[name]
        for text in texts_of(corpus, split, parts, label, round(count * scale))
    ]
    texts, sums = [text for text, _ in rows], []
    for start in range(0, len(texts), BATCH):
        batch = texts[start : start + BATCH]
        file = f"zero-shot-{fingerprint(SETTINGS, *batch)}.npy"
        sums.append(np.load(cached(file, lambda path, batch=batch: np.save(path, pair.sums(batch)))))
    return Sample(np.vstack(sums), np.array([len(text.split()) for text in texts]), np.array([ai for _, ai in rows]))


def calibrate(method: str, sample: Sample) -> Calibration:
    """The machine texts and as many human ones give the effect of length, and the other human texts the threshold."""
    found, shaping = margins(method, sample.sums), sample.ai.copy()
    shaping[: sample.ai.sum()] = True
    shape = fit_shape(found[shaping], sample.words[shaping], sample.ai[shaping])
    return fit_bands(shape, found[~shaping], sample.words[~shaping], DEFAULT_FPR)


def share(hits: np.ndarray) -> str:
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return f"{hits.sum()} of {len(hits)}, {hits.mean():.1%} ({100 * low:.1f}-{100 * high:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every sample")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int, default=usable_cores())
    options = parser.parse_args()
    pair = CausalPair(BASE_MODEL, TUNED_MODEL, SETTINGS["window"], "auto", choose_device(options.device), options.jobs)
    samples = {name: measure(pair, options.corpus, name, options.scale) for name in SAMPLES}
    fit = samples.pop("fit")
    calibrations = {method: calibrate(method, fit) for method in ROLES}
    key = measured_as("binoculars", dict(SETTINGS))
    THRESHOLDS.write_bytes(dumps({key: {method: asdict(found) for method, found in calibrations.items()}}))
    print("| Method | Texts | AUROC | Human called `ai` | Machine caught |\n|---|---|---|---|---|")
    for method, calibration in calibrations.items():
        for name, sample in samples.items():
            found = margins(method, sample.sums)
            accused = calibration.excess(found, sample.words, DEFAULT_FPR) > 0
            shares = " | ".join(share(accused[sample.ai == machine]) for machine in (False, True))
            print(f"| `{method}` | {name} | {roc_auc_score(sample.ai, found):.3f} | {shares} |")


if __name__ == "__main__":
    main()
