"""The training options that `train`, `Stream` and the scikit-learn estimator share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Literal, Self

from fabia import _core
from fabia._common.validation import (
    create_device,
    validate_float,
    validate_int,
    validate_list,
    validate_optional,
    validate_str,
)
from fabia._data.input_table import TableLike
from fabia._data.schema import TableSchema

type HiddenWidths = Literal["auto"] | int | Sequence[int]
type ValidationData = Literal["auto"] | float | TableLike | None

_SELECTION_METHODS = ("gfic", "validation", "shrinkage", None)


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The options, as documented in `fabia.train`. Public signatures take their defaults here."""

    hidden: HiddenWidths = "auto"
    likelihood: str = "bernoulli"
    estimator: str = "local"
    select: str | None = "gfic"
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    prune_threshold: float | Sequence[float] = 0.001
    weight_precision: float | None = None
    validation: ValidationData = "auto"
    samples: int | None = None
    seed: int = 0
    device: str = "cpu"
    threads: int | None = None

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Select the options among a public function's arguments, as `locals()` returns them."""
        names = {field.name for field in fields(cls)}
        return cls(**{name: value for name, value in arguments.items() if name in names})

    def to_core(self, schema: TableSchema) -> _core.TrainOptions:
        if validate_optional(validate_str, "select", self.select) not in _SELECTION_METHODS:
            raise ValueError(f"select must be one of {_SELECTION_METHODS}, not {self.select!r}")
        validation_rows, validation_fraction = self._resolve_validation(schema)
        return _core.TrainOptions(
            hidden=self._resolve_widths(),
            likelihood=validate_str("likelihood", self.likelihood),
            estimator=validate_str("estimator", self.estimator),
            select=self.select or "none",
            steps=validate_optional(validate_int, "steps", self.steps),
            batch_size=validate_optional(validate_int, "batch_size", self.batch_size),
            learning_rate=validate_optional(validate_float, "learning_rate", self.learning_rate),
            prune_threshold=validate_list(validate_float, "prune_threshold", self.prune_threshold),
            weight_precision=validate_optional(
                validate_float, "weight_precision", self.weight_precision
            ),
            columns=schema.model_column_names,
            groups=schema.create_groups(),
            notes=schema.to_notes(),
            validation=validation_rows,
            validation_share=validation_fraction,
            samples=validate_optional(validate_int, "samples", self.samples),
            seed=validate_int("seed", self.seed),
            device=create_device(self.device, self.threads),
        )

    def _resolve_widths(self) -> list[int] | None:
        """Return None for "auto"."""
        if not isinstance(self.hidden, str):
            return validate_list(validate_int, "hidden", self.hidden)
        if self.hidden != "auto":
            raise ValueError(
                f"hidden must be 'auto' or widths such as (200, 200), not {self.hidden!r}"
            )
        return None

    def _resolve_validation(self, schema: TableSchema) -> tuple[_core.Data | None, float | None]:
        """Return the validation rows or the fraction of rows to hold out; neither for "auto"."""
        value = self.validation
        if isinstance(value, str):
            if value != "auto":
                raise ValueError(
                    f"validation must be 'auto', rows, a fraction or None, not {value!r}"
                )
            return None, None
        if value is None or isinstance(value, Real):
            return None, validate_optional(validate_float, "validation", value) or 0.0
        return schema.encode(value, "validation"), None
