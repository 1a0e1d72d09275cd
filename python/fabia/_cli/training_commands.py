"""The commands that fit a model. Their docstrings are their help text."""

import sys
from argparse import Namespace
from typing import Any

import fabia
from fabia._cli.inputs import COUNT_FORMATS, get_runtime_options, load_file, load_pairs, load_rows
from fabia._cli.outputs import validate_output_path, write_table
from fabia._data.input_table import InputTable
from fabia._training.options import ValidationData


def run_train(options: Namespace) -> None:
    """Train a belief network on a table, images, word counts or texts.

    A table's cells are yes or no, 0 or 1, probabilities or categories, and may be empty.
    """
    validate_output_path(options)
    data, file_format = load_rows(options)
    default_likelihood = "multinomial" if file_format in COUNT_FORMATS else "bernoulli"
    try:
        model = fabia.train(
            data,
            options.hidden,
            likelihood=options.likelihood or default_likelihood,
            estimator=options.estimator,
            select=None if options.select == "none" else options.select,
            steps=options.steps,
            batch_size=options.batch_size,
            learning_rate=options.learning_rate,
            validation=_load_validation(options, file_format, data),
            checkpoint=options.checkpoint,
            **get_runtime_options(options),
        )
    except fabia.Interrupted as interrupt:
        interrupt.model.save(path := f"{options.output}.unfinished")
        print(f"fabia: interrupted; the partially trained model is in {path}", file=sys.stderr)
        raise
    model.save(options.output)
    print(model.summary())


def run_factorize(options: Namespace) -> None:
    """Fit latent factors to ratings or a graph, and select their rank."""
    validate_output_path(options)
    data, kind = load_pairs(options, "ratings")
    fit = fabia.factorize if kind == "ratings" else fabia.link_model
    hidden = {} if options.hidden in (None, "auto") else {"hidden": options.hidden}
    model = fit(data, **hidden, **get_runtime_options(options))
    model.save(options.output)
    print(model.summary())


def run_cluster(options: Namespace) -> None:
    """Cluster a graph's nodes, or the users in ratings, and list the block of each."""
    validate_output_path(options)
    data, kind = load_pairs(options, "edges")
    fit = fabia.cluster_users if kind == "ratings" else fabia.blockmodel
    model = fit(data, **get_runtime_options(options))
    if options.output:
        model.save(options.output)
    print(model.summary(), file=sys.stderr)
    ids = {"user": model.users} if isinstance(model, fabia.UserClusters) else {"node": model.nodes}
    blocks = {"block": model.labels, "probability": model.responsibilities.max(axis=1)}
    write_table(ids | blocks, None)


def _load_validation(options: Namespace, file_format: str, data: Any) -> ValidationData:
    """`--validation` is a fraction, or a file in the format and vocabulary of the training file."""
    try:
        return "auto" if options.validation is None else float(options.validation)
    except ValueError:
        if file_format in COUNT_FORMATS and options.vocabulary is None:
            options.vocabulary = getattr(data, "words", None) or InputTable(data).column_count
        return load_file(options, file_format, path=options.validation)
