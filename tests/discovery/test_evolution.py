import numpy as np

from rbfpde_lib.discovery.evolution import Genes, Individual, evolve
from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.equations.parse import parse_term

SPACE = SearchSpace.of(["u"], ["x"], forbid="u*u_x", require="u**2")
GOAL = {parse_term(text) for text in ["u_xx", "u_x*u_xxx", "u**2"]}
GENES = Genes(SPACE.tokens, 3, 5, SPACE.allows, SPACE.required["u"], SPACE.targets("u"))


def distance(individual):
    return (
        3 * len(GOAL - set(individual.terms))
        + len(individual.terms)
        + (individual.target != parse_term("u_tt"))
    )


def test_finds_a_planted_equation_within_the_rules_and_scores_nothing_twice():
    scored = []
    seen = evolve(
        lambda one: scored.append(one) or distance(one), GENES, rng=np.random.default_rng(0), epochs=100
    )
    assert next(iter(seen)) == Individual.of(parse_term("u_tt"), GOAL)
    assert len(scored) == len(set(scored))
    for individual in scored:
        assert individual.target in SPACE.targets("u") and len(individual.terms) <= 5
        assert parse_term("u**2") in individual.terms and all(map(SPACE.allows, individual.terms))


def test_the_best_is_never_lost_and_a_seed_fixes_the_run():
    short, long, again = (
        evolve(distance, GENES, rng=np.random.default_rng(1), epochs=n) for n in (0, 30, 30)
    )
    assert list(long.items()) == list(again.items()) and short.items() <= long.items()
    assert next(iter(long.values())) == min(long.values()) < min(short.values())


def test_any_term_can_be_the_target_and_a_start_is_kept():
    start = Individual.of(parse_term("u_tt"), GOAL)
    seen = evolve(distance, Genes(SPACE.tokens), rng=np.random.default_rng(0), epochs=3, start=[start])
    assert next(iter(seen)) == start
    assert any(len(individual.target) > 1 for individual in seen)
