"""Against closed forms. test_backends.py runs this file on every backend."""

import keras
import numpy as np
import pytest
from keras import ops
from scipy.special import logsumexp

from ads.ops import entropy
from ads.ops.backend import convolve, jit, to_device, to_numpy
from ads.ops.diffusion import cosine_levels, dps_gradient, norm, tweedie
from ads.ops.fourier import centred_fft2, multiply, stationary_filter, to_image, to_kspace
from ads.ops.image import resize
from ads.ops.linear import gaussian_update
from ads.ops.units import as_complex, as_pairs


def computed(function, *arrays):
    return to_numpy(jit(function)(*arrays))


def test_tweedie_gives_a_gaussians_posterior_mean(rng):
    u, level, variance = rng.normal(size=5).astype("f"), np.float32(0.7), 2.0
    expected_noise = level * u / (variance + level**2)
    mean = computed(tweedie, u, expected_noise, level)
    np.testing.assert_allclose(mean, u * variance / (variance + level**2), rtol=1e-5)


def test_cosine_schedule_ends_at_the_papers_signal_rates():
    np.testing.assert_allclose((1 + cosine_levels(np.array([0, 1])) ** 2) ** -0.5, [0.95, 0.02])


@pytest.mark.parametrize("squared", [False, True])
def test_dps_gradient_of_a_linear_denoiser(rng, squared):
    matrix, u, y = (rng.normal(size=s).astype("f") for s in [(6, 6), (3, 2, 6), (3, 1, 6)])
    mask = np.float32([[1, 0, 1, 1, 0, 0], [1, 1, 1, 1, 1, 1], [0, 0, 0, 0, 0, 0]])[:, None]

    def gradient(u, y, mask, matrix):
        return dps_gradient(
            lambda u: ops.matmul(u, matrix), lambda x: norm(mask * (x - y), squared), u
        )

    estimate, found = computed(gradient, u, y, mask, matrix)
    misfit = mask * (u @ matrix - y)
    norms = np.linalg.norm(misfit, axis=(1, 2), keepdims=True)
    slope = 2 * misfit if squared else misfit / np.where(norms, norms, 1)
    np.testing.assert_allclose(estimate, u @ matrix, atol=1e-5)
    np.testing.assert_allclose(found, slope @ matrix.T, atol=1e-4)


@pytest.mark.parametrize("depth", [1, 16])
@pytest.mark.parametrize("sigma", [1e-3, 1.0, 1e4])
def test_entropies_neither_overflow_nor_drown(rng, depth, sigma):
    predictions = rng.normal(size=(2, 5, 7, depth)).astype("f")

    def both(predictions, sigma):
        distances = entropy.pairwise_distances(predictions)
        return entropy.gmm_entropy(distances, sigma), entropy.mixture_entropy(distances, sigma)

    papers, mixture = computed(both, predictions, np.float32(sigma))
    z = ((predictions[:, :, None] - predictions[:, None]).astype(float) ** 2).sum(-1) / (
        2 * sigma**2
    )
    np.testing.assert_allclose(papers, logsumexp(z, 2, 1 / 5).mean(1), rtol=1e-3)
    np.testing.assert_allclose(mixture, -logsumexp(-z, 2, 1 / 5).mean(1), rtol=1e-3)


@pytest.mark.parametrize("shape", [(8, 6), (5, 7)])
def test_centred_fft_is_numpys(rng, shape):
    pairs = rng.normal(size=(2, 3, *shape, 4)).astype("f")
    x, axes = as_complex(pairs), (2, 3)
    expected = np.fft.fftshift(
        np.fft.fft2(np.fft.ifftshift(x, axes), axes=axes, norm="ortho"), axes
    )
    np.testing.assert_allclose(as_complex(computed(centred_fft2, pairs)), expected, atol=1e-5)
    back = computed(lambda y: centred_fft2(y, inverse=True), as_pairs(expected))
    np.testing.assert_allclose(back, pairs, atol=1e-5)
    np.testing.assert_allclose(to_kspace(x, axes), expected, atol=1e-5)
    np.testing.assert_allclose(to_image(expected, axes), x, atol=1e-5)


