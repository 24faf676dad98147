"""Against the outputs of the authors' program. test_backends.py runs this on every backend."""

import numpy as np
import pytest

import ads
from ads.ops.backend import jit, to_numpy
from ads.ops.diffusion import cosine_levels


@pytest.fixture(scope="module")
def prior(shared):
    return ads.load_prior(shared / "reference" / "run")


@pytest.fixture(scope="module")
def expected(shared):
    return dict(np.load(shared / "reference" / "expected.npz"))


def test_denoiser(prior, expected):
    level = np.float32(cosine_levels(np.array(0.5)))
    noisy = expected["denoise_input"] * np.hypot(1, level)
    found = to_numpy(jit(prior.denoise, prior.variables)(noisy, level))
    np.testing.assert_allclose(found, expected["denoise_output"], atol=1e-4)


@pytest.mark.parametrize(
    ("case", "budget", "sigma"), [("fixed", None, 1), ("pixels", 10, 1), ("columns", 5, 3)]
)
def test_paper_preset(prior, expected, case, budget, sigma):
    result = ads.run(
        prior,
        expected["target"],
        measure="columns" if case == "columns" else "pixels",
        budget=budget,
        policy=expected["fixed_mask"] if case == "fixed" else "entropy",
        preset="paper",
        steps=50,
        particles=4,
        window=(0.4, 0.8),
        policy_sigma=sigma,
        start_noise=expected["noise"],
        value_range=(-1, 1),
    )
    if case != "fixed":
        np.testing.assert_array_equal(result.order, expected[f"{case}_order"])
    np.testing.assert_allclose(result.samples, expected[f"{case}_samples"], atol=2e-3)
