"""The counter-based random generator of the C++ core, which gives both the same samples."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Keys = NDArray[Any]  # of uint64

_SHUFFLE_DOMAIN, _TRAIN_DOMAIN = 1, 2
_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)


def _split_words(value: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    values = np.atleast_1d(np.asarray(value, np.uint64))
    return values.astype(np.uint32), (values >> 32).astype(np.uint32)


def derive_key(key: ArrayLike, counter: ArrayLike) -> Keys:
    """Threefry-2x32 with 13 rounds, with each pair of words packed into 64 bits."""
    key_low, key_high = _split_words(key)
    keys = key_low, key_high, key_low ^ key_high ^ 0x1BD11BDA
    low, high = _split_words(counter)
    low, high = low + key_low, high + key_high
    for round_number in range(1, 14):
        rotation = _ROTATIONS[(round_number - 1) % 8]
        low = low + high
        high = (high << rotation | high >> (32 - rotation)) ^ low
        if round_number % 4 == 0:
            low = low + keys[round_number // 4 % 3]
            high = high + keys[(round_number // 4 + 1) % 3] + round_number // 4
    return high.astype(np.uint64) << 32 | low


def sample_uniforms(keys: ArrayLike, level: int, width: int) -> NDArray[np.float64]:
    """Return a variate in (0, 1) for each row's key and each of the `width` units of `level`."""
    words, _ = _split_words(
        derive_key(np.asarray(keys, np.uint64)[:, None], level << 32 | np.arange(width))
    )
    return np.asarray(((words >> 1) + 0.5) / 2**31)


def _mix_bits(x: Keys) -> Keys:
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31


def sample_first_batch(
    seed: int, row_count: int, batch_size: int, sample_count: int = 1
) -> tuple[Keys, Keys]:
    """Return the row indices of the first training batch, and `sample_count` keys per row."""
    positions = np.arange(batch_size, dtype=np.uint64)
    epoch_keys = _mix_bits(derive_key(seed, _SHUFFLE_DOMAIN) + positions // row_count)
    half_bits = max(1, ((row_count - 1).bit_length() + 1) // 2)
    mask = 2**half_bits - 1
    indices, is_out_of_range = positions % row_count, np.ones(batch_size, bool)
    while is_out_of_range.any():  # a Feistel permutation with cycle walking
        permuted = indices
        for round_index in range(4):
            left, right = permuted >> half_bits, permuted & mask
            round_output = _mix_bits(epoch_keys + (right << 2 | round_index))
            permuted = right << half_bits | (left ^ round_output) & mask
        indices = np.where(is_out_of_range, permuted, indices)
        is_out_of_range = indices >= row_count
    return indices, derive_key(
        derive_key(seed, _TRAIN_DOMAIN), np.arange(batch_size * sample_count, dtype=np.uint64)
    )
