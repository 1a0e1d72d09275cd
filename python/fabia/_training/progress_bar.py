"""Displays training progress with tqdm."""

__lazy_modules__ = ["tqdm"]

import sys
from typing import NoReturn, Self

from tqdm import tqdm  # tqdm.auto warns in a notebook that lacks ipywidgets

from fabia._common.progress import Progress


class ProgressBar:
    """A bar on standard error. With `enabled=None`, it shows in a terminal or a notebook."""

    def __init__(self, enabled: bool | None, size_label: str = "units") -> None:
        if enabled not in (None, True, False):
            raise TypeError(f"progress must be True, False or None, not {enabled!r}")
        if sys.stderr is None:
            enabled = False
        elif enabled is None:
            enabled = "ipykernel" in sys.modules or sys.stderr.isatty()
        self.enabled = enabled
        self._size_label = size_label
        self._bar: tqdm[NoReturn] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, progress: Progress, total_steps: int | None = None) -> None:
        if not self.enabled:
            return
        widths = "-".join(map(str, progress.hidden)) or "none"
        metrics = f"bound {progress.bound:.2f}, {self._size_label} {widths}"
        if self._bar is None:  # created here, because a resumed run does not start at step 0
            self._bar = tqdm(
                total=total_steps,
                initial=progress.step,
                unit=" steps",
                postfix=metrics,
                dynamic_ncols=True,
            )
        self._bar.total = total_steps
        self._bar.set_postfix_str(metrics, refresh=False)
        self._bar.update(progress.step - self._bar.n)
