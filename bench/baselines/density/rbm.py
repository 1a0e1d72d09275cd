"""scikit-learn's BernoulliRBM, with standard training techniques that its `fit` lacks.

These are visible biases initialized to the column rates, shuffled batches, weight decay, parameter
averaging, early stopping, and inversion of columns so that 1 is the rarer value.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.neural_network import BernoulliRBM

from bench.support.datasets import Table

from .partition_function import RbmParameters, compute_log_partition
from .tuning import Floats, GridAxis, Trial, TunedModel, compute_column_rates, search_grid

UNIT_COUNTS = GridAxis((16, 64, 256), start=64)
LEARNING_RATES = GridAxis((0.01, 0.03, 0.1, 0.3), start=0.1)
WEIGHT_DECAYS = GridAxis((0, 0.001, 0.004, 0.016, 0.064), start=0.001)
BATCH_SIZE = 32
SEARCH_STEP_COUNT = 2_000
FINAL_CHECKPOINT_STEPS = (4_000, 8_000, 16_000, 32_000)
MAX_FINAL_LEARNING_RATE = 0.05
MAX_WEIGHT_UPDATES = 5e9  # steps times weights, which bounds the time of the final run
AVERAGED_FRACTION = 0.3
AVERAGING_INTERVAL = 5
SEARCH_TEMPERATURE_COUNT = 1_000
FINAL_TEMPERATURE_COUNT = 10_000
MEAN_FIELD_ITERATIONS = 30


def compute_base_logits(rows: Floats) -> Floats:
    rates = compute_column_rates(rows)
    return np.log(rates / (1 - rates))


def generate_batches(rows: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    while True:
        order = rng.permutation(len(rows))
        for start in range(0, len(rows) - BATCH_SIZE + 1, BATCH_SIZE):
            yield rows[order[start : start + BATCH_SIZE]]


def generate_checkpoints(
    train: Floats,
    rng: np.random.Generator,
    checkpoint_steps: list[int],
    unit_count: int,
    rate: float,
    decay: float,
) -> Iterator[RbmParameters]:
    """Yield, at each of `checkpoint_steps`, the mean parameters of the preceding steps.

    Averaging scores better than a decaying learning rate, under which the chains stop mixing.
    """
    rbm = BernoulliRBM(unit_count, learning_rate=rate, batch_size=BATCH_SIZE)
    rbm.components_ = rng.normal(0, 0.01, (train.shape[1], unit_count)).astype(np.float32).T
    rbm.intercept_visible_ = compute_base_logits(train)
    rbm.intercept_hidden_ = np.zeros(unit_count, np.float32)
    rbm.h_samples_ = np.zeros((BATCH_SIZE, unit_count), np.float32)
    views = RbmParameters(rbm.components_.T, rbm.intercept_visible_, rbm.intercept_hidden_)
    steps = zip(count(1), generate_batches(train, rng))
    for last_step in checkpoint_steps:
        first_step = int(last_step * (1 - AVERAGED_FRACTION))
        averaged_steps = range(last_step, first_step, -AVERAGING_INTERVAL)
        mean = RbmParameters(*map(np.zeros_like, views))
        for step, batch in steps:
            rbm._fit(batch, rng)  # the step of partial_fit, without its validation and float64
            rbm.components_ *= 1 - rate * decay
            if step in averaged_steps:
                for total, array in zip(mean, views, strict=True):
                    total += array / len(averaged_steps)
            if step == last_step:
                break
        yield mean


class FittedRbm(NamedTuple):
    parameters: RbmParameters
    inversion_mask: Table  # the columns whose 0 is encoded as 1
    log_likelihood: Callable[[Table], float]
    hyperparameters: str

    @property
    def unit_count(self) -> int:
        return len(self.parameters.hidden_bias)

    def compute_free_energy(self, rows: Table) -> Floats:
        encoded = (rows ^ self.inversion_mask).astype(np.float32)
        return -self.parameters.compute_log_unnormalized(encoded)

    def impute(self, rows: Floats) -> Floats:
        """Replace NaN by mean-field inference, initialized with the column means."""
        weights, visible_bias, hidden_bias = self.parameters
        encoded = np.abs(rows - self.inversion_mask).astype(np.float32)
        missing_mask = np.isnan(encoded)
        visible = np.where(missing_mask, np.nanmean(encoded, axis=0), encoded)
        for _ in range(MEAN_FIELD_ITERATIONS):
            hidden = expit(visible @ weights + hidden_bias)
            np.copyto(visible, expit(hidden @ weights.T + visible_bias), where=missing_mask)
        return np.abs(visible - self.inversion_mask)


def fit_rbm(train: Table, valid: Table, seed: int) -> FittedRbm:
    rng = np.random.default_rng(seed)
    inversion_mask = train.mean(0) > 0.5

    def encode_rows(rows: Table) -> Floats:
        return (rows ^ inversion_mask).astype(np.float32)

    rows = encode_rows(train)

    def score_rbm(rbm: RbmParameters, held_out: Table, temperature_count: int) -> float:
        unnormalized = rbm.compute_log_unnormalized(encode_rows(held_out)).mean(dtype=np.float64)
        log_partition = compute_log_partition(
            rbm, compute_base_logits(rows), temperature_count, rng
        )
        return float(unnormalized) - log_partition

    def run_trial(unit_count: int, rate: float, decay: float) -> Trial[RbmParameters]:
        rbm = next(generate_checkpoints(rows, rng, [SEARCH_STEP_COUNT], unit_count, rate, decay))
        return Trial(score_rbm(rbm, valid, SEARCH_TEMPERATURE_COUNT), rbm)

    (_, rate, decay), best = search_grid(run_trial, (UNIT_COUNTS, LEARNING_RATES, WEIGHT_DECAYS))
    unit_count = len(best.model.hidden_bias)
    schedule = f"{SEARCH_STEP_COUNT:,} steps at rate {rate}"

    rate = min(rate / 2, MAX_FINAL_LEARNING_RATE)  # the best rate is lower for a longer run
    max_step = MAX_WEIGHT_UPDATES / best.model.weights.size
    steps = [step for step in FINAL_CHECKPOINT_STEPS if step <= max_step]
    checkpoints = generate_checkpoints(rows, rng, steps, unit_count, rate, decay)
    previous_score = -np.inf
    for step, rbm in zip(steps, checkpoints, strict=True):
        trial = Trial(score_rbm(rbm, valid, SEARCH_TEMPERATURE_COUNT), rbm)
        if trial.score > best.score:
            best, schedule = trial, f"{step:,} steps at rate {rate}"
        if trial.score < previous_score:
            break
        previous_score = trial.score

    # The partition function is estimated again, because the search selects for overestimates.
    return FittedRbm(
        best.model,
        inversion_mask,
        lambda test: score_rbm(best.model, test, FINAL_TEMPERATURE_COUNT),
        f"{schedule}, weight decay {decay}",
    )


def tune_model(train: Table, valid: Table, seed: int) -> TunedModel:
    rbm = fit_rbm(train, valid, seed)
    return TunedModel(
        rbm.log_likelihood, rbm.unit_count, rbm.parameters.is_enumerable, rbm.hyperparameters
    )
