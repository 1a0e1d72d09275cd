"""Online training on rows that arrive in batches."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fabia import _core
from fabia._common.progress import Progress, convert_progress
from fabia._common.validation import FilePath, validate_column_names
from fabia._data.input_table import InputTable, TableLike
from fabia._data.schema import ColumnNames, get_schema_type
from fabia._models.belief_net import BeliefNet
from fabia._training.checkpoint import CheckpointWriter
from fabia._training.options import HiddenWidths, TrainingOptions


class Stream:
    """Trains on rows that are seen once, with the minibatch gFIC of Song et al. 2017.

    The options are those of `fabia.train`. Units shrink and are pruned, but there is no structure
    search and no validation. If `checkpoint` exists the stream resumes from it, and `rows` is the
    number of rows already consumed.
    """

    def __init__(
        self,
        hidden: HiddenWidths = TrainingOptions.hidden,
        *,
        likelihood: str = TrainingOptions.likelihood,
        estimator: str = TrainingOptions.estimator,
        select: str | None = TrainingOptions.select,
        batch_size: int | None = TrainingOptions.batch_size,
        learning_rate: float | None = TrainingOptions.learning_rate,
        prune_threshold: float | Sequence[float] = TrainingOptions.prune_threshold,
        weight_precision: float | None = TrainingOptions.weight_precision,
        samples: int | None = TrainingOptions.samples,
        columns: ColumnNames | None = None,
        seed: int = TrainingOptions.seed,
        device: str = TrainingOptions.device,
        threads: int | None = TrainingOptions.threads,
        checkpoint: FilePath | None = None,
    ) -> None:
        self._options = TrainingOptions.from_arguments(locals())
        self._writer = CheckpointWriter(checkpoint)
        self._lock = threading.RLock()
        self._is_busy = False
        names = [] if columns is None else validate_column_names(columns)
        schema_type = get_schema_type(likelihood)
        self._schema = schema_type(names)
        resume_arguments = self._writer.get_resume_arguments()
        if resume_arguments and isinstance(saved := _core.load(*resume_arguments), _core.Model):
            saved_schema = schema_type.from_model(saved)
            if names in ([], list(saved_schema.names)):  # the core rejects any other names
                self._schema = saved_schema
        self._stream = _core.Stream(self._options.to_core(self._schema), *resume_arguments)

    @contextmanager
    def _acquire_lock(self, method: str) -> Iterator[None]:
        with self._lock:
            if self._is_busy:  # the lock is recursive, so this is a signal handler
                raise RuntimeError(
                    f"Stream is not reentrant; use {method} after the signal handler returns"
                )
            self._is_busy = True
            try:
                yield
            finally:
                self._is_busy = False

    @property
    def rows(self) -> int:
        """The number of rows consumed."""
        with self._acquire_lock("rows"):
            return self._stream.rows()

    def partial_fit(self, data: TableLike) -> Progress:
        """Train on the rows once, in random order. Invalid rows leave the stream unchanged."""
        with self._acquire_lock("partial_fit"):
            stream, schema, table = self._stream, self._schema, InputTable(data)
            if not stream.rows():  # the first batch defines the column names and categories
                schema = schema.infer(table, schema.names or None)
                stream = _core.Stream(self._options.to_core(schema))
            record = stream.partial_fit(schema.encode(table))
            self._stream, self._schema = stream, schema
            try:
                self._writer.save_if_due(stream)
            except OSError as error:
                error.add_note("the rows were trained on, but the checkpoint was not written")
                raise
        return convert_progress(record)

    def model(self) -> BeliefNet:
        """Return a snapshot of the model, and update the checkpoint."""
        with self._acquire_lock("model"):
            model = BeliefNet(self._stream.model())
            self._writer.save(self._stream)
            return model

    def save(self, checkpoint: FilePath) -> None:
        """Write the full training state. `fabia.load` also reads the file, as a model."""
        with self._acquire_lock("save"):
            CheckpointWriter(checkpoint).save(self._stream)
