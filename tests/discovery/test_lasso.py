import numpy as np
import pytest
from sklearn.linear_model import Lasso

from rbfpde_lib.discovery.lasso import lasso


def test_matches_scikit_learn_on_correlated_columns():
    rng = np.random.default_rng(0)
    for _ in range(200):
        columns = rng.standard_normal((30, 7)) @ rng.standard_normal((7, 7))
        columns /= np.linalg.norm(columns, axis=0)
        features, sparsity = columns[:, :-1], 10 ** rng.uniform(-3, 0)
        peer = Lasso(sparsity / 30, fit_intercept=False, tol=1e-13, max_iter=10**6).fit(
            features, columns[:, -1]
        )
        assert lasso((features.T @ columns).tolist(), sparsity) == pytest.approx(peer.coef_, abs=1e-6)


def test_a_repeated_or_empty_column_gets_no_weight():
    gram = [[1.0, 1.0, 0.0, 0.8], [1.0, 1.0, 0.0, 0.8], [0.0, 0.0, 0.0, 0.0]]
    assert lasso(gram, 0.1) == pytest.approx([0.7, 0, 0])
