import pytest

from rbfpde_lib.discovery.space import SearchSpace
from rbfpde_lib.equations.terms import term_name


def names(terms):
    return [term_name(term) for term in terms]


def test_default_terms():
    space = SearchSpace.of(["u", "v"], ["x", "y"])
    assert {"1", "v*u_y", "u_x**2", "u**3", "u_xy", "u_t"} <= set(names(space.terms))
    assert not {"u_xxx", "u**4", "u_tt"} & set(names(space.terms))
    assert names(space.targets("v")) == ["v_t", "v_tt"]


def test_options():
    space = SearchSpace.of(
        ["u", "f"], ["x"], forcing="f", tokens="x", require="sin(u)", forbid="1, u**3", order=1
    )
    assert space.fields == ("u",) and names(space.targets("u")) == ["u_t"]
    assert {"f*u_x", "x*u_xx", "sin(u)", "u_xxxx"} <= set(names(space.terms))
    assert not {"1", "u**3", "f_x", "u_t"} & set(names(space.terms))
    assert names(SearchSpace.of(["u"], ["x", "y"], steady=True).targets("u"))[:2] == ["u_xx", "u_yy"]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"forbid": "w_x"}, "no w_x"),
        ({"require": "u_y"}, "no u_y"),
        ({"require": "u", "forbid": "u"}, "rules it out"),
        ({"require": {"w": "u"}}, "keys of require"),
        ({"forcing": "u"}, "not all"),
        ({"tokens": "u*x"}, "Each of tokens"),
        ({"order": 3}, "from 0 to 2"),
        ({"forbid": ["u_t", "u_tt"]}, "no left side"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        SearchSpace.of(["u"], ["x"], **options)


def test_a_forcings_derivative_gets_its_remedy():
    with pytest.raises(ValueError, match="f_x is a derivative of a forcing.*differentiate"):
        SearchSpace.of(["u", "f"], ["x"], forcing="f", require="f_x")
