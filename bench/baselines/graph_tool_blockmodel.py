"""graph-tool's degree-corrected blockmodel, as a script for an interpreter that has graph-tool.

Reads the node count, the edges and the run count as JSON. Writes each run's seconds and labels.
"""

import json
import sys
import time

import graph_tool.all as graph_tool


def main() -> None:
    node_count, edges, run_count = json.load(sys.stdin)
    graph = graph_tool.Graph(directed=False)
    graph.add_vertex(node_count)
    graph.add_edge_list(edges)
    results = []
    for seed in range(run_count):
        graph_tool.seed_rng(seed + 1)
        start = time.perf_counter()
        state = graph_tool.minimize_blockmodel_dl(graph)
        results.append((time.perf_counter() - start, state.get_blocks().a.tolist()))
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
