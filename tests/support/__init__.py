"""Functions that several test modules share."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]
STORED_MODELS = REPOSITORY_ROOT / "tests" / "models"
