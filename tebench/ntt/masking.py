"""Which delays are hidden in training. A mask hides the packets of one token, drawn anew for each sample."""

import numpy as np

from tebench.core.arrays import Floats, Integers

MASKS = ("last", "last-16", "last-32", "tokens", "levels")


def token_chances(mask: str, token_levels: Integers) -> Floats:
    """The probability with which each token is the hidden one."""
    if mask == "levels":
        weights = 1 / np.bincount(token_levels)[token_levels]
    elif mask == "tokens":
        weights = np.ones(len(token_levels))
    else:
        newest = np.arange(len(token_levels))[::-1] < int(mask.partition("-")[2] or 1)
        weights = 1.0 * (newest & (token_levels == 0))
    return weights / weights.sum()
