"""Data set loaders, timers and table formatting that the benchmarks share."""
