"""Belief networks as a scikit-learn transformer and density estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

try:
    from sklearn import base
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        'fabia.sklearn needs scikit-learn: install the extra with `pip install ".[sklearn]"` in a '
        "clone of fabia, or run `pip install scikit-learn`",
        name="sklearn",
    ) from error

from fabia._models.belief_net import get_unit_names
from fabia._training.options import HiddenWidths, TrainingOptions, ValidationData
from fabia._training.train import train

__all__ = ["BeliefNetwork"]

_MAX_CATEGORY_COUNT = 12

# How a column is recoded: as categories, or by scaling from its (minimum, maximum).
type _Recoding = pd.CategoricalDtype | tuple[float, float]


class BeliefNetwork(base.TransformerMixin, base.DensityMixin, base.BaseEstimator):  # type: ignore[misc]
    """A sigmoid belief network that selects its size. The parameters are those of `fabia.train`.

    scikit-learn expects an estimator to accept any numbers. So a column with values outside [0, 1]
    is categorical if it has at most 12 distinct values, all integers, and is otherwise min-max
    scaled to probabilities. With ``recode=False`` it is rejected.

    Attributes
    ----------
    model_ : BeliefNet
    hidden_ : tuple of int
        The selected widths. If there are none, `transform` returns one column of zeros.
    """

    def __init__(
        self,
        hidden: HiddenWidths = TrainingOptions.hidden,
        *,
        likelihood: str = TrainingOptions.likelihood,
        estimator: str = TrainingOptions.estimator,
        select: str | None = TrainingOptions.select,
        steps: int | None = TrainingOptions.steps,
        batch_size: int | None = TrainingOptions.batch_size,
        learning_rate: float | None = TrainingOptions.learning_rate,
        prune_threshold: float | Sequence[float] = TrainingOptions.prune_threshold,
        weight_precision: float | None = TrainingOptions.weight_precision,
        validation: ValidationData = TrainingOptions.validation,
        recode: bool = True,
        random_state: int | np.random.RandomState | None = TrainingOptions.seed,
        device: str = TrainingOptions.device,
        threads: int | None = TrainingOptions.threads,
    ) -> None:
        self.hidden = hidden
        self.likelihood = likelihood
        self.estimator = estimator
        self.select = select
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.prune_threshold = prune_threshold
        self.weight_precision = weight_precision
        self.validation = validation
        self.recode = recode
        self.random_state = random_state
        self.device = device
        self.threads = threads

    def fit(self, X: Any, y: None = None) -> Self:
        options = self.get_params(deep=False)
        random_state, recode = options.pop("random_state"), options.pop("recode")
        seed = (
            int(random_state)
            if isinstance(random_state, int | np.integer)
            else check_random_state(random_state).randint(2**31)
        )
        table = self._validate_input(X, reset=True)
        # Stored pickles contain the attribute names `_codes` and `_labels`.
        self._codes = _infer_recodings(table) if recode and self.likelihood == "bernoulli" else {}
        if np.ndim(options["validation"]) == 2:
            validation = self._validate_input(self.validation, reset=False)
            options["validation"] = _recode_columns(validation, self._codes)
        table = _recode_columns(table, self._codes)
        self._labels = getattr(table, "columns", None)
        self.model_ = train(table, seed=seed, progress=False, **options)
        self.hidden_ = self.model_.hidden
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Return the activation probabilities of the first hidden layer."""
        means = self._call_model("transform", X)
        return means if self.hidden_ else np.zeros((len(means), 1), np.float32)

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Return each row's log-likelihood."""
        return self._call_model("log_likelihood", X)

    def score(self, X: Any, y: None = None) -> float:
        """Return the mean log-likelihood per row."""
        return float(self.score_samples(X).mean())

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self, "model_")
        base.OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # validates them
        return np.array(get_unit_names(sum(self.hidden_[:1]) or 1), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.likelihood == "bernoulli"
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _validate_input(self, X: Any, reset: bool) -> Any:
        array_options = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}
        if not isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, **array_options)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _call_model(self, method: str, X: Any) -> NDArray[Any]:
        check_is_fitted(self, "model_")
        table = _recode_columns(self._validate_input(X, reset=False), self._codes)
        if isinstance(table, pd.DataFrame) and self._labels is not None:
            table = table.set_axis(self._labels, axis=1)  # scikit-learn matches by position
        return np.array(
            getattr(self.model_, method)(table, device=self.device, threads=self.threads)
        )


def _to_frame(table: Any) -> pd.DataFrame:
    return pd.DataFrame(table.toarray() if sparse.issparse(table) else table)


def _infer_recodings(table: Any) -> dict[int, _Recoding]:
    """Return the recoding of each column with values outside [0, 1], by column index."""
    if not isinstance(table, pd.DataFrame):
        cells = table.data if sparse.issparse(table) else table
        if not ((cells < 0) | (cells > 1)).any():
            return {}
    recodings = {}
    for index, (_, column) in enumerate(_to_frame(table).items()):
        if column.dtype.kind in "iuf" and ((column < 0) | (column > 1)).any():
            values = np.unique(column.dropna().to_numpy(np.float64))
            if len(values) <= _MAX_CATEGORY_COUNT and (values == values.round()).all():
                recodings[index] = pd.CategoricalDtype(values)
            else:
                recodings[index] = values[0], values[-1]
    return recodings


def _recode_columns(table: Any, recodings: dict[int, _Recoding]) -> Any:
    """An unseen category becomes a missing value, and a number outside the range is clipped."""
    if not recodings:
        return table
    frame = _to_frame(table).copy(deep=False)
    for index, recoding in recodings.items():
        values = frame.iloc[:, index].to_numpy(np.float64, na_value=np.nan)
        if np.isinf(values).any():
            raise ValueError(f"column {frame.columns[index]!r} holds infinity")
        if isinstance(recoding, pd.CategoricalDtype):
            codes = recoding.categories.get_indexer(values)
            frame.isetitem(index, pd.Categorical.from_codes(codes, dtype=recoding))
        else:
            frame.isetitem(index, np.interp(values, recoding, (0, 1)))
    return frame
