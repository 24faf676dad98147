"""Each guidance rule, against posteriors that are known exactly."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import ads
from ads.ops.backend import jit, to_numpy
from ads.priors.mixture import PARTS, MixturePrior
from ads.priors.statistics import Statistics
from ads.tasks.adasense import adasense
from tests.conftest import gaussian_prior

SHAPE = (6, 6, 1)


@pytest.fixture(scope="module")
def mixture():
    rng, size = np.random.default_rng(1), 36
    waves = np.cos(np.pi * np.outer(np.linspace(0, 1, 6), np.arange(3)))
    smooth = np.kron(waves, waves)
    arrays = {
        "log_weights": np.log([0.5, 0.3, 0.2]),
        "means": rng.normal(0, 0.12, (3, 9)) @ smooth.T,
        "factors": smooth @ rng.normal(0, 0.03, (3, 9, 4)),
        "remainders": rng.uniform(0.001, 0.003, (3, size)),
    }
    which = rng.choice(3, 2000, p=np.exp(arrays["log_weights"]))
    draws = (
        arrays["means"][which] + (arrays["factors"][which] @ rng.normal(size=(2000, 4, 1)))[..., 0]
    )
    draws = (draws + arrays["remainders"][which] ** 0.5 * rng.normal(size=(2000, size))).reshape(
        -1, *SHAPE
    )
    return MixturePrior.from_arrays(arrays, statistics=Statistics.of(draws.astype("f"))), draws


def dense_posterior_mean(prior, y, seen, noise):
    weights, means = [], []
    for i, mean in enumerate(prior.means):
        full = prior.factors[i] @ prior.factors[i].T + np.diag(prior.remainders[i])
        seen_part = full[np.ix_(seen, seen)] + noise**2 * np.eye(seen.sum())
        weights.append(
            np.exp(prior.log_weights[i]) * multivariate_normal(mean[seen], seen_part).pdf(y)
        )
        means.append(mean + full[:, seen] @ np.linalg.solve(seen_part, y - mean[seen]))
    return np.average(means, 0, weights).reshape(SHAPE)


def test_mixture_denoiser_and_posterior_are_exact(mixture, rng):
    prior, draws = mixture
    noisy = (draws[:1] + 0.4 * rng.normal(size=(1, *SHAPE))).astype("f")
    found = to_numpy(jit(prior.denoise, prior.variables)(noisy, np.float32(0.4)))[0]
    expected = dense_posterior_mean(prior, noisy.ravel(), np.ones(36, bool), 0.4)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    mask = rng.random((6, 6)) < 0.2
    expected = dense_posterior_mean(prior, draws[0][mask].ravel(), mask.ravel(), 0.05)
    np.testing.assert_allclose(prior.posterior(draws[0], mask, 0.05)[0], expected, atol=1e-4)
    nothing = prior.posterior(draws[0], mask & False)
    np.testing.assert_allclose(nothing[1], draws.var(0), rtol=0.15)


ANCESTRAL = {"ancestral": True, "steps": 100, "first_level": 4, "last_level": 0.005, "weight": 1}
ANCESTRAL |= {"temperature": 1}
MOMENTS = ANCESTRAL | {"guidance": "moment-matching", "iterations": 5}
# Each rule's options, the farthest that its mean may be, and the bounds of its spread.
RULES = {
    "moment matching": (MOMENTS, 0.45, 0.85, 1.2),
    "fast": ({}, 0.6, 0.5, 1.2),
    "dps": (
        ANCESTRAL | {"guidance": "dps", "weight": 0.5, "squared": True, "steps": 300},
        0.45,
        0.8,
        1.2,
    ),
    "ddrm": ({"guidance": "ddrm", "eta": 0.85, "steps": 100}, 1.2, 0.5, 1.7),
}


def misfit(prior, draws, options):
    """The mean's distance from the exact one, and the spread, in exact posterior deviations."""
    mask = np.zeros((6, 6), bool)
    mask[[0, 1, 4, 5, 2], [1, 4, 0, 4, 2]] = True
    result = ads.run(prior, draws, policy=mask, particles=256, seed=range(len(draws)), **options)
    mean, variance = np.swapaxes([prior.posterior(x, mask) for x in draws], 0, 1)[:, :, ~mask]
    distance = np.sqrt(np.mean((result.mean[:, ~mask] - mean) ** 2) / variance.mean())
    return distance, np.sqrt(result.samples.var(1)[:, ~mask].mean() / variance.mean())


@pytest.mark.parametrize("rule", RULES)
def test_mean_and_spread_against_the_exact_posterior(mixture, rule):
    """No rule is exact with several modes. With no guidance, both figures are 2.3."""
    (prior, draws), (options, farthest, narrowest, widest) = mixture, RULES[rule]
    distance, spread = misfit(prior, draws[:4], options)
    assert distance < farthest and narrowest < spread < widest


def test_moment_matching_is_exact_for_one_gaussian(mixture):
    prior, _ = mixture
    arrays = {name: getattr(prior, name)[:1] for name in PARTS}
    single = MixturePrior.from_arrays(arrays, statistics=prior.statistics)
    draws = (prior.means[0] + prior.factors[0].T).reshape(4, *SHAPE)
    distance, spread = misfit(single, draws, MOMENTS)
    assert distance < 0.12 and 0.93 < spread < 1.05  # 256 samples leave a distance of 0.06


def test_noise_is_in_the_inputs_units():
    prior, draw = gaussian_prior((8, 8, 1))
    signal = draw(1)[0]
    plain = ads.run(prior, signal, budget=30, noise=0.1, policy="random")
    scaled = ads.run(
        prior, 50 + 50 * signal, budget=30, noise=5, policy="random", value_range=(0, 100)
    )
    np.testing.assert_allclose(scaled.mean, 50 + 50 * plain.mean, atol=0.01)
    assert 0.01 < np.abs(plain.mean - signal)[plain.mask].mean() < 0.1


def test_free_design_finds_the_strongest_directions():
    prior, draw = gaussian_prior((8, 8, 1))
    signal = draw(1)[0].ravel()
    samples, rows = adasense(prior, lambda rows: rows @ signal, budget=12, rounds=6)
    np.testing.assert_allclose(rows @ rows.T, np.eye(12), atol=1e-4)
    np.testing.assert_allclose(samples.reshape(16, -1) @ rows.T - rows @ signal, 0, atol=1e-3)
    power = np.abs(np.fft.fft2(rows.reshape(-1, 8, 8), norm="ortho")) ** 2
    strongest = np.sort(prior.statistics.spectrum.ravel())[-12:].sum()
    assert np.sum(power * prior.statistics.spectrum[..., 0]) > 0.85 * strongest
