"""Converts a graph in any accepted form to the core's type."""

__lazy_modules__ = ["scipy"]

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fabia import _core
from fabia._data.column_roles import EDGE_COLUMNS, select_role_columns
from fabia._data.ids import IdIndex
from fabia._data.input_table import TableLike, is_dataframe
from fabia._data.side_features import encode_features, get_feature_ids


def get_edge_columns(graph: Any, directed: bool | None) -> tuple[IdIndex | None, list[Any], bool]:
    """Return the nodes (None for an edge table), the sources and targets, and the directedness."""
    if hasattr(graph, "is_directed"):  # NetworkX
        sources, targets = _get_endpoint_columns(list(graph.edges()), "graph")
        if directed and not graph.is_directed():
            sources, targets = sources + targets, targets + sources
        return IdIndex("node", graph.nodes), [sources, targets], graph.is_directed()
    if hasattr(graph, "tocoo") or _is_dense_adjacency(graph):
        return _parse_adjacency(graph, directed)
    return None, _get_endpoint_columns(graph, "graph"), False


def encode_graph(
    graph: object, missing: object, features: TableLike | None, directed: bool | None
) -> tuple[_core.Graph, IdIndex]:
    missing_endpoints = _get_endpoint_columns([] if missing is None else missing, "missing")
    declared_nodes, endpoints, is_directed = get_edge_columns(graph, directed)
    nodes = (
        IdIndex.from_columns("node", *endpoints, *missing_endpoints, get_feature_ids(features))
        if declared_nodes is None
        else declared_nodes
    )

    def encode_pairs(columns: Sequence[Any]) -> NDArray[np.int32]:
        return np.stack([nodes.encode_ids(column) for column in columns], axis=1)

    node_features = encode_features(features, nodes, "features", declared_nodes is not None)
    core_graph = _core.Graph(
        len(nodes),
        encode_pairs(endpoints),
        encode_pairs(missing_endpoints),
        is_directed if directed is None else directed,
        node_features,
    )
    return core_graph, nodes


def _is_dense_adjacency(graph: Any) -> bool:
    """A 2 x 2 table is read as two edges."""
    return (
        hasattr(graph, "shape")
        and len(graph.shape) == 2
        and graph.shape[0] == graph.shape[1]
        and graph.shape[0] > 2
        and (not is_dataframe(graph) or list(graph.index) == list(graph.columns))
    )


def _parse_adjacency(matrix: Any, directed: bool | None) -> tuple[IdIndex, list[Any], bool]:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"an adjacency matrix must be square, not {matrix.shape}")
    is_frame = is_dataframe(matrix)
    if is_frame and not matrix.index.is_unique:
        raise ValueError("the adjacency matrix has more than one row for a node")
    node_count = matrix.shape[0]
    nodes = IdIndex("node", matrix.index) if is_frame else IdIndex.from_count("node", node_count)
    if is_frame or not hasattr(matrix, "tocoo"):
        entries = sparse.coo_array(np.ma.filled(np.ma.asarray(matrix).astype(np.float64), np.nan))
    else:
        entries = sparse.coo_array(matrix)
    if len(invalid := np.flatnonzero(~(entries.data >= 0))):
        index = invalid[0]
        raise ValueError(
            f"graph[{entries.row[index]}, {entries.col[index]}] is {entries.data[index]}, but an "
            "edge is a positive number and no edge is 0; list unobserved pairs in `missing`"
        )
    rows, columns = (indices[entries.data != 0] for indices in entries.coords)
    endpoints = [matrix.index[indices] if is_frame else indices for indices in (rows, columns)]
    if directed is not None:
        return nodes, endpoints, directed
    if (rows < columns).any() != (rows > columns).any():
        raise ValueError(
            "the adjacency matrix is triangular: pass directed=False if it is half of a symmetric "
            "one, or directed=True"
        )
    edge_mask = entries.tocsr() != 0
    return nodes, endpoints, (edge_mask != edge_mask.T).nnz > 0


def _get_endpoint_columns(table: Any, name: str) -> list[Any]:
    """Return the sources and the targets of a table of node pairs."""
    if is_dataframe(table):
        try:
            return select_role_columns(table, EDGE_COLUMNS, "frame[[source, target]]")
        except ValueError:
            if table.shape[1] != 2:
                raise
            return [table.iloc[:, 0], table.iloc[:, 1]]
    if isinstance(table, np.ndarray) and table.ndim == 2 and table.shape[1] == 2:
        return list(table.T)
    try:
        pairs = list(table)
        if any(isinstance(pair, str | bytes) or len(pair) != 2 for pair in pairs):
            raise TypeError
    except TypeError:
        raise ValueError(f"{name} must be a table of pairs of nodes, with two columns") from None
    return [[pair[0] for pair in pairs], [pair[1] for pair in pairs]]
