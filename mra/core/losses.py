"""The four losses of Section V-A, each divided by its maximum, and the predictions that minimise them (equation 3)."""

from functools import cache

import numpy as np

from mra.core.arrays import Array, frozen
from mra.core.orderings import strict_index, strict_ranks, strict_words, subsets

TIE_TOLERANCE = 1e-12  # expected losses this close differ only by rounding


@cache
def precedence(size: int) -> Array:
    """(size!, pairs): 1 where an ordering puts the lower-numbered item of a pair first."""
    first, second = subsets(size, 2)
    return frozen((strict_ranks(size)[:, first] < strict_ranks(size)[:, second]).astype(np.float64))


@cache
def placement(size: int) -> Array:
    """(size!, size * size): 1 at `item * size + place` where an ordering puts that item there."""
    return frozen(np.eye(size)[strict_ranks(size)].reshape(-1, size * size))


@cache
def _factors(size: int, loss: str) -> tuple[Array, Array]:
    """Two thin matrices whose product is the loss table, which at 7 items would have 25 million entries."""
    if loss == "kendall":
        ahead = precedence(size)
        left = np.column_stack([1 - 2 * ahead, ahead.sum(axis=1)]) / ahead.shape[1]
        return left, np.vstack([ahead.T, np.ones(len(ahead))])
    gaps = np.abs(strict_ranks(size)[:, :, None] - np.arange(size)).reshape(-1, size * size)
    return gaps / (size * size // 2), placement(size).T.copy()


@cache
def _spearman(size: int) -> Array:
    ranks = strict_ranks(size).astype(np.float64)
    squares = ranks @ ranks.T
    squares -= squares[0, 0]
    squares *= 2 / (size * (1 - size * size) / 3)
    return frozen(np.sqrt(np.abs(squares, out=squares), out=squares))


def expected_loss(size: int, loss: str, values: Array) -> Array:
    """The loss of predicting each ordering, summed over `values` (size!, ...) on the true ones."""
    if loss == "zero-one":
        expected: Array = values.sum(axis=0) - values
    elif loss == "spearman":
        expected = _spearman(size) @ values
    else:
        left, right = _factors(size, loss)
        expected = left @ (right @ values)
    return expected


def minimisers(expected: Array) -> Array:
    """Which orderings have the least expected loss, as a mask of the same shape (size!, ...)."""
    mask: Array = expected <= expected.min(axis=0) + TIE_TOLERANCE
    return mask


def best(expected: Array, priorities: Array) -> Array:
    """The index of the best prediction for each column of `expected` (size!, sets).

    Among equals it is the first in order of the items' `priorities` (size, sets). The order in which a question lists
    its items must not decide, or a test that lists them in their true order would be told the answer.
    """
    least = minimisers(expected)
    index: Array = least.argmax(axis=0)
    undecided = np.flatnonzero(least.sum(axis=0) > 1)
    if len(undecided):
        places = strict_index(priorities[:, undecided][strict_words(len(priorities)).T])
        index[undecided] = np.where(least[:, undecided], places, len(expected)).argmin(axis=0)
    return index
