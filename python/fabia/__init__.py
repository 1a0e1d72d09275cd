"""Latent-variable models that choose their own size."""

__lazy_modules__ = [
    "fabia._read",
    "fabia._report",
    "fabia.datasets",
    "fabia.kernels",
    "fabia.reference",
]

from importlib import import_module
from types import ModuleType

import fabia.datasets as datasets
import fabia.kernels as kernels
import fabia.reference as reference
from fabia._common.progress import Progress
from fabia._core import BadModelFile, DeviceError, __version__
from fabia._data.corpus import Corpus
from fabia._data.input_table import SparseRows
from fabia._models.belief_net import BeliefNet
from fabia._models.pair_models import Blockmodel, Factorization, LinkModel, UserClusters
from fabia._models.topics import Topic, split_tokens
from fabia._read import read
from fabia._report import report
from fabia._saved import load
from fabia._training.relational import blockmodel, cluster_users, factorize, link_model
from fabia._training.stream import Stream
from fabia._training.train import Interrupted, Status, train

__all__ = [
    "BadModelFile",
    "BeliefNet",
    "Blockmodel",
    "Corpus",
    "DeviceError",
    "Factorization",
    "Interrupted",
    "LinkModel",
    "Progress",
    "SparseRows",
    "Status",
    "Stream",
    "Topic",
    "UserClusters",
    "__version__",
    "blockmodel",
    "cluster_users",
    "datasets",
    "factorize",
    "kernels",
    "link_model",
    "load",
    "read",
    "reference",
    "report",
    "split_tokens",
    "train",
]


def __getattr__(name: str) -> ModuleType:
    # Not lazy imports: `help(fabia)` resolves those, and would fail without the optional extras.
    if name in ("plot", "sklearn"):
        return import_module(f"fabia.{name}")
    raise AttributeError(f"module 'fabia' has no attribute {name!r}")
