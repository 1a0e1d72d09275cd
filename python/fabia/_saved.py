"""Loading and pickling of every model type. Stored pickles name `fabia._saved.unpickle`."""

import copyreg
import sys
from typing import Any

from fabia import _core
from fabia._common.validation import FilePath, encode_path
from fabia._models.belief_net import BeliefNet
from fabia._models.pair_models import PAIR_MODEL_TYPES, PairModel


def load(path: FilePath) -> Any:
    """Read a model that `save` wrote, in Python or C++. Raise `BadModelFile` for any other file."""
    return _wrap_model(_core.load(encode_path(path)))


def unpickle(contents: bytes) -> BeliefNet | PairModel:
    return _wrap_model(_core.load_bytes(contents))


def _wrap_model(model: _core.Model | _core.PairModel) -> BeliefNet | PairModel:
    if isinstance(model, _core.Model):
        return BeliefNet(model)
    return PAIR_MODEL_TYPES[model.kind_name()](model)


def _reduce_belief_net(model: BeliefNet) -> tuple[Any, ...]:
    """A pickle contains the model file, so it loads in every version that reads the file."""
    return unpickle, (model._model.to_bytes(),)


def _reduce_pair_model(model: PairModel) -> tuple[Any, ...]:
    """The ids are pickled separately, because a model file stores only JSON values."""
    return unpickle, (model._model.to_bytes(b""),), [ids.labels for ids in model._id_indexes]


copyreg.pickle(BeliefNet, _reduce_belief_net)
for _model_type in PAIR_MODEL_TYPES.values():
    copyreg.pickle(_model_type, _reduce_pair_model)

# Pickles written by 0.1.0 name public classes and functions by these module paths.
for _name in (
    "_belief_net",
    "_corpus",
    "_pair_models",
    "_relational",
    "_tables",
    "_topics",
    "_train",
):
    sys.modules[f"fabia.{_name}"] = sys.modules["fabia"]
