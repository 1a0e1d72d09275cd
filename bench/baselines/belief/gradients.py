"""The analytic gradients of one training step, written against an array namespace `xp`."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from .shared_config import (
    BETA1,
    BETA2,
    EPSILON,
    PRIOR_PRECISION,
    RECOGNITION_DECAY,
    WARMUP_STEP_COUNT,
    Array,
    Arrays,
    Problem,
)

BLOCK_SIZE = 16  # factors per logarithm; cannot overflow float32 while |W| < 5.5
MAX_LOGIT = 80.0  # keeps e^logit finite in float32


class Backend(NamedTuple):
    """An array namespace and its fastest flip product.

    `compute_flip_product(h, weights, p1, p0)[i, j]` is the sum over columns m of
    log(p0[i, m] + p1[i, m] e^(s weights[j, m])), with s = 1 - 2 h[i, j]. The column count is a
    multiple of BLOCK_SIZE.
    """

    xp: ModuleType
    compute_flip_product: Callable[[Array, Array, Array, Array], Array]


class CountBatch(NamedTuple):
    """A batch of documents, dense and in the form that is fastest at `x @ w` and `x.T @ w`."""

    dense: Array
    inputs: Any


class Multinomial(NamedTuple):
    log_probabilities: Array
    mean: Array  # the expected counts


class Bernoulli(NamedTuple):
    """Independent units. `complement` is stored because 1 - mean cancels at large logits."""

    logits: Array
    mean: Array
    complement: Array


def make_bernoulli(xp: ModuleType, logits: Array) -> Bernoulli:
    logits = xp.clip(logits, None, MAX_LOGIT)
    odds = xp.exp(logits)
    complement = xp.reciprocal(1 + odds)
    return Bernoulli(logits, odds * complement, complement)


def make_multinomial(xp: ModuleType, logits: Array, counts: Array) -> Multinomial:
    logits = logits - xp.amax(logits, -1)[:, None]
    weights = xp.exp(logits)
    total = weights.sum(-1)[:, None]
    return Multinomial(logits - xp.log(total), weights * (counts.sum(-1)[:, None] / total))


def compute_log_probability(
    xp: ModuleType, distribution: Bernoulli | Multinomial, values: Array
) -> Array:
    if isinstance(distribution, Multinomial):
        return (values * distribution.log_probabilities).sum(-1)
    return (values * distribution.logits + xp.log(distribution.complement)).sum(-1)


def compute_multinomial_flip_scores(
    xp: ModuleType, h: Array, weights: Array, words: Multinomial, batch: CountBatch
) -> Array:
    lengths = batch.dense.sum(-1)[:, None]
    exp_weights = xp.exp(weights)
    sums = xp.where(h > 0, words.mean @ xp.reciprocal(exp_weights).T, words.mean @ exp_weights.T)
    return batch.inputs @ weights.T - (1 - 2 * h) * lengths * xp.log(sums / lengths)


def compute_bernoulli_flip_scores(
    backend: Backend, h: Array, weights: Array, units: Bernoulli, values: Array
) -> Array:
    """Return log p(values | h_j = 1) - log p(values | h_j = 0) for each row and unit j."""
    xp = backend.xp
    linear = values @ weights.T
    p1, p0 = units.mean, units.complement
    if padding := -weights.shape[1] % BLOCK_SIZE:
        device = getattr(weights, "device", None)  # JAX tracers have no device

        def pad_columns(array: Array, value: float) -> Array:
            filler = xp.full((len(array), padding), value, dtype=xp.float32, device=device)
            return xp.concatenate([array, filler], axis=1)

        # These values give factors of exactly 1.
        weights, p1, p0 = pad_columns(weights, 0), pad_columns(p1, 0), pad_columns(p0, 1)
    return linear - (1 - 2 * h) * backend.compute_flip_product(h, weights, p1, p0)


def compute_nvil_weights(
    xp: ModuleType, params: Arrays, stats: Arrays, k: int, inputs: Array, signal: Array
) -> tuple[Array, Arrays, Arrays]:
    """Return layer k's score-function weights, its baseline's gradients and new statistics."""
    features = xp.tanh(inputs @ params[f"B{k}"] + params[f"d{k}"])
    signal = signal - features @ params[f"v{k}"]
    batch_mean = signal.mean()
    mean = 0.8 * stats[f"mean{k}"] + 0.2 * batch_mean
    variance = 0.8 * stats[f"variance{k}"] + 0.2 * xp.square(signal - batch_mean).mean()
    weights = (signal - mean) / (xp.sqrt(xp.clip(variance, 1, None)) * len(signal))
    feature_grads = weights[:, None] * params[f"v{k}"] * (1 - features * features)
    grads = {
        f"B{k}": inputs.T @ feature_grads,
        f"d{k}": feature_grads.sum(0),
        f"v{k}": weights @ features,
    }
    return weights, grads, {f"mean{k}": mean, f"variance{k}": variance}


def compute_gradients(
    backend: Backend,
    problem: Problem,
    params: Arrays,
    stats: Arrays,
    batch: Array,
    uniforms: Sequence[Array],
) -> tuple[Arrays, Arrays, Array]:
    """Return every parameter's ascent direction, new statistics and the batch's mean bound.

    `uniforms` holds, for each hidden layer, a sample from [0, 1) for each row and unit.
    """
    xp = backend.xp
    depth = len(problem.hidden)
    layers = range(1, depth + 1)
    has_counts = isinstance(batch, CountBatch)
    if has_counts:
        h, centered = [batch.dense], [batch.inputs]
    else:
        h = [xp.asarray(batch, dtype=xp.float32)]
        centered = [h[0] - problem.column_means]
    # Leave-one-out samples each row twice. The two halves share the first layer's product.
    is_paired = problem.estimator == "leave-one-out"
    if is_paired:
        h[0] = xp.concatenate([h[0]] * 2)
    row_weight = 1 / len(h[0])

    q = {}
    for k, uniform in zip(layers, uniforms, strict=True):
        q[k] = make_bernoulli(xp, centered[k - 1] @ params[f"U{k}"] + params[f"b{k}"])
        if is_paired and k == 1:
            q[k] = Bernoulli(*(xp.concatenate([field] * 2) for field in q[k]))
        h.append(xp.asarray(uniform < q[k].mean, dtype=xp.float32))
        centered.append(h[k] - 0.5)
    logits = [centered[k + 1] @ params[f"W{k}"] + params[f"c{k}"] for k in range(depth)]
    logits.append(params[f"c{depth}"])
    p: list[Any] = [
        make_multinomial(xp, logits[0], h[0]) if has_counts else make_bernoulli(xp, logits[0])
    ]
    p += [make_bernoulli(xp, layer_logits) for layer_logits in logits[1:]]

    # A layer's signal has only the terms that its sample affects; that of layer 1 is the bound.
    signals = {depth + 1: compute_log_probability(xp, p[depth], h[depth])}
    for k in reversed(layers):
        log_p = compute_log_probability(xp, p[k - 1], h[k - 1])
        signals[k] = signals[k + 1] + (log_p - compute_log_probability(xp, q[k], h[k]))

    grads: Arrays = {}
    decay = PRIOR_PRECISION / problem.row_count
    for k in range(depth + 1):
        residual = h[k] - p[k].mean
        grads[f"c{k}"] = residual.sum(0) * row_weight
        if k < depth:
            grads[f"W{k}"] = (centered[k + 1] * row_weight).T @ residual - decay * params[f"W{k}"]

    new_stats: Arrays = {}
    for k in layers:
        if problem.estimator == "nvil":
            signal = signals[k]
            if k == 1 and has_counts:
                means = problem.column_means
                signal = signal - batch.dense @ xp.log(1e-9 + means / means.sum())
            weights, baseline_grads, layer_stats = compute_nvil_weights(
                xp, params, stats, k, centered[k - 1], signal
            )
            grads.update(baseline_grads)
            new_stats.update(layer_stats)
            logit_grads = weights[:, None] * (h[k] - q[k].mean)
        elif is_paired:
            weights = (signals[k] - xp.roll(signals[k], len(h[0]) // 2)) * row_weight
            logit_grads = weights[:, None] * (h[k] - q[k].mean)
            if k == 1:
                logit_grads = sum(xp.split(logit_grads, 2))
        else:
            if isinstance(p[k - 1], Multinomial):
                scores = compute_multinomial_flip_scores(xp, h[k], params["W0"], p[0], batch)
            else:
                scores = compute_bernoulli_flip_scores(
                    backend, h[k], params[f"W{k - 1}"], p[k - 1], h[k - 1]
                )
            scores = scores + p[k].logits - q[k].logits
            if k < depth:
                scores = scores - compute_bernoulli_flip_scores(
                    backend, h[k], params[f"U{k + 1}"], q[k + 1], h[k + 1]
                )
            logit_grads = q[k].mean * q[k].complement * scores * row_weight
        recognition_decay = RECOGNITION_DECAY * decay
        grads[f"U{k}"] = centered[k - 1].T @ logit_grads - recognition_decay * params[f"U{k}"]
        grads[f"b{k}"] = logit_grads.sum(0)
    return grads, new_stats, signals[1].mean()


def apply_warmup(learning_rate: float, step: Array) -> Array:
    fraction = step / WARMUP_STEP_COUNT
    return learning_rate * (fraction + 1 - abs(fraction - 1)) / 2  # a traceable min(fraction, 1)


def compute_adam_scales(learning_rate: float, step: Array) -> tuple[Array, Array]:
    """Return Adam's step size and epsilon at `step`, including the bias corrections."""
    correction = (1 - BETA2**step) ** 0.5
    return apply_warmup(learning_rate, step) * correction / (1 - BETA1**step), EPSILON * correction
