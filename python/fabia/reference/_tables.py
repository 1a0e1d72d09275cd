"""The likelihood of tables with missing cells (NaN) and log_on-hot groups of columns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fabia.reference._layers import Floats, softplus, to_floats


def compute_log_probabilities(z: Floats, groups: Sequence[range] = ()) -> tuple[Floats, Floats]:
    """Return the term of log p for each cell if it is 1, and if it is 0."""
    log_on, log_off = -softplus(-z), -softplus(z)
    for group in groups:
        log_on[..., group] = z[..., group] - np.logaddexp.reduce(z[..., group], -1, keepdims=True)
        log_off[..., group] = 0
    return log_on, log_off


def score_cells(z: Floats, cells: ArrayLike, groups: Sequence[range] = ()) -> tuple[Floats, Floats]:
    """Return log p of each row's observed cells, and its gradient with respect to `z`."""
    log_on, log_off = compute_log_probabilities(z, groups)
    y = to_floats(cells)
    return np.nansum(y * log_on + (1 - y) * log_off, axis=-1), np.nan_to_num(y - np.exp(log_on))


def compute_cell_flip_scores(
    z: Floats, cells: Floats, groups: Sequence[range], weights: ArrayLike, units: Floats
) -> Floats:
    """Like `flip_scores`, but evaluates each row with each unit on and off."""
    off = z[:, None] - units[:, :, None] * to_floats(weights)
    scores = [score_cells(y, cells[:, None], groups)[0] for y in (off + to_floats(weights), off)]
    return scores[0] - scores[1]
