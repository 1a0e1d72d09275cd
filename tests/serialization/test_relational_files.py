"""Validation of the files of rating and graph models."""

import numpy as np
import pytest
import safetensors.numpy

import fabia
from support.model_files import (
    get_load_error,
    replace_entries,
)

RATINGS = (["a", "b", "b", "c"], [0, 0, 1, 2], [1, 4, 5, 2])
EDGES = [("a", 0), ("a", "b"), (0, "c")]
FIT_FUNCTIONS = {
    "linear": lambda: fabia.factorize(RATINGS),
    "neural": lambda: fabia.factorize(RATINGS, (3, 2)),
    "clusters": lambda: fabia.cluster_users(RATINGS),
    "links": lambda: fabia.link_model(EDGES, directed=True),
    "blocks": lambda: fabia.blockmodel(EDGES),
}


@pytest.fixture(scope="module", params=FIT_FUNCTIONS)
def model_bytes(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("relational") / "model"
    FIT_FUNCTIONS[request.param]().save(path)
    return path.read_bytes()


def test_load_rejects_each_corrupted_tensor(model_bytes, tmp_path):
    for name, tensor in safetensors.numpy.load(model_bytes).items():
        replacements = [] if name.endswith(("log_sd", ".1.mean")) else [None]  # optional tensors
        if tensor.size and name not in ("notes", "size"):
            replacements.append(
                np.append(tensor, tensor[:1], axis=0)
                if "embeddings" not in name
                else tensor[:, 1:].copy()
            )
            replacements.append(np.full_like(tensor, np.nan if tensor.dtype.kind == "f" else -7))
        for replacement in replacements:
            if name == "right" and replacement is not None and np.isfinite(replacement).all():
                continue  # an additional item row is valid
            assert get_load_error(
                tmp_path / "model", replace_entries(model_bytes, {name: replacement})
            )


def test_file_without_python_notes_uses_integer_ids(model_bytes, tmp_path):
    notes = np.frombuffer(b"application data", np.uint8)
    (tmp_path / "model").write_bytes(replace_entries(model_bytes, {"notes": notes}))
    assert np.isfinite(fabia.load(tmp_path / "model").predict([0, 2], [1, 1])).all()
