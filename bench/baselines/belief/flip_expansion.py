"""The flip product as matrix products: its fastest form in frameworks that cannot fuse loops.

A product of four factors (p0 + p1 e^w) expands into 16 positive terms, each a row factor times a
unit factor. BLAS sums those for both signs of w in less time than elementwise operations take to
write and read back the factors of one sign.
"""

from functools import partial
from types import ModuleType

from .gradients import BLOCK_SIZE
from .shared_config import Array

GROUP_SIZE = 4  # factors per matrix product
CACHE_FLOAT_COUNT = 300_000  # partial products that fit in the CPU cache


def compute_expanded_flip_product(
    xp: ModuleType,
    h: Array,
    weights: Array,
    p1: Array,
    p0: Array,
    max_partial_products: int = CACHE_FLOAT_COUNT,
) -> Array:
    row_count, unit_count = h.shape
    tables = xp.exp(xp.concatenate([weights, -weights]).T).reshape(GROUP_SIZE, -1, 2 * unit_count)
    p1, p0 = (array.T.reshape(GROUP_SIZE, -1, row_count) for array in (p1, p0))

    group_count = tables.shape[1]
    allocate = partial(xp.empty, dtype=xp.float32, device=h.device)
    left = allocate((2**GROUP_SIZE, group_count, row_count))
    right = allocate((2**GROUP_SIZE, group_count, 2 * unit_count))
    left[0] = right[0] = 1
    for i in range(GROUP_SIZE):
        old, new = slice(2**i), slice(2**i, 2 ** (i + 1))
        xp.multiply(right[old], tables[i], out=right[new])
        xp.multiply(left[old], p1[i], out=left[new])
        xp.multiply(left[old], p0[i], out=left[old])
    left, right = xp.moveaxis(left, 0, 2), xp.moveaxis(right, 0, 1)

    groups_per_log = BLOCK_SIZE // GROUP_SIZE
    stride = groups_per_log * max(1, max_partial_products // (2 * row_count * unit_count))
    total = xp.zeros((row_count, 2 * unit_count), dtype=xp.float32, device=h.device)
    for start in range(0, group_count, stride):
        slices = [slice(start + i, start + stride, groups_per_log) for i in range(groups_per_log)]
        product = left[slices[0]] @ right[slices[0]]
        for groups in slices[1:]:
            product *= left[groups] @ right[groups]
        total += xp.log(product, out=product).sum(0)
    return xp.where(h > 0, total[:, unit_count:], total[:, :unit_count])
