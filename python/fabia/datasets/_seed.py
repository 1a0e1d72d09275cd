"""Creates the seeded random generator of a synthetic dataset."""

from numbers import Integral

import numpy as np


def create_rng(seed: int) -> np.random.Generator:
    if not isinstance(seed, int | Integral):
        raise TypeError(f"seed must be an integer, not {seed!r}")
    if seed < 0:
        raise ValueError(f"seed must not be negative, got {seed}")
    return np.random.default_rng(seed)
