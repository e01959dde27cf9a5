from io import BytesIO

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

import rbfpde_lib as rp
from rbfpde_lib import show


@pytest.fixture(autouse=True)
def styled():
    with plt.rc_context():
        show.style()
        yield
    plt.close("all")


def test_panels_share_a_scale_centred_on_zero_and_titles_stay_text():
    x, y = np.arange(4.0), np.arange(3.0)
    values = np.subtract.outer(x, y)
    figure = show.fields({r"$\nonsense$": values, "half": values.ravel() / 2}, (x, y))
    figure.savefig(BytesIO())
    assert [plot.collections[0].get_clim() for plot in figure.axes[:2]] == [(-3, 3)] * 2


def test_a_movie_moves_within_its_budget_and_leaves_the_hole_blank():
    domain, t = rp.Annulus(0.5, 1), np.linspace(0, 5, 12)
    points = domain.nodes(400).points
    movie = show.movie({"wave": np.sin(6 * points[:, 0] - t[:, None])}, points, t, frames=6, domain=domain)
    picture = Image.open(BytesIO(movie.data))
    assert picture.n_frames == 6 and len(movie.data) < 150_000
    first = np.array(picture.convert("L"))
    picture.seek(3)
    changed = np.array(picture.convert("L")) != first
    rows, columns = np.nonzero(changed[30:])
    assert changed.mean() > 0.1
    assert not changed[30 + int(rows.mean()), int(columns.mean())]