def test_complex_product(rng):
    one, many = rng.normal(size=(3, 2)).astype("f"), rng.normal(size=(3, 8)).astype("f")
    found = computed(lambda a, b: multiply(a, b, conjugate=True), one, many)
    np.testing.assert_allclose(
        as_complex(found), as_complex(one) * as_complex(many).conj(), atol=1e-5
    )


def test_gaussian_update_is_the_kalman_gain(rng):
    root = rng.normal(size=(8, 8))
    covariance, mask = (root @ root.T / 8 + 0.1 * np.eye(8)).astype("f"), np.float32([1, 0] * 4)
    residual = mask * rng.normal(size=(2, 1, 1, 8)).astype("f")
    residual[1] = 0

    def update(pull, covariance, mask):
        return gaussian_update(
            lambda v: ops.matmul(v, covariance), lambda v: v * mask, pull, 0.05, 8
        )

    seen = mask > 0
    gain = covariance[:, seen] @ np.linalg.inv(covariance[np.ix_(seen, seen)] + 0.05 * np.eye(4))
    found = computed(update, residual, covariance, mask)
    np.testing.assert_allclose(found, residual[..., seen] @ gain.T, atol=1e-4)


@pytest.mark.parametrize("shape", [(32, 32), (9, 14)])
def test_resize_is_keras_bilinear(rng, shape):
    images = rng.random((2, 28, 28, 3)).astype("f")
    expected = keras.ops.image.resize(images, shape, "bilinear", antialias=True)
    np.testing.assert_allclose(resize(images, shape), to_numpy(expected), atol=1e-5)


def test_inverse_and_log_det(rng):
    from ads.ops.linear import inverse_and_log_det

    factors = rng.standard_normal((3, 7, 9), "f") * np.geomspace(30, 0.1, 7, dtype="f")[:, None]
    matrices = np.eye(7, dtype="f") + factors @ factors.swapaxes(1, 2)
    inverse, log_det = to_numpy(jit(inverse_and_log_det)(matrices))
    np.testing.assert_allclose(inverse, np.linalg.inv(matrices.astype(float)), atol=1e-5)
    np.testing.assert_allclose(log_det, np.linalg.slogdet(matrices)[1], rtol=1e-5)


def test_side_by_side_keeps_order_and_stops_with_the_first_error():
    from ads.ops.batching import side_by_side
    from ads.ops.program import Program

    double = Program(lambda x: 2 * x)

    def work(job):
        while job == 7:
            double(np.float32(job))
        return 1 // (job - 6) * 0 + float(double(np.float32(job)))

    assert list(side_by_side(work, range(6), 3)) == [0, 2, 4, 6, 8, 10]
    with pytest.raises(ZeroDivisionError):
        list(side_by_side(work, [6, 7], 2))


@pytest.mark.parametrize("particles", [2, 3])
@pytest.mark.parametrize("shape", [(6, 8, 2), (5, 7, 1)])
def test_stationary_filter_is_numpys(rng, particles, shape):
    x = rng.normal(size=(2, particles, *shape)).astype("f")
    gain = np.abs(np.fft.fft2(rng.normal(size=shape), axes=(0, 1))).astype("f")
    expected = np.fft.ifft2(np.fft.fft2(x, axes=(2, 3)) * gain, axes=(2, 3)).real
    filtered = stationary_filter(to_device(x), to_device(gain), np.eye(shape[2], dtype="f"))
    np.testing.assert_allclose(to_numpy(filtered), expected, atol=1e-4)


@pytest.mark.parametrize("side", [6, 40])
@pytest.mark.parametrize(("size", "strided"), [((1, 1), 0), ((3, 3), 0), ((1, 5), 0), ((2, 2), 1)])
def test_convolve_is_keras_conv(rng, side, size, strided):
    x, kernel, bias = (rng.normal(size=s).astype("f") for s in [(2, side, 20, 3), (*size, 3, 4), 4])
    strides, padding = (size, "valid") if strided else (1, "same")
    expected = to_numpy(ops.conv(x, kernel, strides, padding, "channels_last")) + bias
    got = convolve(*to_device((x, kernel.reshape(-1, 4), bias)), size, strided)
    np.testing.assert_allclose(to_numpy(got), expected, atol=1e-4)
