"""Decides when the training state is written to a checkpoint."""

import os
import time

from fabia import _core
from fabia._common.validation import FilePath, encode_path

_MIN_INTERVAL_SECONDS = 2.0
_INTERVAL_TO_WRITE_RATIO = 30  # keeps writing to about 3% of the run time


class CheckpointWriter:
    """Writes checkpoints to `path`. All methods are no-ops if `path` is None."""

    def __init__(self, path: FilePath | None) -> None:
        self._path = None if path is None else os.path.abspath(encode_path(path))
        self._owns_file = self._path is not None and os.path.exists(self._path)
        self._next_write_time = 0.0  # immediately, so that an unwritable path fails early

    def get_resume_arguments(self) -> list[bytes]:
        """Return `[path]` if there is a checkpoint to resume from, and otherwise `[]`."""
        return [self._path] if self._path is not None and self._owns_file else []

    def save(self, trainer: _core.Trainer | _core.Stream) -> None:
        if self._path is None:
            return
        if not self._owns_file and os.path.exists(self._path):
            raise FileExistsError(f"{os.fsdecode(self._path)} has appeared since this run began")
        start = time.monotonic()
        trainer.save(self._path)
        self._owns_file = True
        end = time.monotonic()
        interval = max(_MIN_INTERVAL_SECONDS, _INTERVAL_TO_WRITE_RATIO * (end - start))
        self._next_write_time = end + interval

    def save_if_due(self, trainer: _core.Trainer | _core.Stream) -> None:
        if time.monotonic() >= self._next_write_time:
            self.save(trainer)
