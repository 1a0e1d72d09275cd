"""The cases of `feature_timings`.

Each group has `generate_benchmarks(directory)`. It writes a benchmark's input files to `directory`
just before yielding it, and may overwrite them for the next one.
"""
