"""Models, checkpoints, streams and pickles that fabia 0.1.0 wrote in format 3.

The files are never regenerated. `format-3-expected.json` holds the outputs of the build that wrote
them. Inputs are arithmetic sequences, because NumPy's random streams may change between releases.
"""

import datetime
import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from scipy import sparse

import fabia
from support import STORED_MODELS
from support.model_files import read_metadata, serialize_model

NOISE = np.arange(240).reshape(40, 6) ** 2 % 23
CAUSE = np.arange(40) % 3 == 0
BINARY = CAUSE[:, None] ^ (NOISE < 3)
COUNTS = NOISE % 3 + 4 * (CAUSE[:, None] == (np.arange(6) < 3))
FRAME = pd.DataFrame(
    {
        "smokes": np.where(BINARY[:, 0], "Yes", "No"),
        "colour": np.where(BINARY[:, 1], "rosé", np.where(NOISE[:, 2] % 2, "blue", "green")),
        "side": np.where(BINARY[:, 3], "left", "right"),
        "size": pd.Categorical(10 + 20 * BINARY[:, 4], [10, 20, 30]),
        "probability": 0.125 + 0.75 * BINARY[:, 5],
    }
).mask(NOISE[:, :5] == 18)
NUMERIC_FRAME = FRAME.assign(grade=NOISE[:, 0] % 3 + 2, age=NOISE[:, 1] * 1.5)

SEARCH = {"hidden": 3, "steps": 6500, "batch_size": 4}
CHECKPOINTS = {
    "search": (BINARY, SEARCH),
    "validation": (BINARY, SEARCH | {"hidden": 2, "select": "validation", "validation": 0.25}),
    "nvil": (BINARY, SEARCH | {"hidden": (2, 1), "estimator": "nvil", "steps": 500}),
    "counts": (COUNTS, SEARCH | {"likelihood": "multinomial"}),
    "frame": (FRAME, SEARCH | {"hidden": 2, "estimator": "vimco", "samples": 2, "steps": 500}),
}
STREAMS = {
    "binary": (BINARY, {"hidden": (3, 2), "batch_size": 4}),
    "counts": (COUNTS, {"hidden": 2, "batch_size": 4, "likelihood": "multinomial"}),
    "frame": (FRAME, {"hidden": 2, "batch_size": 4}),
}
BELIEF_NETWORKS = {"binary": BINARY, "counts": COUNTS, "frame": FRAME}
RELATIONAL_MODELS = ["linear", "neural", "point", "clusters", "links", "directed", "blocks"]


@pytest.fixture(scope="module")
def expected():
    return json.loads((STORED_MODELS / "format-3-expected.json").read_text(encoding="utf-8"))


def get_path(name):
    return STORED_MODELS / f"format-3-{name}.safetensors"


def load_pickle(name):
    return pickle.loads((STORED_MODELS / f"format-3-{name}.pickle").read_bytes())


def compute_belief_outputs(model, data):
    rows, last = data[:3], model.history[-1]
    outputs = {
        "likelihood": model.likelihood,
        "hidden": model.hidden,
        "columns": model.columns,
        "groups": [list(group) for group in model.groups],
        "history": [len(model.history), last.step, last.bound, last.gfic, last.validation],
        "log_likelihood": model.log_likelihood(rows),
        "transform": model.transform(rows),
    }
    if model.likelihood == "multinomial":
        return outputs | {"perplexity": model.perplexity(rows, data[3:6])}
    return outputs | {"impute": model.impute(data[:6], labels=True)}


def compute_relational_outputs(model):
    is_graph = hasattr(model, "nodes")
    left, right = (model.nodes, model.nodes) if is_graph else (model.users, model.items)
    outputs = {
        "class": type(model).__name__,
        "ids": repr((left, right)),
        "summary": model.summary(),
        "predict": model.predict(left[0], list(right)),
        "prior": model.predict("unseen", right[0], unseen="prior"),
    }
    for name in ("rank", "n_blocks", "responsibilities"):
        if hasattr(model, name):
            outputs[name] = getattr(model, name)
    if hasattr(model, "interval"):
        outputs["interval"] = model.interval(left[1], right[1])
    if not is_graph:
        outputs["recommend"] = repr(model.recommend(left[0], 2))
    return outputs


def flatten_output(output):
    return np.array(output, object).ravel().tolist()


def assert_outputs_match(outputs, expected_outputs):
    assert outputs.keys() == expected_outputs.keys()
    for name, output in outputs.items():
        assert flatten_output(output) == pytest.approx(expected_outputs[name], abs=1e-4), name


def assert_contents_preserved(contents, stored_path):
    """Every tensor and metadata value at `stored_path` is unchanged in `contents`."""
    stored = stored_path.read_bytes()
    tensors, metadata = safetensors.numpy.load(contents), read_metadata(contents)
    for name, tensor in safetensors.numpy.load(stored).items():
        np.testing.assert_array_equal(tensors[name], tensor, err_msg=name, strict=True)
    for name, text in read_metadata(stored).items():
        assert name == "crc32" or metadata[name] == text, name


