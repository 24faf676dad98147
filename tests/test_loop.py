"""The pure loop, its whole program, its random numbers and its presets."""

from dataclasses import fields

import jax
import numpy as np
import pytest
from scipy import stats

import ads
from ads.acquire import driver
from ads.ops import random
from ads.ops.backend import jit, to_device, to_numpy
from ads.sampling.sampler import keys_of
from tests.conftest import gaussian_prior
from tests.test_acquisition import assert_same


@pytest.fixture(scope="module")
def gaussian():
    prior, draw = gaussian_prior((8, 8, 1))
    return prior, draw(3)


def test_the_loop_nests_in_jit_vmap_and_scan(gaussian):
    prior, images = gaussian
    expected = ads.run(prior, images, budget=12, steps=6, seed=range(3))
    plan = ads.make_plan(prior, "pixels", 12, steps=6)
    loop = plan.loop

    def acquire(key, image):
        def turn(state, _):
            state, picks, _ = loop.choose(loop.step(state))
            return loop.record(state, picks, image[None]), picks[0]

        state = plan.state(loop.sampler.begin(key[None]))
        state = jax.lax.scan(turn, state, length=6)[0]
        return state.order[0], state.chain.estimate[0]

    order, samples = jax.jit(jax.vmap(acquire))(keys_of(range(3)), images)
    np.testing.assert_array_equal(order, expected.order)
    np.testing.assert_allclose(samples, expected.samples, atol=1e-4)


def test_our_own_compiled_functions_nest(mnist):
    denoise, noisy = jit(mnist.denoise, mnist.variables), np.zeros((1, 32, 32, 1), "f")
    nested = jax.jit(denoise)(noisy, np.float32(1))
    np.testing.assert_allclose(nested, denoise(noisy, np.float32(1)), atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [{}, {"policy": "gas", "rounds": 3}, {"policy": "random"}, {"preset": "paper", "initial": 2}],
    ids=str,
)
def test_the_whole_program_moves_nothing_and_agrees(gaussian, monkeypatch, options):
    prior, images = gaussian
    options = options | {"budget": 12, "steps": 6, "particles": 4, "seed": range(3)}
    stepwise, calls = ads.run(prior, images, **options), []
    program = driver.Driver.program

    def guarded(self, method):
        def call(*arguments):
            calls.append(method)
            with jax.transfer_guard("disallow"):
                return program(self, method)(*arguments)

        program(self, method)
        return call if method is driver._whole else program(self, method)

    monkeypatch.setattr(driver, "compiles_whole", lambda: True)
    monkeypatch.setattr(driver.Driver, "program", guarded)
    monkeypatch.setattr("ads.sampling.sampler.CompiledSampler.step", None, raising=False)
    whole = ads.run(prior, images, batch_size=3, **options)
    assert len(calls) == 2  # one takes no step, and only compiles
    np.testing.assert_array_equal(whole.order, stepwise.order)
    np.testing.assert_allclose(whole.samples, stepwise.samples, atol=1e-4)


def test_asking_fetches_only_the_picks(gaussian, monkeypatch):
    prior, images = gaussian
    scan = ads.Acquisition(prior, budget=12, steps=6)
    scan.warm_up()
    scan.tell(images[0][scan.ask().mask])
    fetched = []
    monkeypatch.setattr(driver, "to_numpy", lambda x: fetched.append(x.shape) or to_numpy(x))
    with jax.transfer_guard("disallow"):
        request = scan.ask()
    scan.tell(images[0][request.mask])
    assert fetched == [(1, 3)]


def test_the_noise_is_normal_and_independent():
    noise = to_numpy(random.normal(to_device(keys_of(range(4))), (5000,)))
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    shifted = np.concatenate([noise[:, 1:], noise[:, :-1]])
    assert np.abs(np.corrcoef(shifted) - np.eye(8)).max() < 0.05


def settings_of(result):
    return ads.Settings().changed({f.name: result.settings[f.name] for f in fields(ads.Settings)})


def test_the_paper_presets_constants(mnist, brain):
    shared = {"particles": 16, "schedule": "cosine", "eta": 0, "guidance": "dps", "squared": False}
    shared |= {"ancestral": False, "paired": False, "temperature": 1, "damping": 0, "smoothing": 0}
    digits = {"steps": 1000, "window": (0, 0.8), "weight": 1, "policy_sigma": 10, "project": False}
    knees = {"steps": 10_000, "window": (50 / 10_000, 2500 / 10_000), "weight": 0.85}
    knees |= {"policy_sigma": 50, "project": True, "initial": [63]}
    for prior, measure, budget, expected in [
        (mnist, "pixels", 100, digits | {"initial": []}),
        (mnist, "boxes:1x2", 50, {"steps": 400, "window": (10 / 400, 60 / 400)}),
        (mnist, "boxes:1x2", 300, {"steps": 600, "window": (10 / 600, 310 / 600)}),
        (brain, "kspace-lines", 32, knees),
    ]:
        described = ads.make_plan(prior, measure, budget, preset="paper").described()
        assert described.items() >= (shared | expected).items()


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_equal_settings_give_equal_results(brain, head, preset):
    options = {"measure": "kspace-lines", "budget": 8}
    named = ads.run(brain, head, preset=preset, steps=3, particles=2, **options)
    assert_same(named, ads.run(brain, head, preset=settings_of(named), **options))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rounds": 3}, "rounds .* policy entropy"),
        ({"damping": 2, "policy": "random"}, "damping .* policy random"),
        ({"damping": 2, "budget": 5}, "damping .* one pick"),
        ({"smoothing": 2, "policy": "equispaced"}, "smoothing"),
        ({"policy_sigma": 2, "policy": "variance"}, "policy_sigma"),
        ({"glue": 1}, "glue .* guidance gaussian"),
        ({"squared": True}, "squared"),
        ({"iterations": 5, "guidance": "dps"}, "iterations"),
        ({"weight": 2, "guidance": "ddrm"}, "weight"),
        ({"first_level": 3, "preset": "paper"}, "first_level .* cosine"),
        ({"eta": 0.5, "ancestral": True}, "eta"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(gaussian, options, cause):
    prior, images = gaussian
    options = {"budget": 60} | options
    for start in (lambda **o: ads.run(prior, images, **o), lambda **o: ads.Acquisition(prior, **o)):
        with pytest.raises(ads.InputError, match=cause):
            start(**options)


def test_a_priors_name_is_as_good_as_the_prior(mnist, digits):
    assert_same(*(ads.run(prior, digits[0], budget=10) for prior in ("mnist", mnist)))


def test_bfloat16_changes_little(mnist, digits):
    options = {"budget": 300, "policy": "random", "steps": 8}
    exact, rounded = (
        ads.run(mnist, digits[0], precision=p, **options).mean for p in ("float32", "bfloat16")
    )
    assert 0 < np.abs(exact - rounded).mean() < 0.5


def test_a_settings_file_is_held_to_the_same_rule(gaussian, tmp_path):
    (tmp_path / "mine.yaml").write_text("rounds: 3")
    with pytest.raises(ads.InputError, match="rounds"):
        ads.run(*gaussian, budget=9, preset=tmp_path / "mine.yaml")


def test_a_comparison_gives_a_policys_settings_to_that_policy_alone(gaussian):
    prior, images = gaussian
    options = {"budgets": [12], "steps": 4, "policy": lambda belief: belief.variance, "damping": 3}
    results = ads.compare(prior, np.concatenate([images, -images]), **options).results
    assert results["custom"][0].settings["damping"] == 3 != results["random"][0].settings["damping"]
