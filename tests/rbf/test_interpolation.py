import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

import rbfpde_lib as rp

WAVE = np.array([3j, 2j])
SITES = qmc.Halton(2, seed=0).random(80)
PLACES = np.random.default_rng(0).uniform(0.1, 0.9, (300, 2))
NOISE = 0.05 * np.random.default_rng(1).normal(size=80)
SCIPY_KERNELS = ["linear", "thin_plate_spline", "cubic", "quintic", "gaussian"]
SCIPY_KERNELS += ["multiquadric", "inverse_multiquadric", "inverse_quadratic"]


def field(points, derivative=()):
    return (WAVE[list(derivative)].prod() * np.exp(points @ WAVE)).imag


def rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("neighbors", [None, 25])
@pytest.mark.parametrize("smoothing, degree", [(0.0, None), (0.01, 2)])
@pytest.mark.parametrize("kernel", SCIPY_KERNELS)
def test_agrees_with_scipy(kernel, smoothing, degree, neighbors):
    sites, places = 7 * SITES + 3, 7 * PLACES + 3
    values = np.stack([field(SITES), NOISE], axis=1)[:, None]
    settings = {"kernel": kernel, "smoothing": smoothing, "degree": degree, "neighbors": neighbors}
    expected = RBFInterpolator(sites, values, epsilon=0.7, **settings)(places)
    np.testing.assert_allclose(
        rp.interpolate(sites, values, shape=0.7, **settings)(places), expected, atol=1e-8
    )


@pytest.mark.parametrize("neighbors", [None, 30])
def test_threads_and_chunks_keep_the_order_of_points(neighbors):
    rng = np.random.default_rng(0)
    sites, places = rng.random((600, 2)), rng.random((11_000, 2))
    with threadpool_limits(2):
        found = rp.interpolate(sites, field(sites), kernel="cubic", smoothing=0, neighbors=neighbors)(places)
    expected = RBFInterpolator(sites, field(sites), kernel="cubic", neighbors=neighbors)(places[::20])
    np.testing.assert_allclose(found[::20], expected, atol=1e-9)


@pytest.mark.parametrize("kernel, rate", [("linear", 2), ("cubic", 4), ("quintic", 6), ("matern52", 6)])
def test_convergence_rate_away_from_the_ends(kernel, rate):
    places, errors = np.linspace(0.4, 0.6, 101), []
    for count in (30, 60):
        sites = np.linspace(0, 1, count + 1)
        fit = rp.interpolate(sites, np.sin(12 * sites), kernel=kernel, shape=5, smoothing=0)
        errors.append(rms(fit(places) - np.sin(12 * places)))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(rate, abs=0.3)


@pytest.mark.parametrize("derivative", [(), (0,), (0, 1), (1, 1, 1), (0, 0, 1, 1)])
def test_defaults_give_accurate_derivatives_of_smooth_data(derivative):
    found = rp.interpolate(SITES, field(SITES))(PLACES, derivative)
    assert rms(found - field(PLACES, derivative)) < 1e-6 * 15 ** len(derivative)


@pytest.mark.parametrize("count, neighbors", [(150, None), (700, None), (700, 30)])
def test_defaults_remove_noise_and_estimate_it_and_the_error(count, neighbors):
    rng = np.random.default_rng(2)
    sites = rng.random((count, 2))
    fit = rp.interpolate(sites, field(sites) + 0.05 * rng.normal(size=count), neighbors=neighbors)
    errors = fit(PLACES) - field(PLACES)
    assert rms(errors) < 0.025
    assert fit.noise == pytest.approx(0.05, rel=0.2)
    assert 0.5 < rms(errors / fit.std(PLACES)) < 1.6


@pytest.mark.parametrize("count, neighbors", [(80, None), (600, None), (600, 30)])
def test_a_chosen_shape_still_passes_through_the_readings_without_smoothing(count, neighbors):
    sites = np.random.default_rng(3).random((count, 2))
    fit = rp.interpolate(sites, field(sites), kernel="gaussian", smoothing=0, neighbors=neighbors)
    np.testing.assert_allclose(fit(sites), field(sites), atol=1e-6)
    assert rms(fit(PLACES) - field(PLACES)) < 1e-3


@pytest.mark.parametrize("neighbors", [None, 20])
@pytest.mark.parametrize("kernel", ["matern", "thin_plate_spline"])
def test_residuals_are_those_of_refitting_without_each_site(kernel, neighbors):
    values = field(SITES) + NOISE
    settings = {"kernel": kernel, "shape": 4.0, "smoothing": 0.01, "neighbors": neighbors}
    residuals = rp.interpolate(SITES, values, **settings).residuals
    for j in (0, 17, 79):
        without = rp.interpolate(np.delete(SITES, j, 0), np.delete(values, j), **settings)
        assert residuals[j] == pytest.approx(values[j] - without(SITES[j])[0])


