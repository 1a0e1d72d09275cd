"""The metrics of one training step."""

from dataclasses import dataclass, field

from fabia import _core


@dataclass(frozen=True)
class Progress:
    """Training metrics at `step`. `bound` and `gfic` are recent means, in nats per training row."""

    step: int
    bound: float
    gfic: float
    hidden: tuple[int, ...]
    # The latest log-likelihood per validation row, or None without validation rows.
    validation: float | None = field(default=None, kw_only=True)


def convert_progress(record: _core.Progress) -> Progress:
    return Progress(
        record.step, record.bound, record.gfic, tuple(record.hidden), validation=record.validation
    )
