"""Trained models of ratings and of graphs."""

__lazy_modules__ = ["statistics"]

from collections.abc import Callable, Hashable, Iterable
from statistics import NormalDist
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fabia import _core
from fabia._common.validation import (
    FilePath,
    create_score_options,
    encode_path,
    validate_float,
    validate_int,
)
from fabia._data.ids import UNSEEN, IdIndex, deserialize_ids, serialize_ids

type UnseenPolicy = Literal["raise", "nan", "prior"]
type IdOrIds = Hashable | Iterable[Hashable]


class PairModel:
    """Base of the models of id pairs. A model is immutable and thread-safe."""

    _ROLES: ClassVar[tuple[str, ...]]

    def __init__(self, model: _core.PairModel, *id_indexes: IdIndex) -> None:
        self._model = model
        self._id_indexes = list(id_indexes) or deserialize_ids(
            model.notes(), dict(zip(self._ROLES, model.shape(), strict=False))
        )

    def __repr__(self) -> str:
        return f"<fabia.{type(self).__name__}: {self.summary().splitlines()[0][:200]}>"

    def __setstate__(self, labels: list[tuple[Hashable, ...]]) -> None:
        """Restore the ids that the reducer in `fabia._saved` stored."""
        self._id_indexes = list(map(IdIndex, self._ROLES, labels))

    def summary(self) -> str:
        """Return a short description of the selected size and of the data."""
        return self._model.summary()

    def save(self, path: FilePath) -> None:
        """Write one safetensors file. An existing file is replaced atomically."""
        self._model.save(encode_path(path), serialize_ids(self._id_indexes))

    def _evaluate_pairs(
        self,
        evaluate: Callable[[NDArray[np.int32], _core.ScoreOptions], ArrayLike],
        row_ids: IdOrIds,
        column_ids: IdOrIds,
        unseen: UnseenPolicy,
        device: str,
        threads: int | None,
    ) -> Any:
        """Call `evaluate(index_pairs, options)`. A single id is broadcast against the others."""
        if unseen not in ("raise", "nan", "prior"):
            raise ValueError(f"unseen must be 'raise', 'nan' or 'prior', not {unseen!r}")
        hint = "; unseen='nan' or 'prior' allows that" if unseen == "raise" else None

        def encode_ids(index: IdIndex, ids: Any) -> NDArray[np.int32]:
            if index.is_scalar(ids):
                return index.encode_ids([ids], hint)[0]
            return index.encode_ids(ids, hint)

        rows = encode_ids(self._id_indexes[0], row_ids)
        columns = encode_ids(self._id_indexes[-1], column_ids)
        if rows.ndim and columns.ndim and rows.shape != columns.shape:
            raise ValueError(
                f"there are {len(rows)} ids on one side and {len(columns)} on the other"
            )
        pairs = np.stack(np.broadcast_arrays(rows, columns), axis=-1)
        options = create_score_options(0, device, threads)
        result = np.asarray(evaluate(pairs.reshape(-1, 2), options))
        result = result.reshape(result.shape[:-1] + pairs.shape[:-1])
        if unseen == "nan":
            result = np.where((pairs == UNSEEN).any(axis=-1), np.nan, result)
        return result[()]


class _RatingModel(PairModel):
    _ROLES = ("user", "item")

    @property
    def users(self) -> tuple[Hashable, ...]:
        return self._id_indexes[0].labels

    @property
    def items(self) -> tuple[Hashable, ...]:
        return self._id_indexes[1].labels

    def predict(
        self,
        users: IdOrIds,
        items: IdOrIds,
        *,
        unseen: UnseenPolicy = "raise",
        device: str = "cpu",
        threads: int | None = None,
    ) -> NDArray[np.float64]:
        """Return each pair's rating, clipped to the range of the training ratings.

        An id that was not in the training data is an error. With `unseen="nan"` its pairs give
        NaN, and with `"prior"` the prediction under the prior.
        """
        return self._evaluate_pairs(self._model.predict, users, items, unseen, device, threads)

    def recommend(self, user: Hashable, n: int = 10) -> list[Hashable]:
        """Return the `n` top-ranked items that `user` has not rated, in rank order."""
        (user_index,) = self._id_indexes[0].encode_ids([user])
        options = create_score_options(0, "cpu", None)
        item_indices = self._model.recommend(user_index, validate_int("n", n), options)
        return [self.items[index] for index in item_indices]


class _GraphModel(PairModel):
    _ROLES = ("node",)

    @property
    def nodes(self) -> tuple[Hashable, ...]:
        return self._id_indexes[0].labels

    def predict(
        self,
        sources: IdOrIds,
        targets: IdOrIds,
        *,
        unseen: UnseenPolicy = "raise",
        device: str = "cpu",
        threads: int | None = None,
    ) -> NDArray[np.float64]:
        """Return the probability of each link; 0 from a node to itself.

        An id that was not in the training data is an error. With `unseen="nan"` its pairs give
        NaN, and with `"prior"` the prediction under the prior.
        """
        return self._evaluate_pairs(self._model.predict, sources, targets, unseen, device, threads)


class _EmbeddingModel(PairModel):
    @property
    def rank(self) -> int:
        """The number of latent dimensions, excluding biases."""
        return self._model.size()


class _MixtureModel(PairModel):
    @property
    def n_blocks(self) -> int:
        return self._model.size()

    @property
    def responsibilities(self) -> NDArray[np.float32]:
        """Membership probabilities, nodes (or users) x blocks, with the largest block first."""
        return self._model.responsibilities()

    @property
    def labels(self) -> NDArray[np.intp]:
        """The most probable block of each of `nodes`, or of `users`."""
        return self.responsibilities.argmax(axis=1)


class Factorization(_RatingModel, _EmbeddingModel):
    """The result of `fabia.factorize`."""

    def interval(
        self,
        users: IdOrIds,
        items: IdOrIds,
        level: float = 0.9,
        *,
        unseen: UnseenPolicy = "raise",
        device: str = "cpu",
        threads: int | None = None,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the lower and upper bounds of each rating's `level` predictive interval."""
        if not 0 < validate_float("level", level) < 1:
            raise ValueError(f"level must be above 0 and below 1, not {level}")
        z_score = -NormalDist().inv_cdf((1 - level) / 2)

        def compute_bounds(pairs: NDArray[np.int32], options: _core.ScoreOptions) -> ArrayLike:
            return self._model.interval(pairs, z_score, options)

        lower, upper = self._evaluate_pairs(compute_bounds, users, items, unseen, device, threads)
        return lower, upper


class UserClusters(_RatingModel, _MixtureModel):
    """The result of `fabia.cluster_users`."""


class LinkModel(_GraphModel, _EmbeddingModel):
    """The result of `fabia.link_model`."""


class Blockmodel(_GraphModel, _MixtureModel):
    """The result of `fabia.blockmodel`."""


# By the kind's name in a model file.
PAIR_MODEL_TYPES: dict[str, type[PairModel]] = {
    "factorization": Factorization,
    "user_clusters": UserClusters,
    "link_model": LinkModel,
    "blockmodel": Blockmodel,
}
