"""Benchmarks of model quality on public and synthetic data."""
