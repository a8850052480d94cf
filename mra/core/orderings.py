"""The orderings of `0..k-1`, strict and tied, and their indices.

The k! strict orderings come first, in lexicographic order. Those with ties follow.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, permutations, product
from math import factorial

import numpy as np

from mra.core.arrays import Array, frozen


@cache
def strict_words(scale: int) -> Array:
    """(k!, k): the items of each strict ordering, best first."""
    return frozen(np.array(list(permutations(range(scale))), np.intp))


@cache
def strict_ranks(scale: int) -> Array:
    """(k!, k): the place of each item in each strict ordering."""
    return frozen(np.argsort(strict_words(scale), axis=1))


@cache
def subsets(size: int, scale: int) -> Array:
    """(k, C): the subsets of `range(size)` with k members, in lexicographic order, one to a column."""
    return frozen(np.array(list(combinations(range(size), scale)), np.intp).reshape(-1, scale).T.copy())


def strict_index(words: Array) -> Array:
    """The lexicographic index of each word in `words` (k, ...), whose items are any distinct numbers."""
    scale = len(words)
    index = np.zeros(words.shape[1:], np.int16)
    for first in range(scale - 1):
        index *= scale - first
        for later in range(first + 1, scale):
            index += words[later] < words[first]
    return index


def _signature(levels: Array) -> Array:
    """How many items beat each item, as the digits of one number in base k."""
    scale = len(levels)
    signature = np.zeros(levels.shape[1:], np.uint16)
    for item in range(scale):
        signature *= scale
        for other in range(scale):
            if other != item:
                signature += levels[other] < levels[item]
    return signature


@dataclass(frozen=True)
class Orderings:
    """All the orderings of one scale (at most 6). `n` below is how many there are."""

    levels: Array  # (k, n): each item's tie group, 0 for the best
    words: Array  # (k, n): the items best first, and in increasing order within a tie
    ties: Array  # (n,): bit i is set where places i and i + 1 are tied
    by_signature: Array
    by_ties_and_word: Array  # (2**(k-1), k!)

    def __len__(self) -> int:
        return len(self.ties)

    def of_levels(self, levels: Array) -> Array:
        """The index of the ordering that puts item i at `levels[i]`, lower first: (k, ...) -> (...)."""
        return self.by_signature.take(_signature(levels))


@cache
def orderings(scale: int, ties: bool) -> Orderings:
    """The orderings of one scale, with the tied ones or without. The last with ties is the all-tied one."""
    ranks = strict_ranks(scale)
    masks = range(2 ** (scale - 1) if ties else 1)
    level_of_place = np.array(
        [[place - (mask % 2**place).bit_count() for place in range(scale)] for mask in masks], np.int8
    )
    every = level_of_place[:, ranks].reshape(-1, scale).T
    signatures = _signature(every)
    first = np.sort(np.unique(signatures, return_index=True)[1])
    by_signature = np.zeros(scale**scale, np.int16)
    by_signature[signatures[first]] = np.arange(len(first))
    return Orderings(
        levels=frozen(every[:, first].copy()),
        words=frozen(strict_words(scale)[first % len(ranks)].T.copy()),
        ties=frozen((first // len(ranks)).astype(np.int32)),
        by_signature=frozen(by_signature),
        by_ties_and_word=frozen(by_signature[signatures].reshape(len(masks), -1)),
    )


@cache
def completions(scale: int, ties: bool) -> Array:
    """(orderings, k!): whether each strict ordering breaks each ordering's ties and contradicts nothing else."""
    table = orderings(scale, ties)
    fits = np.zeros((len(table), factorial(scale)), bool)
    for mask, word in product(range(len(table.by_ties_and_word)), range(factorial(scale))):
        fits[table.by_ties_and_word[mask, word], word] = True
    return frozen(fits)


@cache
def even_split(scale: int, ties: bool) -> Array:
    """(orderings, k!): each ordering as a distribution over the strict orderings that it stands for."""
    fits = completions(scale, ties)
    return frozen(fits / fits.sum(axis=1, keepdims=True))


def holding(size: int, kept: Array | list[int]) -> Array:
    """(len(kept)!, size! / len(kept)!): for each ordering of the items `kept`, the strict orderings that hold it."""
    return np.argsort(restriction(size, kept), kind="stable").reshape(factorial(len(kept)), -1)


def marginal(values: Array, size: int, kept: Array) -> Array:
    """(size!, n) -> (len(kept)!, n)."""
    return np.asarray(values[holding(size, kept)].sum(axis=1))


def subword_cells(size: int, words: Array) -> Array:
    """Words (k, ...) on some of `size` items, each as `ordering * C(size, k) + subset`."""
    members = subsets(size, len(words))
    subset_of_mask = np.zeros(2**size, np.intp)
    subset_of_mask[(1 << members).sum(axis=0)] = np.arange(members.shape[1])
    cells: Array = strict_index(words).astype(np.intp) * members.shape[1] + subset_of_mask[(1 << words).sum(axis=0)]
    return cells


def restriction(size: int, kept: Array | list[int]) -> Array:
    """(size!,): for each strict ordering, the index of its subword on the items `kept`, numbered in that order."""
    return strict_index(np.argsort(strict_ranks(size)[:, kept], axis=1).T)
