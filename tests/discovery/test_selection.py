from itertools import combinations

import numpy as np
import pytest

from rbfpde_lib.discovery.selection import Subsets, penalties
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.equations.parse import parse_term

TERMS = list(SearchSpace.of(["u"], ["x"], order=1, factors=2).terms)


def problem(seed, noise=0.1):
    """Correlated columns of very different sizes, three of which make the target."""
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((200, len(TERMS))) + 2 * rng.standard_normal((200, 1))
    target = columns[:, [2, 7, 11]] @ [1.0, -1.0, 0.5] + noise * rng.standard_normal(200)
    return columns * 10.0 ** np.arange(len(TERMS)), target


@pytest.mark.parametrize("seed", range(3))
def test_front_matches_exhaustive_search(seed):
    subsets = Subsets(*problem(seed), TERMS)
    for choice in subsets.front()[:3]:
        best = min(
            map(subsets.fit, combinations(range(len(TERMS)), len(choice.indices))), key=lambda c: c.cost
        )
        assert choice.indices == best.indices
    (chosen,) = subsets.ranking(1)
    assert chosen.indices == (2, 7, 11)
    assert chosen.coefficients * [1e2, 1e7, 1e11] == pytest.approx([1, -1, 0.5], abs=0.03)


def test_required_terms_stay_through_evolution():
    subsets = Subsets(*problem(0), TERMS, required=[4])
    subsets.evolve(np.random.default_rng(0))
    assert all(4 in choice.indices for choice in subsets.front())
    assert subsets.ranking(1)[0].indices == (2, 4, 7, 11)


def test_zero_and_repeated_columns_are_harmless():
    columns, target = problem(0)
    columns[:, 0], columns[:, 20] = 0, columns[:, 7]
    assert Subsets(columns, target, TERMS).ranking(1)[0].indices == (2, 7, 11)


def test_survival_and_held_out_error():
    subsets, groups = Subsets(*problem(0), TERMS), np.arange(200) // 10
    assert np.flatnonzero(subsets.survival(groups, np.random.default_rng(0)) > 0.5).tolist() == [2, 7, 11]
    longest = subsets.front()[-1]
    assert subsets.held_out(longest.indices, groups) > 1.05 * longest.residual


def test_penalty_grows_with_complexity_alone():
    names = ["u", "v", "u_xx", "u*v", "u*u_x", "v*u_y", "u_x*u_xx"]
    cost = dict(zip(names, penalties([parse_term(name) for name in names]), strict=True))
    assert (
        cost["u"]
        == cost["v"]
        < cost["u_xx"]
        == cost["u*v"]
        < cost["u*u_x"]
        == cost["v*u_y"]
        < cost["u_x*u_xx"]
    )


def test_a_known_subset_is_kept_though_its_terms_help_only_together():
    rng = np.random.default_rng(0)
    parts = rng.standard_normal((200, 5))
    columns = np.column_stack([parts - parts.mean(axis=1, keepdims=True), rng.standard_normal((200, 300))])
    target = rng.standard_normal(200)
    columns[:, 0] += 1e-3 * target
    terms = [parse_term(f"f{k}") for k in range(305)]
    best = Subsets(columns, target, terms, start=range(5)).ranking(1)[0]
    assert best.indices == (0, 1, 2, 3, 4)
