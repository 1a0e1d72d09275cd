"""Plots of graphs."""

from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter
from scipy import sparse

from fabia._data.graphs import get_edge_columns
from fabia._data.ids import IdIndex
from fabia._models.pair_models import Blockmodel, LinkModel
from fabia.plot._figure import (
    POSITIVE_COLOR,
    SEQUENTIAL_COLORMAP,
    Figure,
    create_figure,
    validate_model_type,
)

_MAX_RESOLUTION = 300  # image cells per side


def blocks(model: Blockmodel, graph: Any) -> Figure:
    """Plot the adjacency matrix with nodes sorted by block, as edge densities if it is large."""
    validate_model_type(model, Blockmodel, "blocks", "fabia.blockmodel")
    adjacency, labels = build_adjacency_matrix(model, graph), model.labels
    node_count = len(labels)
    resolution = min(node_count, _MAX_RESOLUTION)
    # Break ties randomly: any other order shows structure within blocks that the model lacks.
    order = np.lexsort([np.random.default_rng(0).random(node_count), labels])
    bins = np.argsort(order) * resolution // node_count
    bin_sizes = np.bincount(bins)
    edge_counts = count_edges_between_groups(adjacency, bins, resolution).toarray()
    density = edge_counts / np.outer(bin_sizes, bin_sizes)

    title = f"{node_count:,} nodes sorted by block, with {adjacency.nnz // 2:,} links"
    figure = create_figure(title, 5.6 if resolution < node_count else 6.4)
    axes = figure.add_subplot()
    max_density = np.quantile(density[density > 0], 0.99) if adjacency.nnz else 1
    image = axes.imshow(
        density,
        cmap=SEQUENTIAL_COLORMAP,
        norm=PowerNorm(0.7, 0, max_density),
        extent=(0, node_count, node_count, 0),
        origin="upper",
        interpolation="nearest",
    )
    if resolution < node_count:
        label = f"pairs that are linked; a cell is about {node_count / resolution:,.0f} nodes wide"
        figure.colorbar(image, label=label, format=PercentFormatter(1), shrink=0.7, extend="max")

    block_sizes = np.bincount(labels)
    block_ends = block_sizes.cumsum()
    width = min(0.8, 12 / len(block_ends))
    for draw_lines in axes.hlines, axes.vlines:
        draw_lines(block_ends[:-1], 0, node_count, color=POSITIVE_COLOR, linewidth=width, alpha=0.7)
    large_blocks = np.flatnonzero(block_sizes >= node_count / 30)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks((block_ends - block_sizes / 2)[large_blocks], map(str, large_blocks))
        axis.set_label_text("block")
    axes.tick_params(length=0)
    return figure


def build_adjacency_matrix(model: Blockmodel | LinkModel, graph: Any) -> Any:
    """Return a symmetric sparse 0/1 matrix without self-loops, in the order of `model.nodes`."""
    _, endpoints, _ = get_edge_columns(graph, False)
    nodes = IdIndex("node", model.nodes)
    sources, targets = (
        nodes.encode_ids(ids, "; pass the graph that the model was fitted to") for ids in endpoints
    )
    directed = sparse.csr_array((sources != targets, (sources, targets)), (len(nodes), len(nodes)))
    return (directed + directed.T).astype(np.int64)


def count_edges_between_groups(adjacency: Any, groups: Any, group_count: int) -> Any:
    """Return the edge count of each pair of groups. An edge within a group counts twice."""
    nodes = np.arange(len(groups))
    membership = sparse.csr_array((np.ones_like(nodes), (nodes, groups)), (len(nodes), group_count))
    return membership.T @ adjacency @ membership
