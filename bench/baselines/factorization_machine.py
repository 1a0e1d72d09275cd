"""myFM's Bayesian factorization machine, fitted by Gibbs sampling."""

import time
from typing import Any

import myfm
import numpy as np
from scipy import sparse

RANK = 20
SWEEP_COUNT = 200
BURN_IN_SWEEP_COUNT = 5


def trace_test_error(
    train: Any, test: Any, use_implicit_features: bool, genres: Any = None
) -> list[tuple[float, float]]:
    """Return the training seconds and the test RMSE after each sweep. Scoring is not timed."""
    shape = [max(train[side].max(), test[side].max()) + 1 for side in (0, 1)]
    mask = sparse.csr_array((np.ones(len(train[2])), train[:2]), shape)
    feature_groups = [[sparse.eye_array(size)] for size in shape]
    if use_implicit_features:
        for groups, rows in zip(feature_groups, (mask, mask.T), strict=True):
            groups.append(sparse.diags_array(np.maximum(1, rows.sum(axis=1)) ** -0.5) @ rows)
    if genres is not None:
        feature_groups[1].append(sparse.csr_array(genres))

    def make_relation_blocks(ratings: Any) -> list[Any]:
        return [
            myfm.RelationBlock(ids, sparse.csr_matrix(sparse.hstack(groups)))
            for ids, groups in zip(ratings, feature_groups, strict=False)
        ]

    train_blocks, test_blocks = make_relation_blocks(train), make_relation_blocks(test)
    empty_features = sparse.csr_matrix((len(test[2]), 0))
    prediction_sum, trace = np.zeros(len(test[2])), []
    seconds, start = 0.0, time.perf_counter()

    def record_sweep(sweep: int, sample: Any, *_: Any) -> tuple[bool, None]:
        nonlocal prediction_sum, seconds, start
        seconds += time.perf_counter() - start
        if sweep >= BURN_IN_SWEEP_COUNT:
            prediction_sum += sample.predict_score(empty_features, test_blocks)
            errors = (prediction_sum / (sweep - BURN_IN_SWEEP_COUNT + 1)).clip(1, 5) - test[2]
            trace.append((seconds, float(np.sqrt(np.mean(errors**2)))))
        start = time.perf_counter()
        return False, None

    myfm.MyFMRegressor(RANK).fit(
        None,
        train[2],
        train_blocks,
        n_iter=SWEEP_COUNT,
        n_kept_samples=1,
        group_shapes=[group.shape[1] for groups in feature_groups for group in groups],
        callback=record_sweep,
    )
    return trace
