"""A trained belief network."""

__lazy_modules__ = ["pandas"]

from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fabia import _core
from fabia._common.progress import Progress, convert_progress
from fabia._common.validation import (
    FilePath,
    create_score_options,
    encode_path,
    validate_bool,
    validate_int,
    validate_optional,
)
from fabia._data.array_conversion import to_cell_data, to_csr_array
from fabia._data.input_table import InputTable, TableLike
from fabia._data.output_formatting import (
    attach_index,
    find_anomalous_cells,
    format_probabilities,
    impute_labels,
)
from fabia._data.schema import TableSchema, get_schema_type
from fabia._models.topics import Topic

_MAX_CELL_SAMPLES = 1000  # for the per-cell predictions of `odd_rows`


@cache
def get_unit_names(unit_count: int) -> tuple[str, ...]:
    return tuple(f"unit_{number}" for number in range(1, unit_count + 1))


class BeliefNet:
    """A sigmoid belief network, from `fabia.train` or `fabia.load`.

    A model is immutable and thread-safe. A row's result does not depend on the other rows in its
    batch. A DataFrame's columns are matched by label when the model has `columns`, and its results
    keep its row labels.
    """

    def __init__(self, model: _core.Model) -> None:
        self._model = model

    def __repr__(self) -> str:
        return f"<fabia.BeliefNet: {len(self.biases[0])} columns, hidden={self.hidden}>"

    @property
    def hidden(self) -> tuple[int, ...]:
        """The hidden layer widths, starting next to the data; `()` for independent columns."""
        return tuple(self._model.hidden())

    @property
    def likelihood(self) -> str:
        return self._model.likelihood()

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The column names, or `()` if training had none. A category's is like `colour=red`."""
        return tuple(self._model.columns())

    @property
    def groups(self) -> tuple[range, ...]:
        """The column range of each variable with three or more categories: one softmax each."""
        groups = self._model.groups()
        return tuple(range(group.first, group.first + group.count) for group in groups)

    @property
    def column_means(self) -> NDArray[np.float32]:
        """The mean of each column over the training rows."""
        return self._model.column_means()

    @property
    def weights(self) -> list[NDArray[np.float32]]:
        """Generative weights: the logits of layer `l` are `h[l + 1] @ weights[l] + biases[l]`."""
        return [weights for weights, _ in self._model.generative()[:-1]]

    @property
    def biases(self) -> list[NDArray[np.float32]]:
        """Generative biases. Layer 0 is the data, and `biases[-1]` is the top layer's prior."""
        return [bias for _, bias in self._model.generative()]

    @property
    def recognition_weights(self) -> list[NDArray[np.float32]]:
        """q gives layer `l + 1` the logits `h[l] @ recognition_weights[l]`, plus its biases."""
        return [weights for weights, _ in self._model.recognition()]

    @property
    def recognition_biases(self) -> list[NDArray[np.float32]]:
        return [bias for _, bias in self._model.recognition()]

    @property
    def history(self) -> list[Progress]:
        """One record for every 100 steps of training, and one for the last step."""
        return [convert_progress(record) for record in self._model.history()]

    def summary(self) -> str:
        """Return a short description of the selected size and of training."""
        return self._model.summary()

    def independent(self) -> "BeliefNet":
        """Return the baseline model of the same training rows, which has no hidden units."""
        return BeliefNet(self._model.independent())

    def elbo(
        self,
        data: TableLike,
        samples: int = 10,
        seed: int = 0,
        *,
        device: str = "cpu",
        threads: int | None = None,
    ) -> Any:
        """Return each row's variational bound in nats, averaged over `samples` draws."""
        options = create_score_options(seed, device, threads)
        table = InputTable(data)
        rows = self._schema.encode(table)
        bounds = self._model.elbo(rows, validate_int("samples", samples), options)
        return attach_index(table, bounds, "elbo")

    def log_likelihood(
        self,
        data: TableLike,
        samples: int = 1000,
        seed: int = 0,
        *,
        refine: bool = True,
        device: str = "cpu",
        threads: int | None = None,
    ) -> Any:
        """Return each row's log p in nats, by importance sampling; exact up to 12 hidden units.

        With `refine`, q is first fitted to each row, for a tighter estimate in about twice the
        time.
        """
        options = create_score_options(seed, device, threads, validate_bool("refine", refine))
        table = InputTable(data)
        rows = self._schema.encode(table)
        scores = self._model.log_likelihood(rows, validate_int("samples", samples), options)
        return attach_index(table, scores, "log_likelihood")

    def transform(
        self,
        data: TableLike,
        layer: int = 1,
        *,
        samples: int = 100,
        refine: bool = False,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
    ) -> Any:
        """Return the activation probabilities of a hidden layer, rows x units.

        Layer 1 is exact. Higher layers are means over `samples` draws of the layers below. With
        `refine`, for counts, layer 1 is fitted to each document, as it is for `perplexity`.
        """
        options = create_score_options(seed, device, threads)
        table = InputTable(data)
        rows = self._schema.encode(table)
        if not validate_bool("refine", refine):
            layer, samples = validate_int("layer", layer), validate_int("samples", samples)
            means = self._model.transform(rows, layer, samples, options)
        elif layer == 1:
            means = self._model.topic_means(rows, options)
        else:
            raise ValueError(f"refine is for layer 1, not {layer!r}")
        return attach_index(table, means, get_unit_names(means.shape[1]))

    def impute(
        self,
        data: TableLike,
        *,
        labels: bool = False,
        samples: int = 1000,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
    ) -> Any:
        """Return `data` with each missing cell replaced by its probability given its row.

        A categorical column becomes one column per category. With `labels`, the table keeps its
        form, and each missing cell gets the most probable label, in the table's spelling.
        """
        table = InputTable(data)
        rows, options = self._schema.encode(table), create_score_options(seed, device, threads)
        imputed = self._model.impute(rows, validate_int("samples", samples), options)
        if validate_bool("labels", labels):
            return impute_labels(self._schema, table, rows.cells(range(len(imputed))), imputed)
        return format_probabilities(self._schema, table, imputed)

    def odd_rows(
        self,
        data: TableLike,
        n: int | None = 10,
        *,
        cells: int = 3,
        samples: int = 1000,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
    ) -> pd.DataFrame:
        """Return the `n` least probable rows, the least probable first; all rows for None.

        `surprise` is -log p in nats, where a missing cell contributes a typical value. `cells`
        lists the least probable cells as `(column, value, probability given the other cells)`.
        """
        if min(validate_optional(validate_int, "n", n) or 0, validate_int("cells", cells)) < 0:
            raise ValueError(f"n and cells cannot be negative, and are {n} and {cells}")
        table = InputTable(data)
        rows, options = self._schema.encode(table), create_score_options(seed, device, threads)
        surprise = self._model.surprise(rows, validate_int("samples", samples), options)
        order = np.argsort(-surprise, kind="stable")[:n]
        result = pd.DataFrame({"surprise": attach_index(table, surprise, "surprise")}).iloc[order]
        if not cells:
            return result
        observed = rows.cells(order.tolist())
        sample_count = min(samples, _MAX_CELL_SAMPLES)
        predicted = self._model.predict(to_cell_data(observed), sample_count, options)
        return result.assign(cells=find_anomalous_cells(self._schema, observed, predicted, cells))

    def sample(
        self,
        n: int,
        seed: int = 0,
        *,
        length: int | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> Any:
        """Draw `n` rows: 0 and 1, or a DataFrame if training had one; for counts a CSR array.

        Documents have `length` tokens, by default the mean in training.
        """
        row_count, options = validate_int("n", n), create_score_options(seed, device, threads)
        if length is None and self.likelihood != "multinomial":
            return self._schema.decode(self._model.sample(row_count, options))
        length = validate_optional(validate_int, "length", length)
        return to_csr_array(self._model.sample_documents(row_count, length, options))

    def perplexity(
        self,
        observed: TableLike,
        held_out: TableLike,
        *,
        refine: bool = True,
        device: str = "cpu",
        threads: int | None = None,
    ) -> float:
        """Return the perplexity of each document's `held_out` tokens given its `observed` tokens.

        `fabia.split_tokens` produces the two. Without `refine`, the activation means are those of
        the recognition network, which is faster and less accurate.
        """
        options = create_score_options(0, device, threads, validate_bool("refine", refine))
        return self._model.perplexity(
            self._schema.encode(observed, "observed"),
            self._schema.encode(held_out, "held_out"),
            options,
        )

    def topics(self, top: int = 10, data: TableLike | None = None) -> list[Topic]:
        """Return the `top` words of each unit of layer 1, with their coherence in `data`."""
        documents = None if data is None else self._schema.encode(data)
        names = self.columns or range(len(self.biases[0]))
        options = create_score_options(0, "cpu", None)
        return [
            Topic(
                [(names[word.column], word.score) for word in topic.words],
                topic.usage,
                topic.coherence,
            )
            for topic in self._model.topics(validate_int("top", top), documents, options)
        ]

    def save(self, path: FilePath) -> None:
        """Write one safetensors file. An existing file is replaced atomically."""
        self._model.save(encode_path(path))

    @cached_property
    def _schema(self) -> TableSchema:
        return get_schema_type(self.likelihood).from_model(self._model)
