"""Benchmarks. Run each from the repository root, as in `python -m bench.speed.gpu --help`."""
