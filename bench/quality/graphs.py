"""Measure link prediction, block recovery and scaling on graphs; print Markdown tables."""

import argparse
import json
import multiprocessing
import subprocess
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score

import fabia
from bench.support.processes import read_memory_megabytes
from bench.support.relational_datasets import GraphDataset, load_graph
from bench.support.reporting import print_table
from bench.support.timing import time_call

LINK_SPLIT_COUNTS = {"nips234": 10, "protein230": 10, "nips234.mat": 10, "cora": 3}
PLANTED_OPTIONS: dict[str, dict[str, Any]] = {
    "Assortative": {"sizes": [200] * 5},
    "Many blocks": {"sizes": [100] * 20, "contrast": 20},
    "Disassortative": {"sizes": [250] * 4, "degree": 30, "contrast": 0.05},
    "Unequal": {"sizes": [500, 300, 200, 120, 80, 50, 30], "degree": 40, "contrast": 20},
    "Heavy-tailed": {"sizes": [200] * 5, "tail": 2},
    "Weak signal": {"sizes": [250] * 4, "contrast": 3.2},
    "Random": {"sizes": [1000]},
}
PLANTED_SEEDS = range(100, 120)
RUN_COUNT = 3
GRAPH_TOOL_SCRIPT = Path(__file__).parents[1] / "baselines" / "graph_tool_blockmodel.py"


def compute_adamic_adar(graph: Any) -> Any:
    weights = sparse.diags_array(1 / np.log(np.maximum(2, graph.sum(axis=1))))
    return (graph @ weights @ graph).toarray()


def evaluate_link_prediction(dataset: GraphDataset, seed: int) -> list[float]:
    """Hold out 20% of the pairs. Return Adamic-Adar's AUC, then each model's AUC and seconds."""
    pairs = np.transpose(np.triu_indices(dataset.graph.shape[0], 1))
    pairs = pairs[np.random.default_rng(seed).random(len(pairs)) < 0.2]
    sources, targets = pairs.T
    adjacency = dataset.graph.toarray()
    labels = adjacency[sources, targets]
    adjacency[sources, targets] = adjacency[targets, sources] = 0
    graph = sparse.csr_array(adjacency)
    metrics = [roc_auc_score(labels, compute_adamic_adar(graph)[sources, targets])]
    feature_sets = [None] if dataset.features is None else [None, dataset.features]
    for features, fit_model in product(feature_sets, (fabia.link_model, fabia.blockmodel)):
        seconds, model = time_call(
            partial(fit_model, graph, pairs, features=features, progress=False)
        )
        metrics += [roc_auc_score(labels, model.predict(sources, targets)), seconds]
    return metrics


def print_link_prediction(args: argparse.Namespace) -> None:
    def measure_graph(name: str) -> list[str]:
        dataset, seeds = load_graph(args.data_directory, name), range(LINK_SPLIT_COUNTS[name])
        baseline_auc, *metrics = np.mean([evaluate_link_prediction(dataset, s) for s in seeds], 0)
        cells = [f"{auc:.3f} ({seconds:.2f} s)" for auc, seconds in np.reshape(metrics, (-1, 2))]
        return [name, f"{baseline_auc:.3f}", *[*cells, "", ""][:4]]

    models = ["`link_model`", "`blockmodel`"]
    header = ["Graph", "Adamic-Adar", *models, *(f"{model}, features" for model in models)]
    print_table(header, map(measure_graph, LINK_SPLIT_COUNTS))


def format_clusterings(results: list[tuple[float, Any]], true_labels: Any) -> list[str]:
    block_count = np.mean([len(set(labels)) for _, labels in results])
    nmi = np.mean([normalized_mutual_info_score(true_labels, labels) for _, labels in results])
    mean_seconds = np.mean([seconds for seconds, _ in results])
    return [f"{block_count:.1f}", f"{nmi:.3f}", f"{mean_seconds:.3f}"]


def fit_labels(graph: Any, seed: int) -> Any:
    return fabia.blockmodel(graph, seed=seed, progress=False).labels


def print_block_comparison(args: argparse.Namespace) -> None:
    def measure_graph(name: str) -> list[str]:
        graph, true_labels, _ = load_graph(args.data_directory, name)
        edges = np.transpose(sparse.triu(graph).coords).tolist()
        output = subprocess.check_output(
            [args.graph_tool, GRAPH_TOOL_SCRIPT],
            input=json.dumps([graph.shape[0], edges, RUN_COUNT]).encode(),
        )
        results = [time_call(partial(fit_labels, graph, seed)) for seed in range(RUN_COUNT)]
        return [
            f"{name} ({len(set(true_labels))})",
            *format_clusterings(results, true_labels),
            *format_clusterings(json.loads(output), true_labels),
        ]

    header = ["Graph (groups)", "Blocks", "NMI", "Seconds", "graph-tool: blocks", "NMI", "Seconds"]
    print_table(header, map(measure_graph, ["football", "email-eu-core", "polblogs"]))


def print_block_recovery(_: argparse.Namespace) -> None:
    def measure_case(name: str) -> list[str]:
        exact_count, nmi_scores = 0, []
        for seed in PLANTED_SEEDS:
            planted = fabia.datasets.planted_graph(**PLANTED_OPTIONS[name], seed=seed)
            labels = fit_labels(planted.graph, seed)
            exact_count += labels.max() == planted.labels.max()
            nmi_scores.append(normalized_mutual_info_score(planted.labels, labels))
        return [
            name,
            str(len(PLANTED_OPTIONS[name]["sizes"])),
            f"{exact_count} of {len(PLANTED_SEEDS)}",
            f"{np.mean(nmi_scores):.3f}",
        ]

    print_table(["Graph", "Blocks", "Exact", "NMI"], map(measure_case, PLANTED_OPTIONS))


def measure_cost(fit_model: Any, node_count: int) -> list[str]:
    graph = fabia.datasets.planted_graph([node_count // 20] * 20, 20, contrast=30).graph
    seconds, model = time_call(partial(fit_model, graph, progress=False))
    return [
        f"`{fit_model.__name__}`",
        f"{node_count:,}",
        f"{graph.nnz // 2:,}",
        str(model.n_blocks if fit_model is fabia.blockmodel else model.rank),
        f"{seconds:.2f}",
        f"{read_memory_megabytes('VmHWM'):.0f}",
    ]


def print_scaling(_: argparse.Namespace) -> None:
    cases = product((fabia.blockmodel, fabia.link_model), (10_000, 100_000))
    # One process per case, so that peak memory figures are independent.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        header = ["Model", "Nodes", "Edges", "Selected size", "Seconds", "Peak memory, MB"]
        print_table(header, (pool.apply(measure_cost, case) for case in cases))


EXPERIMENTS = {
    "links": print_link_prediction,
    "blocks": print_block_comparison,
    "planted": print_block_recovery,
    "scale": print_scaling,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="contains a directory per graph")
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("--graph-tool", default="python3", help="an interpreter with graph-tool")
    args = parser.parse_args()
    EXPERIMENTS[args.experiment](args)


if __name__ == "__main__":
    main()
