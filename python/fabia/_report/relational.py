"""Computes the contents of the report templates for graph and rating models."""

from typing import Any

import numpy as np

from fabia import plot
from fabia._data.ratings import encode_ratings, get_rating_columns
from fabia._models.pair_models import Blockmodel, Factorization, LinkModel, PairModel, UserClusters
from fabia._report.rendering import MAX_CARDS, render_template
from fabia.plot._graphs import build_adjacency_matrix, count_edges_between_groups

_EXAMPLE_COUNT = 8


def render_report(title: str, model: PairModel, data: Any) -> str:
    if isinstance(model, Blockmodel):
        return render_template("blockmodel.html", title, model, **_summarize_graph(model, data))
    if isinstance(model, LinkModel):
        predictions = None if data is None else _predict_missing_links(model, data)
        return render_template("link_model.html", title, model, predictions=predictions)
    assert isinstance(model, Factorization | UserClusters)
    return render_template(
        "ratings.html",
        title,
        model,
        score=None if data is None else _score_ratings(model, data),
        blocks=_summarize_blocks(model, model.users) if isinstance(model, UserClusters) else None,
        recommendations=[(user, model.recommend(user, 5)) for user in model.users[:_EXAMPLE_COUNT]],
    )


def _summarize_blocks(
    model: Blockmodel | UserClusters, ids: tuple[Any, ...], priorities: Any = None
) -> list[dict[str, Any]]:
    """List each block's members of highest priority, by default their responsibility."""
    priorities = model.responsibilities.max(axis=1) if priorities is None else priorities
    order = np.argsort(-priorities, kind="stable")
    labels = model.labels[order]
    blocks = (order[labels == block] for block in range(min(model.n_blocks, MAX_CARDS)))
    return [
        {"size": len(members), "examples": [ids[member] for member in members[:_EXAMPLE_COUNT]]}
        for members in blocks
    ]


def _summarize_graph(model: Blockmodel, graph: Any) -> dict[str, Any]:
    if graph is None:
        return {"figure": None, "blocks": _summarize_blocks(model, model.nodes)}
    adjacency = build_adjacency_matrix(model, graph)
    if not adjacency.nnz:
        raise ValueError("the graph has no links; pass the graph that the model was fitted to")
    edge_counts = count_edges_between_groups(adjacency, model.labels, model.n_blocks).toarray()
    blocks = _summarize_blocks(model, model.nodes, adjacency.sum(axis=1))
    for block, counts in zip(blocks, edge_counts, strict=False):
        fractions = counts / max(1, counts.sum())
        targets = np.argsort(-fractions, kind="stable")[:3]
        block["targets"] = [(target, fractions[target]) for target in targets if fractions[target]]
    return {
        "figure": plot.blocks(model, graph),
        "blocks": blocks,
        "internal_fraction": edge_counts.trace() / adjacency.nnz,
        "expected_fraction": ((edge_counts.sum(axis=1) / adjacency.nnz) ** 2).sum(),
    }


def _predict_missing_links(model: LinkModel, graph: Any) -> list[tuple[Any, ...]]:
    """Return the most probable absent link of each of the highest-degree nodes."""
    adjacency, nodes, predictions = build_adjacency_matrix(model, graph), model.nodes, []
    for node in np.argsort(-adjacency.sum(axis=1), kind="stable")[:_EXAMPLE_COUNT]:
        probabilities = model.predict(nodes[node], list(nodes))
        probabilities[adjacency[[node]].indices] = 0
        if probabilities.any():
            predictions.append((nodes[node], nodes[probabilities.argmax()], probabilities.max()))
    return predictions


def _score_ratings(model: Factorization | UserClusters, ratings: Any) -> dict[str, float]:
    encode_ratings(ratings, None, None)  # applies the same validation as training
    (users, items, values), _ = get_rating_columns(ratings)
    errors = model.predict(users, items, unseen="nan") - values
    is_known = ~np.isnan(errors)
    if not is_known.any():
        model.predict(users, items)  # raises an error that names an id and any type mismatch
    return {
        "rating_count": is_known.sum(),
        "mean": values[is_known].mean(),
        "rmse": np.sqrt(np.mean(errors[is_known] ** 2)),
        "baseline_rmse": values[is_known].std(),
        "skipped_count": (~is_known).sum(),
        "new_user_count": len(set(users) - set(model.users)),
        "new_item_count": len(set(items) - set(model.items)),
    }
