"""A sigmoid belief network in JAX, PyTorch and NumPy.

`gradients` holds the algorithm. Each `*_cpu` module adds its framework's random numbers, Adam,
training loop and fastest flip product, behind `train_network(data, hidden, estimator, callback)`.
The callback receives the mean bound of every 100 steps, and stops training by returning True.

The `*_gpu` modules run the same steps with random numbers generated on the device. They add
`score_rows`, whose callback receives the mean log-likelihood of each pass over the rows.
"""
