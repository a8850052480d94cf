"""The ranking of many items with the least expected Kendall loss, from pair probabilities alone."""

from functools import cache

import numpy as np

from mra.core.arrays import Array, frozen, groups, slices
from mra.core.losses import TIE_TOLERANCE

EXACT_ITEMS = 15
MAX_ITEMS = 1000
_VALUES_AT_ONCE = 1 << 20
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
    for length, runs in groups(lengths):
        at_once = _VALUES_AT_ONCE // (length << length) if length <= EXACT_ITEMS else 1
        for some in slices(len(runs) if length > 1 else 0, at_once):
            cells = ends[runs[some], None] + np.arange(-length, 0)
            rows, items = cells[:, :1] // size, rankings.take(cells)
            items = np.take_along_axis(items, priorities[rows, items].argsort(axis=1), axis=1)
            within = ahead[rows[..., None], items[..., None], items[:, None]]
            orders = exact(within) if length <= EXACT_ITEMS else local_search(within[0])[None]
            rankings.put(cells, np.take_along_axis(items, orders, axis=1))
    return rankings


@cache
def _sets(size: int) -> tuple[Array, list[tuple[Array, Array, Array]]]:
    """Who is in each subset. Then, by size: the subsets, and for each member its cell and the subset without it."""
    members, layers = np.arange(2**size)[:, None] >> np.arange(size) & 1, []
    for count, layer in list(groups(members.sum(axis=1)))[1:]:
        leaders = np.nonzero(members[layer])[1].reshape(-1, count).T
        layers.append((layer, layer * size + leaders, layer ^ 1 << leaders))
    return frozen(members.astype(np.float64)), layers


def exact(ahead: Array) -> Array:
    """(sets, size): the optimum for each of `ahead` (sets, size, size), by recursion over the items still to place."""
    count, size = ahead.shape[:2]
    members, layers = _sets(size)
    cost_of_leading = (members @ (ahead * (1 - np.eye(size))).transpose(1, 2, 0).reshape(size, -1)).reshape(-1, count)
    cost = np.zeros((2**size, count))
    for layer, cells, rests in layers:
        options = cost_of_leading.take(cells, axis=0)
        options += cost.take(rests, axis=0)
        cost[layer] = options.min(axis=0)
    rankings, left = np.empty((size, count), np.intp), np.full(count, 2**size - 1)
    items, sets = np.arange(size)[:, None], np.arange(count)
    for leaders in rankings:
        options = cost_of_leading[left * size + items, sets] + cost[left ^ 1 << items, sets]
        leaders[:] = ((left >> items & 1) * (options <= cost[left, sets] + TIE_TOLERANCE)).argmax(axis=0)
        left ^= 1 << leaders
    return rankings.T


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
            near[:] = near[exact(ahead[np.ix_(near, near)][None])[0]]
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
