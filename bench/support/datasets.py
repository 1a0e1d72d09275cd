"""Loaders of tables, as C-contiguous uint8, and of corpora, as CSR; one example per row."""

import gzip
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

Table = NDArray[np.uint8]

DENSITY_TABLES = ("nltcs", "plants", "baudio", "jester", "mushrooms", "dna", "nips", "bbc")


class Splits(NamedTuple):
    train: Table
    valid: Table
    test: Table


class Corpus(NamedTuple):
    train: Any
    observed: Any  # the tokens of each test document that inference may use
    held_out: Any  # its remaining tokens
    words: list[str]


def load_mnist(data_directory: Path) -> tuple[Table, Table]:
    """Load binarized MNIST: 60,000 training rows and 10,000 test rows of 784 pixels."""
    images = scipy.io.loadmat(data_directory / "mnist-binarized-gan" / "mnist.mat")
    train, test = (np.ascontiguousarray(images[key].T, dtype=np.uint8) for key in ("v", "vtest"))
    return train, test


def load_density_table(data_directory: Path, name: str) -> Splits:
    """Load the published splits of one of DENSITY_TABLES."""
    directory = data_directory / "density" / name
    paths = (directory / f"{name}.{split}.data.gz" for split in Splits._fields)
    return Splits(*(np.loadtxt(path, dtype=np.uint8, delimiter=",") for path in paths))


def load_silhouettes(data_directory: Path) -> Splits:
    """Load Caltech 101 silhouettes: 4,100, 2,264 and 2,307 rows of 784 pixels; 1 is background."""
    path = data_directory / "caltech101-silhouettes" / "caltech101_silhouettes_28_split1.mat"
    images = scipy.io.loadmat(path)
    keys = ("train_data", "val_data", "test_data")
    return Splits(*(np.ascontiguousarray(images[key], dtype=np.uint8) for key in keys))


def load_dpfa(data_directory: Path) -> Corpus:
    """Load 20 Newsgroups as in Gan et al. 2015, with their split of the test tokens."""
    file = scipy.io.loadmat(data_directory / "20news-dpfa" / "20news_data.mat", squeeze_me=True)
    splits = (file[key].T for key in ("wordsTrain", "wordsHeldout", "wordsTest"))
    train, observed, held_out = (scipy.sparse.csr_array(split, dtype=np.int32) for split in splits)
    return Corpus(train, observed, held_out, list(map(str, file["vocabulary"])))


def load_prodlda(data_directory: Path) -> Corpus:
    """Load 20 Newsgroups as in Srivastava and Sutton 2017, with raw counts."""
    directory = data_directory / "20news-prodlda"
    words = [line.split()[0] for line in (directory / "vocab").read_text().splitlines()]
    train, test = (
        _read_counts(directory / f"{split}.feat.gz", 1, len(words)) for split in ("train", "test")
    )
    return _make_corpus(train, test, words)


def load_ap(data_directory: Path) -> Corpus:
    """Load the Associated Press articles, with a random fifth as the test documents."""
    words = (data_directory / "ap" / "vocab.txt").read_text().splitlines()
    documents = _read_counts(data_directory / "ap" / "ap.dat.gz", 0, len(words))
    order = np.random.default_rng(0).permutation(documents.shape[0])
    test, train = np.split(order, [len(order) // 5])
    return _make_corpus(documents[train], documents[test], words)


CORPUS_LOADERS = {"20news-dpfa": load_dpfa, "20news-prodlda": load_prodlda, "ap": load_ap}


def _read_counts(path: Path, index_base: int, word_count: int) -> Any:
    """Parse lines that hold one ignored field followed by word:count pairs."""
    with gzip.open(path, "rt") as file:
        lines = [np.array(line.replace(":", " ").split()[1:], np.int32) for line in file]
    offsets = np.cumsum([0, *(len(line) // 2 for line in lines)], dtype=np.int32)
    indices, counts = np.concatenate(lines).reshape(-1, 2).T.copy()
    shape = len(lines), word_count
    return scipy.sparse.csr_array((counts, indices - index_base, offsets), shape).sorted_indices()


def _make_corpus(train: Any, test: Any, words: list[str]) -> Corpus:
    import fabia  # kept out of the baselines' processes

    return Corpus(train, *fabia.split_tokens(test), words)


def make_random_table(
    row_count: int, column_count: int, density: float = 0.5, seed: int = 0
) -> Table:
    """Return independent cells, each 1 with probability `density`."""
    uniforms = np.random.default_rng(seed).random((row_count, column_count), dtype=np.float32)
    return (uniforms < density).astype(np.uint8)


def mask_values(table: Table) -> NDArray[np.float32]:
    """Return `table` with a random fifth of its cells set to NaN."""
    return np.where(make_random_table(*table.shape, 0.2, seed=1), np.float32("nan"), table)
