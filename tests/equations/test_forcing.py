import numpy as np
import pytest

import rbfpde_lib as rp

SETTING = {"domain": rp.Box([(0, 1)]), "nodes": 60, "forcing": {"f": lambda t, x: np.cos(np.pi * x[:, 0])}}


def test_a_forcing_is_differentiated_in_space():
    solution = rp.solve("u_xx = f_x", boundary=0, **SETTING)
    assert solution.u.values == pytest.approx(np.sin(np.pi * solution.x.values) / np.pi, abs=1e-4)


def test_but_not_in_time():
    with pytest.raises(ValueError, match="f_t.*a forcing of its own"):
        rp.solve("u_tt = u_xx + f_t", 0, [0, 0.1], boundary=0, **SETTING)
