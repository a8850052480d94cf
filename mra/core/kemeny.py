"""The ranking of many items with the least expected Kendall loss, from pair probabilities alone."""

from functools import cache

import numpy as np

from mra.core.arrays import Array, frozen, groups
from mra.core.losses import TIE_TOLERANCE

EXACT_ITEMS = 15
MAX_ITEMS = 1000
_CLEAR = 1e-9  # a smaller majority may be rounding


def disagreement(ahead: Array, ranking: Array) -> float:
    """The expected share of pairs that `ranking` gets wrong. `ahead[a, b]` is the chance that a is put above b."""
    return float(np.tril(ahead[np.ix_(ranking, ranking)], -1).sum() / (len(ranking) * (len(ranking) - 1) / 2))


def best_rankings(ahead: Array, priorities: Array) -> Array:
    """(sets, size) from `ahead` (sets, size, size). Among equals, the first in order of `priorities` (sets, size).

    Where some items each beat all the others, every best ranking starts with them. So the search is only within runs
    whose majorities go round or tie, and most sets need none.
    """
    size, sets = ahead.shape[1], np.arange(len(ahead))[:, None]
    margin = ahead - ahead.mT
    scores = (margin > _CLEAR).sum(axis=2) - (margin < -_CLEAR).sum(axis=2)
    rankings, leaders = np.argsort(-scores, axis=1), np.arange(1, size + 1)
    ends = np.flatnonzero(scores[sets, rankings].cumsum(axis=1) == leaders * (size - leaders)) + 1
    lengths = np.diff(ends, prepend=0)
    for end, length in zip(ends[lengths > 1].tolist(), lengths[lengths > 1].tolist(), strict=True):
        row, start = divmod(end - length, size)
        run = rankings[row, start : start + length]
        run[:] = run[np.argsort(priorities[row, run])]
        run[:] = run[(exact if length <= EXACT_ITEMS else local_search)(ahead[row][np.ix_(run, run)])]
    return rankings


@cache
def _sets(size: int) -> tuple[Array, list[Array]]:
    """Who is in each subset, and the non-empty subsets by size."""
    members = np.arange(2**size)[:, None] >> np.arange(size) & 1
    return frozen(members), [layer for _, layer in groups(members.sum(axis=1))][1:]


def exact(ahead: Array) -> Array:
    """The optimum, by recursion over the set of items still to be placed."""
    size = len(ahead)
    members, layers = _sets(size)
    cost_of_leading = members @ (ahead * (1 - np.eye(size)))
    cost, leader = np.zeros(2**size), np.zeros(2**size, np.intp)
    for layer in layers:
        options = np.where(members[layer], cost_of_leading[layer] + cost[layer[:, None] ^ 1 << np.arange(size)], np.inf)
        cost[layer] = options.min(axis=1)
        leader[layer] = (options <= cost[layer, None] + TIE_TOLERANCE).argmax(axis=1)
    ranking, left = [], 2**size - 1
    while left:
        ranking.append(int(leader[left]))
        left ^= 1 << ranking[-1]
    return np.array(ranking)


def local_search(ahead: Array) -> Array:
    """A ranking that no move of one item, and no reordering of ten neighbours, improves. The best of two starts."""
    margin = ahead - ahead.T
    starts = (np.argsort(-scores.sum(axis=1).round(9), kind="stable") for scores in (margin, np.sign(margin)))
    return min((_descend(ahead, margin, start) for start in starts), key=lambda found: disagreement(ahead, found))


def _descend(ahead: Array, margin: Array, ranking: Array, window: int = 10) -> Array:
    while True:
        while _move_items(margin, ranking):
            pass
        before = disagreement(ahead, ranking)
        for start in range(0, len(ranking) - 1, window // 2):
            near = ranking[start : start + window]
            near[:] = near[exact(ahead[np.ix_(near, near)])]
        if disagreement(ahead, ranking) > before - TIE_TOLERANCE:
            return ranking


def _move_items(margin: Array, ranking: Array) -> bool:
    """Move each item to its best place, in turn. Says whether any moved."""
    moved = False
    for item in ranking.tolist():
        place = int((ranking == item).argmax())
        costs = np.concatenate([[0], np.cumsum(margin[item, ranking])])
        target = int(costs.argmin())
        if costs[target] < costs[place] - 1e-9:
            span = ranking[target : place + 1] if target < place else ranking[place:target]
            span[:] = np.roll(span, 1 if target < place else -1)
            moved = True
    return moved
