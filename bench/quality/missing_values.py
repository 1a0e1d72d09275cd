"""Compare imputation and anomaly detection with a tuned RBM; print Markdown tables."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

import fabia
from bench.baselines.density.rbm import fit_rbm
from bench.support.datasets import Splits, Table, load_density_table, load_mnist
from bench.support.reporting import format_widths, print_table

MISSING_FRACTION = 0.2
BIN_COUNT = 10
DATASETS = ("nltcs", "jester", "dna", "mnist")


def load_splits(data_directory: Path, name: str) -> Splits:
    if name != "mnist":
        return load_density_table(data_directory, name)
    train, test = load_mnist(data_directory)
    train = np.random.default_rng(0).permutation(train)
    return Splits(train[2000:], train[:2000], test)


def compute_calibration_error(probabilities: NDArray[Any], targets: NDArray[Any]) -> float:
    """Return the expected calibration error over BIN_COUNT bins of equal width."""
    bins = np.minimum(probabilities * BIN_COUNT, BIN_COUNT - 1).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - targets)).sum() / len(targets))


def compute_surprise(model: fabia.BeliefNet, sample_count: int, rows: Table) -> Any:
    return model.odd_rows(rows, None, cells=0, samples=sample_count).sort_index().surprise


def generate_comparison_rows(
    name: str, splits: Splits, seed: int, sample_count: int
) -> Iterator[list[str]]:
    rng = np.random.default_rng(seed)
    missing_mask = rng.random(splits.test.shape) < MISSING_FRACTION
    incomplete, targets = np.where(missing_mask, np.nan, splits.test), splits.test[missing_mask]
    mixed_rows = np.concatenate([splits.test, rng.permuted(splits.test, axis=0)])
    is_shuffled = np.arange(len(mixed_rows)) >= len(splits.test)

    def evaluate_model(
        title: str, impute: Callable[[Any], Any], score_anomalies: Callable[[Table], Any]
    ) -> list[str]:
        probabilities = impute(incomplete)[missing_mask]
        metrics = (
            ((probabilities > 0.5) != targets).mean(),
            compute_calibration_error(probabilities, targets),
            roc_auc_score(is_shuffled, score_anomalies(mixed_rows)),
        )
        return [name, title, *(f"{metric:.4f}" for metric in metrics)]

    configs: dict[str, dict[str, Any]] = {"fabia": {}}
    if name != "mnist":  # where it would take several times as long as all other runs together
        configs["fabia, validation"] = {"select": "validation", "validation": splits.valid}
    for title, options in configs.items():
        model = fabia.train(splits.train, seed=seed, progress=False, **options)
        yield evaluate_model(
            f"{title} ({format_widths(model.hidden)})",
            model.impute,
            partial(compute_surprise, model, sample_count),
        )
    rbm = fit_rbm(splits.train, splits.valid, seed)
    yield evaluate_model(f"RBM ({rbm.unit_count})", rbm.impute, rbm.compute_free_energy)


def generate_incomplete_training_rows() -> Iterator[list[str]]:
    """Measure the loss in test log-likelihood against the true network, from 3,000 rows."""
    planted = fabia.datasets.planted_network(6000, seed=100)
    train, test = np.split(planted.data, 2)
    true_score = fabia.reference.log_likelihood(planted.weights, planted.biases, test).mean()
    for fraction in (0, 0.2, 0.4, 0.6):
        missing_mask = np.random.default_rng(0).random(train.shape) < fraction
        incomplete = np.where(missing_mask, np.nan, train)
        row = [f"{fraction:.0%}"]
        for estimator in ("local", "vimco"):
            model = fabia.train(incomplete, estimator=estimator, progress=False)
            loss = true_score - model.log_likelihood(test).mean()
            row.append(f"{loss:.2f} ({format_widths(model.hidden)})")
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data_directory", type=Path, help="contains density/ and mnist-binarized-gan/"
    )
    parser.add_argument("--dataset", nargs="*", choices=DATASETS, default=DATASETS)
    parser.add_argument("--samples", type=int, default=1000, help="per row, for its surprise")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rows = (
        row
        for name in args.dataset
        for row in generate_comparison_rows(
            name, load_splits(args.data_directory, name), args.seed, args.samples
        )
    )
    header = ["Data", "Model (units)", "Error rate", "Calibration error", "AUC"]
    print_table(header, rows, label_count=2)
    print()
    print_table(["Missing in training", "`local`", "`vimco`"], generate_incomplete_training_rows())


if __name__ == "__main__":
    main()
