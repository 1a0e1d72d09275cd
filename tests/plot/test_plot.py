"""The data that each plot draws."""

import importlib
import io
import sys
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy import sparse

import fabia
from fabia import plot
from fabia.plot._unit_effects import compute_effects

NAMES = ["<script>", "=1+1", "$x^$", "_hidden", "喜欢喝茶", "café"]


def render_texts(figure):
    """Render the figure, which raises for invalid text, and return its strings."""
    figure.savefig(io.BytesIO(), format="png", dpi=20)
    return [text.get_text() for text in figure.findobj(Text)]


def get_images(figure):
    return [np.asarray(image.get_array()) for image in figure.axes[0].images]


@pytest.fixture(scope="module")
def graph():
    return fabia.datasets.planted_graph((30, 20), degree=12).graph


@pytest.fixture(scope="module")
def blockmodel(graph):
    return fabia.blockmodel(graph)


@pytest.fixture(scope="module")
def topic_model():
    counts = fabia.datasets.planted_topics(200, words=36, topics=2).data
    return fabia.train(counts, (2,), likelihood="multinomial", steps=200, select=None)


def test_history_plots_layer_widths_bound_and_validation_score(table):
    model = fabia.train(table, (12, 4), steps=300, validation=0.1)
    size_axes, fit_axes = plot.history(model).axes
    assert [line.get_ydata()[0] for line in size_axes.lines] == list(model.history[0].hidden)
    bound, validation_scores = (line.get_ydata() for line in fit_axes.lines)
    assert list(bound) == [record.bound for record in model.history]
    assert validation_scores[-1] == model.history[-1].validation


def test_unit_tiles_show_the_weights_of_their_labelled_units(model):
    figure = plot.units(model, (5, 6))
    numbers = [int(text.get_text()) for text in figure.axes[0].texts]
    assert sorted(numbers) == list(range(1, 21))
    for unit, tile in zip(numbers, get_images(figure), strict=True):
        weights = model.weights[0][unit - 1].reshape(5, 6)
        np.testing.assert_allclose(tile * abs(weights).max(), weights, rtol=1e-5)


def test_samples_equal_model_samples_as_a_matrix_when_not_square(model):
    (matrix,) = get_images(plot.samples(model, 7, seed=3))
    np.testing.assert_array_equal(matrix, model.sample(7, seed=3))


def test_unit_count_is_limited_and_square_shape_is_inferred(table):
    model = fabia.train(table[:, :16], (300,), select=None, steps=1)
    figure = plot.units(model)
    assert [tile.shape for tile in get_images(figure)] == [(4, 4)] * 100
    assert "100 most used of 300" in figure.get_suptitle()
    assert "24 most used of 300" in plot.topics(model, top=1).get_suptitle()


def test_plots_accept_a_model_without_hidden_units(table):
    model = fabia.train(table, (), steps=100)
    for plot_function in plot.units, plot.topics:
        assert "No hidden units" in plot_function(model).get_suptitle()
    assert "layer 1: ends at 0" in render_texts(plot.history(model))
    assert get_images(plot.samples(model, 3))[0].shape == (3, 30)


def test_topics_list_the_top_words(topic_model):
    actual = [[text.get_text() for text in axes.texts] for axes in plot.topics(topic_model, 3).axes]
    expected = [[f"word {word}" for word in topic.words] for topic in topic_model.topics(3)]
    assert sorted(actual) == sorted(expected)


def test_effects_are_probabilities_with_the_unit_off_and_on(table):
    model = fabia.train(table, (1,), select=None, steps=200)
    effects = {effect.name: effect[1:] for effect in compute_effects(model, 1)}
    logits = model.biases[0][:, None] + model.weights[0].T * [0, 1]
    actual = [effects[f"column {column}"] for column in range(30)]
    np.testing.assert_allclose(actual, 1 / (1 + np.exp(-logits)), atol=1e-4)


def test_probabilities_of_a_one_hot_group_sum_to_one(table):
    colour = np.array(["red", "green", "blue"])[table[:, 0] + table[:, 1]]
    frame = pd.DataFrame({"colour": colour, "tea": np.where(table[:, 0], "yes", "no")})
    model = fabia.train(frame, (1,), select=None, steps=200)
    colours = [effect[1:] for effect in compute_effects(model, 1) if effect.name != "tea"]
    np.testing.assert_allclose(np.sum(colours, axis=0), 1, atol=1e-4)
    (weights,) = get_images(plot.units(model))  # four columns, but one-hot groups are not pixels
    assert weights[0, :3].sum() == pytest.approx(0, abs=1e-5)
    assert (get_images(plot.samples(model, 5))[0][:, :3].sum(axis=1) == 1).all()


@pytest.mark.filterwarnings("ignore:Glyph .* missing from")  # no Chinese font is installed
@pytest.mark.parametrize("plot_function", [plot.units, plot.topics, plot.samples])
def test_column_names_are_drawn_literally(table, plot_function):
    model = fabia.train(table[:, :6], (1,), select=None, steps=100, columns=NAMES)
    assert set(NAMES) <= set(render_texts(plot_function(model)))


@pytest.mark.parametrize(
    "convert_graph",
    [
        lambda graph: graph,
        lambda graph: graph.toarray(),
        nx.from_scipy_sparse_array,
        lambda graph: pd.DataFrame(np.argwhere(graph.toarray()), columns=["from", "to"]),
        lambda graph: [*np.argwhere(np.triu(graph.toarray())), (4, 4)],
    ],
)
def test_blocks_sort_the_adjacency_matrix(graph, blockmodel, convert_graph):
    (matrix,) = get_images(plot.blocks(blockmodel, convert_graph(graph)))
    first_block = np.flatnonzero(blockmodel.labels == 0)
    assert 0 < len(first_block) < 50
    assert matrix.sum() == graph.nnz
    assert (
        matrix[: len(first_block), : len(first_block)].sum()
        == graph[first_block][:, first_block].nnz
    )


def test_blocks_do_not_densify_a_large_graph():
    class TwoBlockModel(fabia.Blockmodel):
        nodes = tuple(range(100_000))
        labels = np.arange(100_000) % 2

    graph = sparse.eye_array(100_000, k=2)
    tracemalloc.start()
    try:
        (density,) = get_images(plot.blocks(object.__new__(TwoBlockModel), graph))
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
    assert density[:150, :150].any()
    assert not density[:150, 150:].any()


def test_figure_has_a_png_representation(model):
    assert plot.samples(model, 1)._repr_png_().startswith(b"\x89PNG")


def test_invalid_arguments_raise_with_the_requirement(model, topic_model, blockmodel, graph):
    for plot_function in plot.history, plot.units, plot.topics, plot.samples:
        with pytest.raises(TypeError, match=r"needs a BeliefNet.*not a Blockmodel"):
            plot_function(blockmodel)
    with pytest.raises(TypeError, match="needs a Blockmodel"):
        plot.blocks(model, graph)
    with pytest.raises(ValueError, match="node 50 is not known"):
        plot.blocks(blockmodel, [(0, 50)])
    with pytest.raises(ValueError, match=r"use plot\.topics"):
        plot.units(topic_model)
    for shape in (5, 5), (-5, -6), 30:
        with pytest.raises(ValueError, match="30 pixels"):
            plot.units(model, shape)
    with pytest.raises(ValueError, match="n must be from 1"):
        plot.samples(model, 0)
    with pytest.raises(ValueError, match="top must be from 1"):
        plot.topics(model, 51)


def test_import_without_matplotlib_raises_with_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "fabia.plot")
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        importlib.import_module("fabia.plot")
