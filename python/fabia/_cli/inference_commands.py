"""The commands that use a saved model. Their docstrings are their help text."""

__lazy_modules__ = ["pandas"]

import sys
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

import fabia
from fabia import _core
from fabia._cli.inputs import get_runtime_options, load_pairs, load_rows, load_verbatim_table
from fabia._cli.outputs import validate_output_path, write_table, write_text
from fabia._data.input_table import get_column_names
from fabia._models.belief_net import BeliefNet, get_unit_names
from fabia._models.pair_models import PairModel

# The model attribute that lists the known ids of each column of a ratings or edge table.
_ID_ATTRIBUTE_BY_COLUMN = {"user": "users", "item": "items", "source": "nodes", "target": "nodes"}


def run_score(options: Namespace) -> None:
    """Compute each row's log-likelihood, or predict each rating or link in the file."""
    model = _load_model(options) if options.odd is None else _load_belief_net(options, "--odd")
    data = _load_data(options, model)
    if isinstance(model, PairModel):
        return write_table(_predict_pairs(model, data, options), options.output)
    runtime_options = get_runtime_options(options)
    if options.odd is None:
        scores = model.log_likelihood(data, options.samples, **runtime_options)
        return write_table({"log_likelihood": scores}, options.output)
    rows = model.odd_rows(data, options.odd, samples=options.samples, **runtime_options)
    cells = ["; ".join("{} = {} ({:.2g})".format(*cell) for cell in row) for row in rows.cells]
    write_table(rows.assign(cells=cells), options.output, force_index=True)


def run_transform(options: Namespace) -> None:
    """Compute the activation probability of each hidden unit in each row."""
    model = _load_belief_net(options, "transform")
    data = _load_data(options, model)
    means = pd.DataFrame(model.transform(data, options.layer, **get_runtime_options(options)))
    write_table(means.set_axis(get_unit_names(means.shape[1]), axis=1), options.output)


def run_impute(options: Namespace) -> None:
    """Fill a table's empty cells with their probabilities, or with the most probable labels."""
    model = _load_belief_net(options, "impute")
    data, file_format = load_rows(options, model)

    def impute(table: Any) -> Any:
        return model.impute(table, labels=options.labels, **get_runtime_options(options))

    if file_format != "table":
        return write_table(impute(data), options.output)

    # Observed cells are written with their original text, not their parsed value.
    verbatim = load_verbatim_table(options)
    if options.labels:
        result = verbatim
        result[data.columns] = impute(verbatim[data.columns].mask(data.isna()))
    else:
        result = impute(data)
        for name in data.select_dtypes(float).columns.intersection(result.columns):
            result[name] = np.where(data[name].isna(), result[name].to_numpy(str), verbatim[name])
        dropped = verbatim.columns.difference(data.columns, sort=False)
        result[dropped] = verbatim[dropped]
    write_table(result, options.output)


def run_sample(options: Namespace) -> None:
    """Draw new rows from the model."""
    model = _load_belief_net(options, "sample")
    rows = model.sample(options.rows, length=options.length, **get_runtime_options(options))
    if model.likelihood == "multinomial":
        _core.require_memory(8.0 * rows.shape[0] * rows.shape[1], f"a table of {options.rows} rows")
        rows = rows.toarray()
    if not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame(rows, columns=model.columns or None)
    write_table(rows, options.output)


def run_topics(options: Namespace) -> None:
    """List each unit's top words or columns, and the fraction of rows in which it is active."""
    topics = _load_belief_net(options, "topics").topics(options.top)
    table = {
        "unit": range(1, len(topics) + 1),
        "usage": [topic.usage for topic in topics],
        "words": ["; ".join(map(str, topic.words)) for topic in topics],
    }
    write_table(table, options.output)


def run_report(options: Namespace) -> None:
    """Write an HTML page with the selected size, the held-out score and plots of the units."""
    model = _load_model(options)
    data = None if options.file is None else _load_data(options, model)
    write_text(fabia.report(model, data, shape=options.shape, title=options.title), options.output)


def run_info(options: Namespace) -> None:
    """Describe a saved model; without one, the instruction set, threads and GPU in use."""
    if options.model is not None:
        return print(fabia.load(options.model).summary())
    print(f"fabia {_core.__version__}")
    print(f"cpu: {_core.Device.named('cpu', None).description()}")
    print(f"instruction sets: {', '.join(_core.instruction_sets())}")
    try:
        print(f"cuda: {_core.Device.named('cuda', None).description()}")
    except _core.DeviceError as error:
        print(error)


def _load_model(options: Namespace) -> BeliefNet | PairModel:
    validate_output_path(options)
    return fabia.load(options.model)


def _load_belief_net(options: Namespace, operation: str) -> BeliefNet:
    model = _load_model(options)
    if not isinstance(model, BeliefNet):
        raise ValueError(
            f"{operation} needs a model from `fabia train`, not a {type(model).__name__}"
        )
    return model


def _load_data(options: Namespace, model: BeliefNet | PairModel) -> Any:
    if isinstance(model, BeliefNet):
        return load_rows(options, model)[0]
    data, _ = load_pairs(options, "edges" if hasattr(model, "nodes") else "ratings")
    # The same id can be parsed as an integer in one file and as text in another.
    for column in _ID_ATTRIBUTE_BY_COLUMN.keys() & set(get_column_names(data) or ()):
        id_by_text = {str(x): x for x in getattr(model, _ID_ATTRIBUTE_BY_COLUMN[column], ())}
        ids = data[column]
        data[column] = ids.map({x: id_by_text.get(str(x), x) for x in ids.unique()})
    return data


def _predict_pairs(model: Any, pairs: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    first, second = ("source", "target") if hasattr(model, "nodes") else ("user", "item")
    if (get_column_names(pairs) or [])[:2] != [first, second]:
        raise ValueError(f"for this model, {options.file} must list pairs of {first} and {second}")
    predictions = model.predict(
        pairs[first], pairs[second], unseen="nan", device=options.device, threads=options.threads
    )
    if unseen_count := np.isnan(predictions).sum():
        print(f"fabia: no prediction for {unseen_count} pair(s) with an unseen id", file=sys.stderr)
    return pairs.assign(prediction=predictions)
