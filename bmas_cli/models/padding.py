"""What goes around a window's own tokens: the special ones, and padding to the length of its neighbours."""

import numpy as np
from numpy.typing import NDArray


def special_frame(framed: list[int], bare: list[int]) -> tuple[list[int], list[int]]:
    """The special tokens before and after a text, from the ids of one sample with them and without."""
    start = framed.index(bare[0])
    return framed[:start], framed[start + len(bare) :]


def similar_lengths(lengths: NDArray[np.integer], most: int, slack: float = 0) -> list[NDArray[np.integer]]:
    """The indices of windows to pad to one length, longest first.

    A group holds one window, or up to `most` tokens. None of its windows is much under `slack` times its longest.
    """
    groups: list[list[int]] = []
    for index in np.argsort(-lengths, kind="stable"):
        longest = lengths[groups[-1][0]] if groups else 0
        if groups and lengths[index] >= slack * longest - 16 and (len(groups[-1]) + 1) * longest <= most:
            groups[-1].append(index)
        else:
            groups.append([index])
    return [np.array(group) for group in groups]
