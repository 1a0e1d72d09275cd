"""Computes the contents of `templates/belief_net.html`."""

import math
from typing import Any

import numpy as np

from fabia import plot
from fabia._models.belief_net import BeliefNet
from fabia._report.rendering import MAX_CARDS, render_template
from fabia.plot._unit_effects import (
    compute_effects,
    get_top_words,
    resolve_image_shape,
    select_top_units,
)

_MIN_PIXELS = 64  # fewer unnamed columns are more likely a table than an image
_MIN_RELATIVE_EFFECT = 0.15  # as a fraction of the unit's largest effect


def render_report(title: str, model: BeliefNet, data: Any, shape: tuple[int, int] | None) -> str:
    is_multinomial, width = model.likelihood == "multinomial", len(model.biases[0])
    if shape is not None or not (is_multinomial or model.columns or width < _MIN_PIXELS):
        shape = resolve_image_shape(model, shape)
    return render_template(
        "belief_net.html",
        title,
        model,
        row_noun="document" if is_multinomial else "row",
        column_noun="word" if is_multinomial else "pixel" if shape else "column",
        column_count=width - sum(len(group) - 1 for group in model.groups),
        is_size_constant={record.hidden[:1] for record in model.history} == {model.hidden[:1]},
        score=None if data is None else _compare_with_baseline(model, data),
        units=_summarize_units(model) if model.hidden and not shape else [],
        units_figure=plot.units(model, shape) if model.hidden and shape else None,
        samples_figure=plot.samples(model, shape=shape) if shape else None,
        anomalies=None if data is None or is_multinomial else model.odd_rows(data, n=5),
        history_figure=plot.history(model) if model.history else None,
    )


def _compare_with_baseline(model: BeliefNet, data: Any) -> dict[str, float]:
    """Compare the negative log-likelihood of `data` with that under independent columns."""
    losses = -np.asarray(model.log_likelihood(data))
    baseline_losses = -np.asarray(model.independent().log_likelihood(data))
    if not (row_count := len(losses)):
        raise ValueError("data has no rows; omit it for a report with no held-out score")
    gains = baseline_losses - losses
    # Two standard errors, plus a tolerance for rounding when the two models are identical.
    margin = 2 * gains.std(ddof=1) / math.sqrt(row_count) + 1e-4 if row_count > 1 else math.inf
    return {
        "row_count": row_count,
        "loss": losses.mean(),
        "baseline_loss": baseline_losses.mean(),
        "gain": gains.mean(),
        "margin": margin,
        "improved_fraction": (gains > 0).mean(),
    }


def _summarize_units(model: BeliefNet) -> list[dict[str, Any]]:
    is_multinomial = model.likelihood == "multinomial"
    summaries = []
    for unit, topic in select_top_units(model, MAX_CARDS, 10 if is_multinomial else 1).items():
        summary: dict[str, Any] = {"number": unit, "usage": topic.usage}
        if is_multinomial:
            summary["words"] = get_top_words(topic)
        else:
            effects = compute_effects(model, unit)
            threshold = _MIN_RELATIVE_EFFECT * abs(effects[0].change)
            summary["increases"] = [effect for effect in effects if effect.change > threshold]
            summary["decreases"] = [effect for effect in effects if effect.change < -threshold]
        summaries.append(summary)
    return summaries
