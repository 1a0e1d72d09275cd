"""Clusters the nodes of a graph, and predicts links.

python examples/graph.py [FILE]      # an edge list or a GML file
"""

import sys

import networkx as nx
import pandas as pd

import fabia

synthetic_graph = nx.planted_partition_graph(4, 30, p_in=0.4, p_out=0.03, seed=0)
graph = fabia.read(sys.argv[1]) if sys.argv[1:] else synthetic_graph
model = fabia.blockmodel(graph)
print(model.summary())
nodes = pd.Series(model.nodes)
for block, members in nodes.groupby(model.labels):
    print(f"block {block}: {len(members)} nodes, such as {list(members[:5])}")

link_model = fabia.link_model(graph)
probabilities = pd.Series(link_model.predict(nodes[0], nodes), nodes)
print(f"most probable neighbours of {nodes[0]}:", probabilities.nlargest(3).round(2).to_dict())
