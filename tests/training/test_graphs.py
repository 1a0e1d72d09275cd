"""`fabia.blockmodel` and `fabia.link_model`."""

import pickle
import signal
import threading

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import fabia
from fabia import datasets
from support.comparison import compute_purity


@pytest.mark.parametrize("fit", [fabia.blockmodel, fabia.link_model])
def test_unseen_node_error_points_out_a_type_mismatch(fit):
    model = fit(pd.DataFrame({"source": ["1", "2", "3"], "target": ["2", "3", "4"]}))
    with pytest.raises(ValueError, match=r"1 is not known, but '1' is"):
        model.predict(1, "2")
    assert np.isnan(model.predict(["1", "9"], "2", unseen="nan")).tolist() == [False, True]


parametrize_graph_models = pytest.mark.parametrize("fit", [fabia.blockmodel, fabia.link_model])
PLANTED_OPTIONS = {
    "assortative": {"sizes": [100] * 5},
    "many": {"sizes": [60] * 20, "degree": 30, "contrast": 30},
    "disassortative": {"sizes": [150] * 4, "degree": 40, "contrast": 0.02},
    "unequal": {"sizes": [400, 200, 100, 50, 25], "degree": 40, "contrast": 20},
    "heavy-tailed": {"sizes": [200] * 5, "tail": 2},
    "random": {"sizes": [600], "degree": 10},
}


def compute_auc(scores, is_edge):
    return (
        stats.mannwhitneyu(scores[is_edge], scores[~is_edge]).statistic
        / is_edge.sum()
        / (~is_edge).sum()
    )


def sample_missing_pairs(rng, node_count, fraction=0.2):
    return np.argwhere(np.triu(rng.random((node_count, node_count)) < fraction, 1))


@pytest.fixture(scope="module")
def small_planted():
    return datasets.planted_graph([30, 20], 12)


@pytest.mark.parametrize("options", PLANTED_OPTIONS.values(), ids=PLANTED_OPTIONS)
def test_blockmodel_recovers_planted_blocks(options):
    planted = datasets.planted_graph(**options)
    model = fabia.blockmodel(planted.graph)
    assert model.n_blocks == len(options["sizes"])
    assert compute_purity(model.labels, planted.labels) > 0.97
    assert (np.diff(np.bincount(model.labels)) <= 0).all()
    np.testing.assert_allclose(model.responsibilities.sum(axis=1), 1, rtol=1e-5)


@parametrize_graph_models
@pytest.mark.parametrize(("sizes", "contrast"), [([60] * 3, 10), ([150] * 4, 10), ([90] * 2, 0.1)])
def test_missing_pairs_are_predicted_and_not_treated_as_non_edges(rng, fit, sizes, contrast):
    planted = datasets.planted_graph(sizes, contrast=contrast)
    pairs = sample_missing_pairs(rng, sum(sizes), 0.4)
    is_edge = planted.graph.toarray()[tuple(pairs.T)] > 0
    probabilities = fit(planted.graph, pairs).predict(*pairs.T)
    same_block = np.equal(*planted.labels[pairs.T])
    assert (
        compute_auc(probabilities, is_edge)
        > compute_auc(same_block == (contrast > 1), is_edge) - 0.05
    )
    assert probabilities.mean() == pytest.approx(is_edge.mean(), rel=0.1)


@parametrize_graph_models
def test_values_of_missing_pairs_are_ignored(rng, small_planted, fit):
    pairs, changed = sample_missing_pairs(rng, 50), small_planted.graph.toarray()
    changed[tuple(pairs.T)] = changed[tuple(pairs.T[::-1])] = 1
    original_predictions, changed_predictions = (
        fit(graph, pairs).predict(*pairs.T) for graph in (small_planted.graph, changed)
    )
    np.testing.assert_array_equal(original_predictions, changed_predictions)


@pytest.mark.parametrize("hidden", [(), (8,)])
def test_link_model_learns_edge_direction(rng, hidden):
    blocks = np.arange(90) % 3
    is_next_block = (blocks[:, None] + 1) % 3 == blocks
    model = fabia.link_model(
        rng.random((90, 90)) < np.where(is_next_block, 0.4, 0.02), hidden=hidden
    )
    sources, targets = np.nonzero(is_next_block)
    assert model.predict(sources, targets).mean() > 5 * model.predict(targets, sources).mean()
    assert "directed" in model.summary()


