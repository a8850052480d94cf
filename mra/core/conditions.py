"""From a distribution on a sorted set to one on the items asked about, in their order, under conditions."""

from functools import lru_cache

import numpy as np

from mra.core.arrays import Array
from mra.core.orderings import holding, strict_ranks


def agreeing(levels: Array, given: tuple[int, ...]) -> Array:
    """Which orderings (n, size) put `given[0]` strictly above `given[1]`, and so on."""
    return np.asarray((levels[:, given[::2]] < levels[:, given[1::2]]).all(axis=1))


@lru_cache(maxsize=1024)
def _rows(size: int, asked: tuple[int, ...], given: tuple[int, ...]) -> tuple[Array, Array]:
    """For each ordering of the items asked, the orderings of the whole set that hold it, and which of them count."""
    rows = holding(size, list(asked))
    return rows, agreeing(strict_ranks(size), given)[rows]


def condition(values: Array, size: int, asked: tuple[int, ...], given: tuple[int, ...] = ()) -> Array:
    """(size!, sets) -> (len(asked)!, sets), among the orderings that put `given[0]` above `given[1]`, and so on.

    Items are named by their place in the set. The result is NaN where the conditions have no chance.
    """
    rows, allowed = _rows(size, asked, given)
    if not given and len(asked) == size:
        return values.take(rows.ravel(), axis=0)
    joint: Array = (values[rows] * allowed[..., None]).sum(axis=1)
    chance = joint.sum(axis=0)
    return joint / np.where(chance > 1e-12 * np.abs(values.min(axis=0)), chance, np.nan)
