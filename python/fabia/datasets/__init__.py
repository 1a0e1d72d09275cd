"""Synthetic datasets with known latent structure."""

from fabia.datasets._belief import Planted, independent_columns, planted_network, planted_topics
from fabia.datasets._relational import PlantedGraph, PlantedRatings, planted_graph, planted_ratings

__all__ = [
    "Planted",
    "PlantedGraph",
    "PlantedRatings",
    "independent_columns",
    "planted_graph",
    "planted_network",
    "planted_ratings",
    "planted_topics",
]