def test_features_improve_predictions_on_a_sparse_graph(rng):
    planted = datasets.planted_graph([100] * 4, 3, contrast=15)
    features = np.eye(4)[planted.labels] + rng.normal(0, 0.25, (400, 4))
    pairs = sample_missing_pairs(rng, 400)
    is_edge = planted.graph.toarray()[tuple(pairs.T)] > 0
    for fit in (fabia.link_model, fabia.blockmodel):
        without_features, with_features = (
            fit(planted.graph, pairs, features=node_features) for node_features in (None, features)
        )
        assert (
            compute_auc(with_features.predict(*pairs.T), is_edge)
            > compute_auc(without_features.predict(*pairs.T), is_edge) + 0.08
        )
    assert (
        with_features.n_blocks,
        compute_purity(with_features.labels, planted.labels) > 0.95,
    ) == (4, True)


@parametrize_graph_models
def test_all_graph_formats_give_the_same_model(small_planted, fit):
    edges = np.argwhere(sparse.triu(small_planted.graph).toarray())
    multigraph = nx.MultiGraph(nx.from_scipy_sparse_array(small_planted.graph))
    multigraph.add_edges_from([(3, 3), *edges[:9, ::-1]])
    graphs = [
        (2.5 * small_planted.graph.toarray()).astype(">f2"),
        pd.DataFrame(small_planted.graph.toarray()),
        edges[::-1],
        [tuple(edge) for edge in edges],
        pd.DataFrame({"weight": 1, "Target": edges[:, 0], "Source": edges[:, 1]}),
        multigraph,
    ]
    expected = fit(small_planted.graph, threads=1).predict(*edges.T)
    for graph in graphs:
        np.testing.assert_array_equal(fit(graph, threads=2).predict(*edges.T), expected)


@parametrize_graph_models
def test_node_labels_keep_their_order_through_pickling(fit):
    graph = nx.les_miserables_graph()
    graph.add_node(("alone", 1))
    model = pickle.loads(pickle.dumps(fit(graph)))
    assert model.nodes == tuple(graph)
    assert model.predict("Marius", "Cosette") == pytest.approx(model.predict("Cosette", "Marius"))
    assert 0 < model.predict(("alone", 1), "Marius") < model.predict("Valjean", "Marius") <= 1
    assert model.predict("Marius", "Marius") == 0
    assert 0 < model.predict("Hugo", "Dumas", unseen="prior") < 0.5


@parametrize_graph_models
@pytest.mark.parametrize(
    "graph", [[(0, 1)], nx.complete_graph(6), nx.star_graph(40)], ids=["edge", "complete", "star"]
)
def test_degenerate_graphs_give_valid_probabilities(fit, graph):
    assert 0.3 < fit(graph).predict(0, 1) <= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[]], "no edges"),
        ([[(0, 0), (0, 1)], [(1, 0)]], "no edges, apart from"),
        ([[(0, 1, 2.5)]], "graph must be a table of pairs"),
        ([[(0, 1)], [("0", "1")]], "node '0' is also written 0"),
        ([np.ma.masked_equal(np.eye(3), 0)], "`missing`"),
        ([pd.DataFrame(np.ones((3, 3)), list("aab"), list("aab"))], "more than one row"),
        (["edges.csv"], "graph must be a table of pairs"),
        ([sparse.csr_array((2, 3))], "must be square"),
        ([np.triu(np.ones((3, 3)))], "triangular: pass directed"),
        ([np.full((3, 3), np.nan)], r"graph\[0, 0\] is nan.*`missing`"),
        ([np.ones((3, 3)), [(0, 3)]], "node 3 is not known"),
        ([np.ones((3, 3)), None, (), np.ones((2, 1))], "features has 2 rows, not 3"),
    ],
)
def test_invalid_graph_raises_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        fabia.link_model(*arguments)


@parametrize_graph_models
def test_sigint_interrupts_fitting(fit):
    graph = datasets.planted_graph([3000] * 10).graph
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        fit(graph, threads=1)


def test_cuda_blockmodel_matches_cpu(cuda):
    cpu_model, gpu_model = (
        fabia.blockmodel(nx.barbell_graph(8, 0), device=device) for device in ("cpu", cuda)
    )
    assert gpu_model.n_blocks == compute_purity(gpu_model.labels, cpu_model.labels) + 1 == 2


def test_cuda_link_predictions_match_cpu(cuda, small_planted):
    model = fabia.link_model(small_planted.graph, hidden=3)
    np.testing.assert_allclose(
        model.predict(0, range(9), device=cuda), model.predict(0, range(9)), rtol=1e-3
    )
