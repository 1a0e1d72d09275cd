"""`fabia demo`: recovers the size of a planted network."""

__lazy_modules__ = ["fabia.datasets", "fabia.reference"]

import time
from argparse import Namespace

from fabia._training.train import train
from fabia.datasets import planted_network
from fabia.reference import log_likelihood

_TRAINING_ROW_COUNT = 1000
_TEST_ROW_COUNT = 1000
_INITIAL_WIDTH = 25


def run_demo(options: Namespace) -> None:
    """Generate data with planted structure, train, and show the true and the selected size."""
    planted = planted_network(_TRAINING_ROW_COUNT + _TEST_ROW_COUNT, seed=options.seed)
    rows, test_rows = planted.data[:_TRAINING_ROW_COUNT], planted.data[_TRAINING_ROW_COUNT:]
    print(f"Drew {len(rows):,} rows of {rows.shape[1]} yes/no columns from a random network.")
    print(f"Training from {_INITIAL_WIDTH} hidden units.", flush=True)
    start = time.perf_counter()
    model = train(rows, _INITIAL_WIDTH, seed=options.seed)
    seconds = time.perf_counter() - start

    true_scores = log_likelihood(planted.weights, planted.biases, test_rows)
    print(f"\n{'':22}{'hidden units':>12}{'held-out log-likelihood':>26}")
    for name, hidden, scores in [
        ("true network", planted.hidden, true_scores),
        (f"found in {seconds:.1f} s", model.hidden, model.log_likelihood(test_rows)),
        ("independent columns", (), model.independent().log_likelihood(test_rows)),
    ]:
        print(f"{name:22}{sum(hidden):>12}{scores.mean():>26.2f}")
