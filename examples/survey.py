"""Finds the latent traits of a yes/no survey, and imputes its missing answers.

python examples/survey.py [FILE]      # a CSV or xlsx file with a row for each person
"""

import sys

import numpy as np
import pandas as pd

import fabia


def generate_survey() -> pd.DataFrame:
    """Two latent traits determine nine columns, and 10% of the cells are missing."""
    rng = np.random.default_rng(0)
    outdoorsy, bookish = rng.random((2, 1000)) < 0.4
    traits = dict.fromkeys(["hikes", "camps", "owns a tent", "fishes"], outdoorsy)
    traits |= dict.fromkeys(
        ["reads daily", "has a library card", "writes", "does puzzles"], bookish
    )
    answers = pd.DataFrame(traits) ^ (rng.random((1000, 8)) < 0.1)
    table = answers.map({True: "yes", False: "no"}.get)
    table["holiday"] = np.where(outdoorsy, "hills", np.where(bookish, "city", "beach"))
    return table.mask(rng.random(table.shape) < 0.1)


table = fabia.read(sys.argv[1]) if sys.argv[1:] else generate_survey()
model = fabia.train(table)
print(model.summary())
for topic in model.topics(top=4):
    print(topic)
print(model.impute(table.head(), labels=True).to_string())
print(model.odd_rows(table, 3).to_string())
