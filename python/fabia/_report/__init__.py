"""A self-contained HTML report that explains a model to readers who are not statisticians."""

from typing import Any

from fabia._common.validation import validate_optional, validate_str
from fabia._models.belief_net import BeliefNet
from fabia._models.pair_models import PairModel


def report(
    model: BeliefNet | PairModel,
    data: Any = None,
    *,
    shape: tuple[int, int] | None = None,
    title: str | None = None,
) -> str:
    """Return an HTML page with the model's size, held-out score, plots and unit summaries.

    `data` is held-out rows or ratings, or the graph that a graph model was fitted to. `shape` is
    the `(height, width)` of images. The page references no other file. Save it as UTF-8.
    """
    from fabia._report import belief_net, relational  # these import the optional matplotlib

    title = validate_optional(validate_str, "title", title) or "What fabia found"
    if not isinstance(model, BeliefNet | PairModel):
        raise TypeError(f"report needs a trained model, not a {type(model).__name__}")
    if shape is not None and not (isinstance(model, BeliefNet) and model.likelihood == "bernoulli"):
        raise ValueError("shape is only for a belief network of binary images")
    if isinstance(model, BeliefNet):
        return belief_net.render_report(title, model, data, shape)
    return relational.render_report(title, model, data)
