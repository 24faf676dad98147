"""Distillation and unfolding."""

import numpy as np
import pytest

import ads
from ads.acquire.plan import make_plan
from ads.ops.backend import jit, to_numpy
from ads.sampling.unconditional import draw_samples
from ads.training import unfolding
from ads.training.distillation import halving_target
from tests.conftest import gaussian_prior

SMALL = {"widths": (8, 16), "batch": 8, "learning_rate": 0.01, "calibrate": 0}


def test_one_step_to_the_halving_target_lands_where_two_do():
    # For x ~ N(0, 1), a DDIM step from s to t scales u by (1 + s t) / (1 + s^2).
    target = halving_target(lambda u, s: u / (1 + s**2), 1.0, (4.0, 2.0, 1.0))
    assert target + (1 - target) / 4 == pytest.approx(9 / 17 * 3 / 5)


def test_a_student_learns_any_teacher_and_then_fewer_steps(cli, rng):
    teacher, draw = gaussian_prior((8, 8, 1))
    student = ads.distill(teacher, None, "student.safetensors", steps=200, hints=(), **SMALL)
    noisy, level = draw(32) + 0.3 * rng.standard_normal((32, 8, 8, 1), "f"), np.float32(0.3)
    wanted, found = (
        to_numpy(jit(p.denoise, p.variables)(noisy, level)) for p in (teacher, student)
    )
    assert np.std(found - wanted) < 0.2 * np.std(wanted)

    words = "student.safetensors", "--sampling-steps", 8, "--steps", 80, "--set", "batch=16"
    assert cli("distill", *words, "--out", "fewer.safetensors", "--no-plots")[0] == 0
    fewer, goal = ads.load_prior("fewer.safetensors"), draw_samples(student, 32, steps=16)
    before, after = draw_samples(student, 32, steps=8), draw_samples(fewer, 32)
    assert np.std(after - goal) < 0.8 * np.std(before - goal)


def test_the_unrolled_gradient_matches_finite_differences():
    prior, draw = gaussian_prior((8, 8, 1))
    signals, start = draw(2), np.array([[1.0, 0.5, 0.2], [1.5, 1.2, 1.0]])

    def settings(values):
        return {"steps": 3, "levels": values[0], "weights": values[1], "policy": "random"}

    def error(values):
        result = ads.run(prior, signals, "pixels", 20, seed=[0, 1], **settings(values))
        return np.abs(result.mean - signals).sum() * 4

    plan = make_plan(prior, "pixels", 20, **settings(start))
    slope = unfolding.error_slope(plan, signals, [0, 1], (-1, 1))
    nudges = np.exp(0.01 * np.eye(6).reshape(6, 2, 3))
    expected = [(error(start * nudge) - error(start / nudge)) / 0.02 for nudge in nudges]
    np.testing.assert_allclose(slope.ravel(), expected, atol=0.05 * np.abs(expected).max())


def test_tuned_settings_lower_the_error_and_serve_as_a_preset(cli):
    prior, draw = gaussian_prior((8, 8, 1))
    tuned = ads.tune(prior, draw(200), "pixels", 16, "tuned.yaml", steps=3, updates=16, weight=4)
    test = draw(64)
    errors = [
        np.abs(ads.run(prior, test, "pixels", 16, **options).mean - test).mean()
        for options in ({"steps": 3, "weight": 4}, tuned, {"preset": "tuned.yaml"})
    ]
    assert errors[0] > errors[1] == errors[2]
    np.save("in.npy", np.zeros((32, 32), "u1"))
    run = "run", "in.npy", "--prior", "mnist", "--budget", 9, "--preset", "tuned.yaml", "--no-plots"
    assert cli(*run)[0] == 0 and "each of the 5 steps" in cli(*run, "--steps", 5)[1]


def test_a_student_also_learns_to_take_hints():
    teacher, draw = gaussian_prior((8, 8, 1))
    student, test = ads.distill(teacher, draw(300), steps=150, **SMALL), draw(32)
    errors = [np.abs(ads.run(p, test, budget=20).mean - test).mean() for p in (teacher, student)]
    assert student.conditional and errors[1] < 1.2 * errors[0]
