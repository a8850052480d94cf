from itertools import permutations

import numpy as np
import pytest

from mra.core import kemeny


def tournament(size, seed):
    upper = np.triu(np.random.default_rng(seed).random((size, size)), 1)
    return upper + np.tril(1 - upper.T, -1)


@pytest.mark.parametrize("seed", range(4))
def test_the_exact_ranking_is_the_best_of_all(seed):
    ahead = tournament(6, seed)
    least = min(kemeny.disagreement(ahead, np.array(order)) for order in permutations(range(6)))
    assert kemeny.disagreement(ahead, kemeny.exact(ahead[None])[0]) == pytest.approx(least)


def test_local_search_comes_close_to_the_optimum_on_the_hardest_kind():
    gaps = [
        kemeny.disagreement(ahead, kemeny.local_search(ahead))
        - kemeny.disagreement(ahead, kemeny.exact(ahead[None])[0])
        for ahead in (tournament(15, seed) for seed in range(10))
    ]
    assert -1e-12 < np.mean(gaps) < 0.003


@pytest.mark.parametrize("noise", [0, 0.1, 0.3, 1])
def test_searching_only_the_unsettled_runs_gives_the_first_best_ranking(noise):
    rng = np.random.default_rng(0)
    strengths, luck = rng.random((60, 6)), rng.random((60, 6, 6))
    # Rounded, so that there are tied pairs and equally good rankings.
    ahead = 0.5 + ((strengths[:, :, None] - strengths[:, None] + noise * (luck - luck.mT)) / 4).round(1)
    priorities = rng.permuted(np.tile(np.arange(6), (60, 1)), axis=1)
    for of_set, priority, found in zip(ahead, priorities, kemeny.best_rankings(ahead, priorities), strict=True):
        orders = np.argsort(priority)[list(permutations(range(6))),]
        losses = sum(of_set[orders[:, later], orders[:, place]] for later in range(6) for place in range(later))
        assert found.tolist() == orders[losses.round(9).argmin()].tolist()
