"""The experiments of Song et al. 2017. `belief_networks` and `topics` are the entry points."""
