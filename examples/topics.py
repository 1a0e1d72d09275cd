"""Finds the topics of a corpus, and selects their number. Needs scikit-learn.

python examples/topics.py [DIRECTORY]      # a text file for each document
"""

import random
import sys
import tempfile
from pathlib import Path

import fabia

TOPICS = [
    "goal match team league coach season",
    "vote party senate law election minister",
    "oven flour butter recipe bake sugar",
]


def generate_corpus() -> fabia.Corpus:
    """Each document mixes background words with those of a random subset of the topics."""
    rng = random.Random(0)
    lines = []
    for _ in range(600):
        words = " ".join(topic for topic in TOPICS if rng.random() < 0.4)
        lines.append(" ".join(rng.choices(f"day people new year good {words}".split(), k=30)))
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "texts.txt")
        path.write_text("\n".join(lines))
        return fabia.read(path, "texts")


corpus = fabia.read(sys.argv[1]) if sys.argv[1:] else generate_corpus()
model = fabia.train(corpus, likelihood="multinomial")
print(model.summary())
for topic in model.topics(top=6, data=corpus):
    print(topic)
