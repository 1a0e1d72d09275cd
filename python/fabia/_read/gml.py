"""Reads graphs in GML."""

__lazy_modules__ = ["networkx"]

from typing import Any

import networkx as nx

from fabia._read.input_file import InputFile


def read_gml(file: InputFile) -> Any:
    lines = file.text.decode().split("\n")
    try:
        graph = nx.parse_gml(lines, label=None)
    except nx.NetworkXError as error:
        raise ValueError(f"not valid GML: {error}; positions are (line, column)") from None
    except (TypeError, AttributeError, LookupError, RecursionError) as error:
        raise ValueError(f"not valid GML ({error})") from None
    labels = dict(graph.nodes(data="label"))
    are_strings = all(isinstance(label, str) for label in labels.values())
    if are_strings and len(set(labels.values())) == len(labels):
        return nx.relabel_nodes(graph, labels)
    return graph
