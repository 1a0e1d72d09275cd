"""Fits models of ratings and graphs (Heaukulani and Kampman 2018)."""

from collections.abc import Callable, Sequence

from fabia import _core
from fabia._common.progress import convert_progress
from fabia._common.validation import (
    create_device,
    validate_bool,
    validate_int,
    validate_list,
    validate_optional,
)
from fabia._data.graphs import encode_graph
from fabia._data.input_table import TableLike
from fabia._data.ratings import encode_ratings
from fabia._models.pair_models import Blockmodel, Factorization, LinkModel, UserClusters
from fabia._training.progress_bar import ProgressBar

type Widths = int | Sequence[int]


def factorize(
    ratings: object,
    hidden: Widths | None = None,
    variational: bool = True,
    user_features: TableLike | None = None,
    item_features: TableLike | None = None,
    *,
    seed: int = 0,
    device: str = "cpu",
    threads: int | None = None,
    progress: bool | None = None,
) -> Factorization:
    """Fit user and item factors, and select their rank.

    Parameters
    ----------
    ratings
        A tuple ``(users, items, values)``, a DataFrame with columns named like ``user``, ``item``
        and ``rating``, or a sparse matrix. Ids are any hashable. A repeated pair counts each time.
    hidden
        ``None`` for the linear model. Widths select the neural model (Dziugaite and Roy 2015),
        which has no hidden layer for ``()``.
    variational
        False for a point estimate.
    user_features, item_features
        Side information: a DataFrame indexed by id, or an array whose rows are the ids 0, 1, ...
    seed, device, threads, progress
        As for `fabia.train`.
    """
    data, *id_indexes = encode_ratings(ratings, user_features, item_features)
    model = _fit_model(_core.factorize, data, hidden, seed, device, threads, progress, variational)
    return Factorization(model, *id_indexes)


def cluster_users(
    ratings: object,
    hidden: Widths = (),
    *,
    seed: int = 0,
    device: str = "cpu",
    threads: int | None = None,
    progress: bool | None = None,
) -> UserClusters:
    """Cluster users with similar ratings into blocks, and select the number of blocks.

    `hidden` gives the widths of the network that maps a block and an item to a rating. The other
    arguments are as for `factorize`.
    """
    data, *id_indexes = encode_ratings(ratings, None, None)
    return UserClusters(
        _fit_model(_core.cluster_users, data, hidden, seed, device, threads, progress), *id_indexes
    )


def link_model(
    graph: object,
    missing: object = None,
    hidden: Widths = (),
    features: TableLike | None = None,
    *,
    directed: bool | None = None,
    seed: int = 0,
    device: str = "cpu",
    threads: int | None = None,
    progress: bool | None = None,
) -> LinkModel:
    """Fit node embeddings that predict the probability of each link.

    Parameters
    ----------
    graph
        An adjacency matrix, a table of edges or a NetworkX graph. Weights, repeats and self-loops
        are ignored.
    missing
        Pairs of nodes that were not observed. Any other pair without an edge is a non-edge.
    hidden
        The widths of the network's hidden layers.
    features
        A DataFrame indexed by node, or an array with a row for each node.
    directed
        ``None`` infers it from a NetworkX graph or a matrix's symmetry. A table is undirected.
    seed, device, threads, progress
        As for `fabia.train`.
    """
    data, nodes = encode_graph(
        graph, missing, features, validate_optional(validate_bool, "directed", directed)
    )
    return LinkModel(
        _fit_model(_core.link_model, data, hidden, seed, device, threads, progress), nodes
    )


def blockmodel(
    graph: object,
    missing: object = None,
    features: TableLike | None = None,
    *,
    hidden: Widths = (16,),
    seed: int = 0,
    device: str = "cpu",
    threads: int | None = None,
    progress: bool | None = None,
) -> Blockmodel:
    """Cluster nodes with similar links into blocks, and select the number of blocks.

    Edge direction is ignored. The arguments are as for `link_model`.
    """
    data, nodes = encode_graph(graph, missing, features, False)
    return Blockmodel(
        _fit_model(_core.blockmodel, data, hidden, seed, device, threads, progress), nodes
    )


def _fit_model[Data](
    fit: Callable[[Data, _core.FitOptions], _core.PairModel],
    data: Data,
    hidden: Widths | None,
    seed: int,
    device: str,
    threads: int | None,
    progress: bool | None,
    variational: bool = True,
) -> _core.PairModel:
    widths = None if hidden is None else validate_list(validate_int, "hidden", hidden)
    with ProgressBar(progress, "size") as progress_bar:

        def report_progress(record: _core.Progress) -> None:
            progress_bar.update(convert_progress(record))

        options = _core.FitOptions(
            widths,
            validate_bool("variational", variational),
            validate_int("seed", seed),
            create_device(device, threads),
            report_progress if progress_bar.enabled else None,
        )
        return fit(data, options)