def test_the_chosen_smoothing_is_near_the_least_leave_one_out_error():
    def error(smoothing):
        return rms(rp.interpolate(SITES, field(SITES) + NOISE, kernel="cubic", smoothing=smoothing).residuals)

    assert error(None) < 1.01 * min(map(error, np.logspace(-7, 0, 30)))


@pytest.mark.parametrize("neighbors", [None, 79])
def test_error_bars_are_those_of_a_gaussian_process(neighbors):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    values = field(SITES) + NOISE
    process = GaussianProcessRegressor(kernels.Matern(5**0.5 / 8, nu=2.5), alpha=0.01, optimizer=None)
    mean, std = process.fit(SITES, values).predict(PLACES, return_std=True)
    fit = rp.interpolate(
        SITES, values, kernel="matern", shape=8, smoothing=0.01, degree=-1, neighbors=neighbors
    )
    np.testing.assert_allclose(fit(PLACES), mean, atol=2e-3 if neighbors else 1e-10)
    np.testing.assert_allclose(fit.std(PLACES) / fit.noise, std / 0.1, rtol=1e-3)


@pytest.mark.parametrize("kernel, neighbors", [(None, None), ("thin_plate_spline", None), ("matern", 20)])
@pytest.mark.parametrize("length, size", [(1e-9, 1e12), (1e6, 1e-12)])
def test_results_ignore_units_origin_and_order(kernel, neighbors, length, size):
    values, order = field(SITES) + NOISE, np.random.default_rng(4).permutation(80)
    plain = rp.interpolate(SITES, values, kernel=kernel, neighbors=neighbors)
    moved = rp.interpolate(
        length * (SITES[order] + 1e3), size * (values[order] + 300), kernel=kernel, neighbors=neighbors
    )
    np.testing.assert_allclose(moved(length * (PLACES + 1e3)) / size - 300, plain(PLACES), atol=1e-5)
    np.testing.assert_allclose(moved.std(length * (PLACES + 1e3)) / size, plain.std(PLACES), rtol=1e-4)


@pytest.mark.parametrize("kernel", [None, "cubic"])
def test_reported_settings_and_weights_repeat_a_fit_of_many_frames(kernel):
    rng = np.random.default_rng(5)
    values = np.sin(SITES @ rng.normal(0, 2, (2, 200))) + 0.05 * rng.normal(size=(80, 200))
    fit = rp.interpolate(50 * SITES, values, kernel=kernel)
    again = rp.interpolate(50 * SITES, values, kernel=fit.kernel, shape=fit.shape, smoothing=fit.smoothing)
    np.testing.assert_allclose(again.weights(50 * PLACES, (1,)) @ values, fit(50 * PLACES, (1,)), atol=1e-8)
    assert fit.std(50 * PLACES).shape == (300, 200)
    assert np.median(fit.noise) == pytest.approx(0.05, rel=0.2)


@pytest.mark.parametrize("neighbors", [None, 30])
def test_residuals_have_the_spread_that_is_predicted(neighbors):
    rng = np.random.default_rng(8)
    sites = np.repeat(rng.random((300, 2)), np.arange(300) % 3 + 1, axis=0)
    values = np.r_[np.nan, field(sites[1:]) + 0.05 * rng.normal(size=len(sites) - 1)]
    fit = rp.interpolate(sites, values, kernel="gaussian", neighbors=neighbors)
    assert np.isnan(fit.residual_std[0])
    assert rms((fit.residuals / fit.residual_std)[1:]) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("kernel", ["linear", "matern12", "thin_plate_spline", "matern32", "gaussian"])
@pytest.mark.parametrize("count", [5, 3000])
def test_readings_come_back_to_rounding_in_wide_and_in_narrow_batches(kernel, count):
    sites, values = np.linspace(0, 1, 400), np.random.default_rng(9).random(400)
    fit = rp.interpolate(sites, values, kernel=kernel, shape=300, smoothing=0)
    picked = np.linspace(0, 399, count).astype(int)
    limit = 1e-11
    if kernel == "thin_plate_spline":  # its coefficients cancel to about 1e-9, so SciPy sets the mark
        limit = 3 * np.abs(RBFInterpolator(sites[:, None], values)(sites[:, None]) - values).max()
    np.testing.assert_allclose(fit(sites[picked]), values[picked], atol=limit, rtol=0)


def test_repeated_readings_are_averaged_and_weigh_more():
    sites, values = np.vstack([SITES, SITES[:9]]), np.r_[field(SITES), field(SITES[:9]) + 0.2]
    exact = rp.interpolate(sites, values, kernel="cubic", smoothing=0)
    np.testing.assert_allclose(exact(SITES[:9]), field(SITES[:9]) + 0.1)
    smooth = rp.interpolate(sites, values, kernel="cubic", smoothing=0.01)
    expected = RBFInterpolator(sites, values, kernel="cubic", smoothing=0.01)(PLACES)
    np.testing.assert_allclose(smooth(PLACES), expected, atol=1e-9)


