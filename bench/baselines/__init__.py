"""Other implementations and other models that the benchmarks compare fabia with."""
