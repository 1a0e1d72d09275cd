"""Density models of binary tables.

Each has `tune_model(train, valid, seed) -> TunedModel`, which has no access to the test rows.
"""