@pytest.mark.parametrize("neighbors", [None, 25])
def test_nearly_coinciding_sites_that_disagree_are_smoothed_or_refused(neighbors):
    sites, values = np.vstack([SITES, SITES[:1] + 1e-8]), np.r_[field(SITES), field(SITES[:1]) + 0.1]
    assert rms(rp.interpolate(sites, values, neighbors=neighbors)(PLACES) - field(PLACES)) < 0.03
    with pytest.raises(ValueError, match="ill-conditioned"):
        rp.interpolate(sites, values, kernel="quintic", smoothing=0, neighbors=neighbors)


@pytest.mark.parametrize("kernel, neighbors", [(None, None), (None, 12), ("cubic", None), ("cubic", 12)])
def test_sites_on_a_line_interpolate_along_it_and_stay_tame_beside_it(kernel, neighbors):
    along, between = np.linspace(0, 1, 30)[:, None], np.linspace(0.1, 0.9, 17)[:, None]
    fit = rp.interpolate(along * [1, 2] + 1, np.sin(3 * along), kernel=kernel, neighbors=neighbors)
    np.testing.assert_allclose(fit(between * [1, 2] + 1), np.sin(3 * between), atol=1e-3)
    beside = between * [1, 2] + [1.02, 0.99]
    if neighbors and fit.degree:  # a stencil has to determine the slope across the line, and can't
        with pytest.raises(ValueError, match="too few lines"):
            fit(beside)
    else:
        np.testing.assert_allclose(fit(beside), np.sin(3 * between), atol=0.02)


@pytest.mark.parametrize("neighbors", [None, 30])
def test_a_dense_cluster_does_not_narrow_the_kernel_for_the_sparse_rest(neighbors):
    sites = np.vstack([SITES, 0.5 + 0.01 * np.random.default_rng(6).random((400, 2))])
    assert rms(rp.interpolate(sites, field(sites), neighbors=neighbors)(PLACES) - field(PLACES)) < 1e-3


def test_close_pairs_do_not_narrow_the_kernel_without_smoothing():
    sites, places = np.random.default_rng(7).random(300), np.linspace(0.05, 0.95, 200)
    assert rms(rp.interpolate(sites, np.sin(6 * sites), smoothing=0)(places) - np.sin(6 * places)) < 1e-6


def test_missing_sites_are_left_out():
    values = np.ma.masked_array(np.r_[-9999, field(SITES[1:])], mask=np.arange(80) == 0)
    fit = rp.interpolate(SITES, values)
    np.testing.assert_allclose(fit(SITES), field(SITES), atol=1e-4)
    assert np.isnan(fit.residuals).tolist() == [True] + 79 * [False]


def test_few_sites_constant_values_and_whole_numbers():
    assert rp.interpolate([[1, 2]], [5])([[0, 0]]) == pytest.approx(5)
    assert rp.interpolate([0, 2], [1, 3])([0, 1, 2]) == pytest.approx([1, 2, 3])
    constant = rp.interpolate(SITES.astype("float32"), np.full(80, 7))
    assert constant(PLACES) == pytest.approx(7) and constant.std(PLACES).max() < 1e-9
    assert constant(np.empty((0, 2))).shape == (0,)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"points": SITES.T}, "transposed"),
        ({"values": np.r_[np.inf, NOISE[1:]]}, "Row 0 has an infinity"),
        ({"values": np.c_[NOISE, np.r_[NOISE[1:], np.nan]]}, "Row 79.*each column"),
        ({"values": NOISE * 1j}, "complex"),
        ({"values": NOISE * np.nan}, "All the values"),
        ({"kernel": "gaussian", "shape": 1e-6}, "flat across.*try about"),
        ({"kernel": "gaussian", "shape": 1e6}, "dies out.*try about"),
        ({"kernel": "gaussian", "shape": 0.5, "smoothing": 0}, "ill-conditioned"),
        ({"kernel": "gaussian", "shape": 0.5, "smoothing": 0, "neighbors": 40}, "ill-conditioned"),
        ({"shape": -1}, "positive"),
        ({"kernel": "cubic", "shape": 1e200}, "1e-20 to 1e20"),
        ({"values": np.r_[-9999, NOISE[1:]]}, "-9999.*NaN"),
        ({"points": np.arange(80).astype("datetime64[D]")}, "dates.*numbers"),
        ({"smoothing": np.nan}, "from 0 up"),
        ({"kernel": "quintic", "degree": 1}, "at least 2"),
        ({"kernel": "quintic", "neighbors": 4}, "needs 6"),
        ({"points": np.arange(225_000), "values": np.ones(225_000)}, "405 GB.*neighbors=50"),
    ],
)
def test_mistakes_get_their_cause_and_remedy(changes, message):
    with pytest.raises(ValueError, match=message):
        rp.interpolate(**{"points": SITES, "values": NOISE, **changes})
