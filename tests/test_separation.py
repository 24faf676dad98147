from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from keras import ops

import ads
from ads.ops import patches
from ads.ops.backend import to_numpy, vjp
from ads.ops.companding import compress, expand
from ads.ops.units import as_complex, as_pairs
from ads.priors.function import GaussianPrior
from ads.priors.sparse import SparsePrior
from tests.conftest import gaussian_prior

NOISE = 0.05


def two_gaussians(shape, is_complex=False):
    """A smooth and a rough prior, a draw of their sum, and its exact posterior mean and std."""
    smooth, draw = gaussian_prior(shape, is_complex=is_complex)
    a = smooth.statistics
    b = replace(a, spectrum=np.roll(a.spectrum, shape[1] // 2, 1) + 0.01, mean=0 * a.mean)
    rough = GaussianPrior(statistics=b, is_complex=is_complex)
    y = draw(1)[0] + 0.2 * np.random.default_rng(1).standard_normal(shape, "f")
    white = NOISE**2 / (2 if is_complex else 1)
    gain = a.spectrum / (a.spectrum + b.spectrum + white)
    mean = a.mean + np.fft.ifft2(gain * np.fft.fft2(y - a.mean, axes=(0, 1)), axes=(0, 1)).real
    return smooth, rough, y, mean, np.sqrt(np.mean(a.spectrum * (1 - gain)))


def test_fast_gives_the_exact_posterior_mean_of_two_gaussians():
    smooth, rough, y, mean, std = two_gaussians((12, 16, 1))
    result = ads.separate(smooth, rough, y, noise=NOISE, particles=64, weight=1, iterations=8)
    assert result.signal.shape == result.noise.shape == y.shape
    assert np.abs(result.signal - mean).max() < 0.05 * std
    assert 0.6 * std < result.std.mean() < 1.2 * std
    default = ads.separate(smooth, rough, y, noise=NOISE)
    assert np.sqrt(np.mean((default.signal - mean) ** 2)) < 0.15 * std


def test_dps_comes_near_that_mean():
    smooth, rough, y, mean, std = two_gaussians((12, 16, 1))
    result = ads.separate(smooth, rough, y, noise=NOISE, preset="paper", particles=32)
    assert np.sqrt(np.mean((result.signal - mean) ** 2)) < 0.5 * std < np.std(y - mean)


def test_backfitting_reaches_that_mean():
    smooth, rough, y, mean, std = two_gaussians((1, 64, 2), is_complex=True)
    options = {"guidance": "backfitting", "particles": 1, "eta": 0, "last_level": 1e-3}
    result = ads.separate(smooth, rough, as_complex(y)[0], noise=NOISE, steps=400, **options)
    assert np.abs(result.signal - as_complex(mean)[0]).max() < 0.02 * std


def test_masked_values_are_never_read_and_batches_change_nothing():
    smooth, rough, y, *_ = two_gaussians((12, 16, 1))
    mask = np.random.default_rng(0).random((12, 16)) < 0.7
    alone = ads.separate(smooth, rough, y, mask=mask, steps=6).signal
    stack = np.stack([-y, np.where(mask[..., None], y, np.nan)])
    both = ads.separate(smooth, rough, stack, mask=np.stack([mask, mask]), steps=6).signal
    np.testing.assert_allclose(both[1], alone, atol=1e-5)


def test_the_sparse_prior_is_soft_thresholding(rng):
    lines = rng.standard_normal((3, 1, 40, 2), "f")
    spectrum = np.fft.fft(as_complex(lines)[..., 0], norm="ortho")
    kept = np.maximum(np.abs(spectrum) - np.sqrt(2) * 0.6**2 / 0.5, 0) * np.sign(spectrum)
    found = SparsePrior.of(0.5).denoise(ops.convert_to_tensor(lines), np.float32(0.6))
    expected = as_pairs(np.fft.ifft(kept, norm="ortho")[..., None])
    np.testing.assert_allclose(to_numpy(found), expected, atol=1e-5)


def test_companding_is_mu_law_and_has_a_slope_at_zero():
    x = np.linspace(-1, 1, 41)
    np.testing.assert_allclose(compress(x), np.sign(x) * np.log1p(255 * abs(x)) / np.log(256))
    np.testing.assert_allclose(expand(compress(x)), x, atol=1e-12)
    slope = to_numpy(vjp(compress, ops.zeros(1))[1](ops.ones(1)))
    assert slope == pytest.approx(255 / np.log(256))


@given(st.tuples(*[st.integers(1, 40)] * 2), st.tuples(*[st.integers(1, 24)] * 2))
def test_patches_blend_back_into_the_plane(shape, size):
    planes = np.random.default_rng(0).random((2, *shape))
    np.testing.assert_allclose(patches.blend(patches.split(planes, size), shape), planes, atol=1e-6)


def test_priors_that_do_not_fit_are_refused(mnist, brain, digits):
    with pytest.raises(ads.InputError, match="channels"):
        ads.separate(mnist, brain, digits[0])
    with pytest.raises(ads.InputError, match="NaN"):
        ads.separate(mnist, mnist, np.full((32, 32), np.nan))
