import json

import numpy as np
import pytest
from scipy.spatial import KDTree

import rbfpde_lib as rp
from rbfpde_lib.rbf.domains import around

ELL = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]
HOLE = [(0.3, 0.3), (0.7, 0.3), (0.7, 0.7), (0.3, 0.7)]
DOMAINS = [
    (rp.Box([(0, 3)]), 3),
    (rp.Box([(-1, 1), (0, 3)]), 6),
    (rp.Box([(0, 1), (0, 2), (0, 1)]), 2),
    (rp.Disk(2, centre=(5, -3)), 4 * np.pi),
    (rp.Disk(1, centre=(0, 0, 0)), 4 * np.pi / 3),
    (rp.Annulus(0.5, 1), 0.75 * np.pi),
    (rp.Polygon(ELL, holes=[HOLE]), 2.84),
    (rp.Polygon(ELL[::-1], holes=[HOLE[::-1]]), 2.84),
]


@pytest.mark.parametrize(("domain", "volume"), DOMAINS)
def test_nodes_fill_the_domain_and_normals_point_out(domain, volume):
    nodes = domain.nodes(800)
    assert domain.volume == pytest.approx(volume)
    assert len(nodes.points) == pytest.approx(800, rel=0.25)
    assert (domain.depth(nodes.interior) > 0).all()
    assert np.abs(domain.depth(nodes.boundary)).max() < 1e-12
    assert (domain.depth(nodes.boundary + 1e-3 * nodes.normals) < 0).all()
    tree = KDTree(nodes.points)
    assert tree.query(nodes.points, k=2)[0][:, 1].min() > 0.4 * nodes.spacing
    assert tree.query(domain.sample(2000, np.random.default_rng(0)))[0].max() < 1.3 * nodes.spacing


@pytest.mark.parametrize(("domain", "volume"), DOMAINS)
def test_a_domain_survives_json(domain, volume):
    copy = rp.Domain.from_dict(json.loads(json.dumps(domain.to_dict())))
    np.testing.assert_allclose(copy.nodes(200).points, domain.nodes(200).points)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_a_polygons_depth_ignores_units_origin_and_the_first_vertex(unit):
    points = np.random.default_rng(0).uniform(-1, 3, (200, 2))
    moved = rp.Polygon(unit * (np.roll(ELL, 2, axis=0) + 100), holes=[unit * np.add(HOLE, 100)])
    expected = rp.Polygon(ELL, holes=[HOLE]).depth(points)
    np.testing.assert_allclose(moved.depth(unit * (points + 100)) / unit, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rp.Box([(1, 0)]), "low < high"),
        (lambda: rp.Disk(-1), "positive"),
        (lambda: rp.Disk((0, 0)), "centre="),
        (lambda: rp.Disk(centre=(np.nan, 0)), "finite"),
        (lambda: rp.Disk().nodes(0), "at least 1"),
        (lambda: rp.Annulus(1 - 1e-12, 1).sample(5, np.random.default_rng(0)), "too little"),
        (lambda: rp.Polygon(np.transpose(ELL)), "transposed"),
        (lambda: rp.Polygon(ELL, holes=HOLE), "holes a list"),
        (lambda: rp.Annulus(2, 1), "inner < outer"),
        (lambda: rp.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)]), "Self-intersection"),
        (lambda: around(np.outer(np.arange(5.0), [1, 2])), "one line"),
    ],
)
def test_impossible_domains_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