@pytest.mark.parametrize("name", BELIEF_NETWORKS)
def test_belief_network_file_and_pickle_load_completely(name, expected, tmp_path):
    for model in fabia.load(get_path(name)), load_pickle(name):
        assert_outputs_match(compute_belief_outputs(model, BELIEF_NETWORKS[name]), expected[name])
        assert_contents_preserved(serialize_model(model, tmp_path), get_path(name))


@pytest.mark.parametrize("name", RELATIONAL_MODELS)
def test_relational_file_and_pickle_load_completely(name, expected, tmp_path):
    for model in fabia.load(get_path(name)), load_pickle(name):
        assert_outputs_match(compute_relational_outputs(model), expected[name])
        assert_contents_preserved(serialize_model(model, tmp_path), get_path(name))


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_checkpoint_loads_and_resumes_to_the_last_step(name, expected, tmp_path):
    (data, options), name = CHECKPOINTS[name], f"checkpoint-{name}"
    path = shutil.copy(get_path(name), tmp_path)
    saved = fabia.load(path)
    assert_outputs_match(compute_belief_outputs(saved, data), expected[name])

    model = fabia.train(data, checkpoint=path, **options)
    saved_count = len(saved.history)
    assert model.history[:saved_count] == saved.history
    assert model.history[-1].step == options["steps"]
    # Instruction sets round differently, and training amplifies the difference.
    resumed = expected[f"{name}-resumed"]
    assert model.history[saved_count].bound == pytest.approx(resumed["next_bound"], abs=1e-3)
    assert np.mean(model.log_likelihood(data)) == pytest.approx(resumed["final_score"], abs=0.05)


@pytest.mark.parametrize("name", STREAMS)
def test_stream_restores_its_state_and_resumes(name, expected, tmp_path):
    (data, options), name = STREAMS[name], f"stream-{name}"
    stream = fabia.Stream(checkpoint=shutil.copy(get_path(name), tmp_path), **options)
    assert stream.rows == 24
    assert_contents_preserved(serialize_model(stream, tmp_path), get_path(name))
    stream.partial_fit(data[24:])
    assert_outputs_match(compute_belief_outputs(stream.model(), data), expected[name])


def test_pickle_keeps_ids_that_a_file_cannot_store(expected):
    model = load_pickle("date-ids")
    assert model.users[0] == datetime.date(2020, 1, 1)
    assert_outputs_match(compute_relational_outputs(model), expected["date-ids"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickled_estimator_keeps_its_parameters_and_recoding(expected):
    estimator = load_pickle("estimator")
    assert estimator.get_params().items() >= {"hidden": 2, "steps": 150, "random_state": 3}.items()
    assert list(estimator.feature_names_in_) == list(NUMERIC_FRAME.columns)
    outputs = {
        "hidden": estimator.hidden_,
        "transform": estimator.transform(NUMERIC_FRAME[:3]),
        "score_samples": estimator.score_samples(NUMERIC_FRAME[:3]),
    }
    assert_outputs_match(outputs, expected["estimator"])


def test_pickled_history_and_topics_equal_those_of_their_model():
    results, model = load_pickle("results"), fabia.load(get_path("counts"))
    assert results["history"] == model.history
    for topic, expected_topic in zip(results["topics"], model.topics(3, COUNTS), strict=True):
        assert type(topic) is fabia.Topic
        assert topic.words == expected_topic.words
        assert (topic.usage, topic.coherence) == pytest.approx(
            (expected_topic.usage, expected_topic.coherence), abs=1e-4
        )
    assert type(results["interrupted"]) is fabia.Interrupted
    assert results["interrupted"].model.history == model.history


def test_pickled_corpus_and_sparse_rows_score_like_their_counts():
    inputs, model = load_pickle("inputs"), fabia.load(get_path("counts"))
    assert type(inputs["corpus"]) is fabia.Corpus
    assert inputs["corpus"].documents == ["x", "y"]
    assert type(inputs["sparse_rows"]) is fabia.SparseRows
    for data in inputs.values():
        np.testing.assert_array_equal(model.elbo(data), model.elbo(sparse.csr_array(COUNTS[:2])))


def test_pickled_datasets_keep_their_fields():
    network, graph, ratings = load_pickle("datasets")
    assert type(network) is type(fabia.datasets.planted_network(1))
    assert (network.data.shape, network.hidden, network.weights[0].shape) == ((4, 3), (2,), (2, 3))
    assert (graph.graph.shape, sorted(graph.labels)) == ((4, 4), [0, 0, 1, 1])
    assert [len(column) for column in (*ratings.ratings, ratings.means)] == [5] * 4
