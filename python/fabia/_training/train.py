"""The Python loop around the C++ trainer: progress, callbacks, checkpoints and Ctrl-C."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import InitVar, dataclass

import numpy as np

from fabia import _core
from fabia._common.progress import Progress
from fabia._common.validation import FilePath
from fabia._data.input_table import InputTable, TableLike
from fabia._data.schema import ColumnNames, get_schema_type
from fabia._models.belief_net import BeliefNet
from fabia._training.checkpoint import CheckpointWriter
from fabia._training.options import HiddenWidths, TrainingOptions, ValidationData
from fabia._training.progress_bar import ProgressBar

_CHUNK_SECONDS = 0.1  # Python handles Ctrl-C only between chunks of steps


@dataclass(frozen=True)
class Status(Progress):
    """The argument of a training callback."""

    total_steps: int | None  # None until a run without `steps` reaches its last phase
    trainer: InitVar[_core.Trainer]

    def __post_init__(self, trainer: _core.Trainer) -> None:
        object.__setattr__(self, "_get_model", trainer.model)

    def model(self) -> BeliefNet:
        """Return a snapshot of the model at the time of this call."""
        return BeliefNet(vars(self)["_get_model"]())


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped training. `model` is the partially trained model."""

    def __init__(self, model: BeliefNet) -> None:
        super().__init__(
            "training was interrupted; the partially trained model is this exception's .model "
            "(at a prompt: sys.last_exc.model)"
        )
        self.model = model


def train(
    data: TableLike,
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
    samples: int | None = TrainingOptions.samples,
    columns: ColumnNames | None = None,
    seed: int = TrainingOptions.seed,
    device: str = TrainingOptions.device,
    threads: int | None = TrainingOptions.threads,
    progress: bool | None = None,
    callback: Callable[[Status], object] | None = None,
    checkpoint: FilePath | None = None,
) -> BeliefNet:
    """Train a sigmoid belief network and select its size (Song et al. 2017).

    Parameters
    ----------
    data
        Rows x columns: an array, memmap, SciPy sparse matrix, `SparseRows`, `Corpus` or DataFrame.
    hidden
        Initial layer widths, starting next to the data. They are also upper bounds. ``"auto"``
        widens layers as needed, and also selects the depth.
    likelihood
        ``"bernoulli"`` for cells of 0 and 1, yes and no, probabilities or categories, any of which
        may be missing; or ``"multinomial"`` for documents' word counts.
    estimator
        The recognition network's gradient: ``"local"`` sums over both values of each unit;
        ``"nvil"`` is the paper's; ``"vimco"`` maximises the bound from several draws of each row.
    select
        The size selection method: ``"gfic"`` for a concise model, ``"validation"`` for the one that
        predicts held-out rows best, ``"shrinkage"`` for the paper's method alone, or ``None``.
    steps
        The total number of Adam steps, including trials. ``None`` trains until convergence.
    batch_size, learning_rate
        ``None`` selects a value automatically. The learning rate decays to zero at the end.
    prune_threshold
        A unit is pruned when it is active, or inactive, in at most this fraction of rows. One
        value, or one per layer.
    weight_precision
        The precision of a Gaussian prior on the weights; 0 for none. ``None`` learns it per layer.
    validation
        Rows to hold out, or a fraction of `data`. They determine early stopping and are not trained
        on. ``"auto"`` is 10%, up to 4,096 rows, with ``select="validation"``; otherwise none.
    samples
        The number of draws per row in a step of ``"vimco"``.
    columns
        Column names to store in the model. Those of a DataFrame are its labels.
    seed
        The same seed gives the same model with any number of threads.
    device, threads
        ``"cpu"`` or ``"cuda"``. `threads` defaults to the number of cores available to the process.
    progress
        Whether to show a progress bar on standard error. ``None``: on a terminal or in a notebook.
    callback
        Called with a `Status` after every 100 steps and after the last. Return True to stop.
    checkpoint
        The path of a file that stores the training state. If it exists, training resumes from it
        and produces the same model as an uninterrupted run.

    Raises
    ------
    Interrupted
        On Ctrl-C. It is a `KeyboardInterrupt` whose `model` is the partially trained model.
    """
    options = TrainingOptions.from_arguments(locals())
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, not {callback!r}")
    progress_bar = ProgressBar(progress)
    writer = CheckpointWriter(checkpoint)
    trainer = _create_trainer(InputTable(data), columns, options, writer)
    try:
        with progress_bar:
            for status in _run_chunks(trainer):
                progress_bar.update(status, status.total_steps)
                writer.save_if_due(trainer)
                is_callback_step = status.step % trainer.review_steps == 0 or trainer.done()
                if is_callback_step and callback is not None:
                    # Not any truthy value: a callback that ends in file.write(...) returns a count.
                    result = callback(status)
                    if result is True or result is np.True_:
                        break
        writer.save(trainer)
        return BeliefNet(trainer.model())
    except KeyboardInterrupt:
        writer.save(trainer)
        raise Interrupted(BeliefNet(trainer.model())) from None
    except MemoryError as error:
        vars(error)["model"] = BeliefNet(trainer.model())
        error.add_note("the partially trained model is this exception's .model")
        raise


def _create_trainer(
    table: InputTable,
    columns: ColumnNames | None,
    options: TrainingOptions,
    writer: CheckpointWriter,
) -> _core.Trainer:
    schema = get_schema_type(options.likelihood).infer(table, columns)
    core_options = options.to_core(schema)
    return _core.Trainer(schema.encode(table), core_options, *writer.get_resume_arguments())


def _run_chunks(trainer: _core.Trainer) -> Iterator[Status]:
    """Advance `trainer` in chunks of about `_CHUNK_SECONDS` that end at each callback step."""
    step, chunk_steps = trainer.advance(0).step, 1
    while not trainer.done():
        step_count = min(chunk_steps, trainer.review_steps - step % trainer.review_steps)
        start = time.perf_counter()
        record = trainer.advance(step_count)
        elapsed = max(time.perf_counter() - start, 1e-6)
        chunk_steps = max(1, int(step_count * _CHUNK_SECONDS / elapsed))
        step = record.step
        yield Status(
            step,
            record.bound,
            record.gfic,
            tuple(record.hidden),
            trainer.total_steps(),
            trainer,
            validation=record.validation,
        )
