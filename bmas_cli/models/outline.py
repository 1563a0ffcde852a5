"""What a segmenter's evidence says about a text as a whole, for telling the kinds of collaboration apart."""

import numpy as np

from bmas_cli.models.calibration import Floats
from bmas_cli.models.decoder import Decoder
from bmas_cli.records.spans import AUTHORS, pattern

_PATTERNS = ("h", "m", "hm", "mh", "mix")
# Past this mean margin, a text is no more surely one author's.
_SURE = 8.0


def outline(decoder: Decoder, margins: Floats) -> Floats:
    """From the margins of a text's tokens: a 1 for its pattern, their mean, and their largest step up and step down.

    The steps show a change of author that is too faint for the decoder. Stored calibrations rely on this order, so
    anything new goes at the end.
    """
    path, _ = decoder.path(margins, np.ones(len(margins)))
    found = pattern([{"label": AUTHORS[ai]} for ai in path[np.flatnonzero(np.diff(path, prepend=-1))].tolist()])
    count = max(len(margins), 1)
    mean = margins.sum() / count
    drift = np.cumsum(np.r_[0, margins - mean]) / count
    steps = 2 * np.sqrt([-drift.min(), drift.max()])
    return np.r_[[name == found for name in _PATTERNS], 2 * np.clip(mean / _SURE, -1, 1), steps]
