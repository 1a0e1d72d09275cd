"""fabia's training, configured to do the same work as the baselines."""

from collections.abc import Sequence
from typing import Any

import fabia

from .shared_config import LEARNING_RATES, PRIOR_PRECISION, Callback, Estimator


def train_network(
    data: Any, hidden: Sequence[int], estimator: Estimator, callback: Callback, **options: Any
) -> None:
    fabia.train(
        data,
        hidden,
        estimator=estimator,
        weight_precision=PRIOR_PRECISION,
        select=None,
        steps=10**6,
        learning_rate=LEARNING_RATES[estimator],
        progress=False,
        callback=lambda status: callback(status.bound),
        **options,
    )
