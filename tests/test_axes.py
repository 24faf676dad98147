"""An array's axes are taken where they are clear, and asked for where they are not."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from ads import InputError, InputWarning
from ads.catalogue import SAMPLES
from ads.cli import COMMANDS, make_parser
from ads.io.axes import Axes
from ads.io.frames import read_frames
from ads.io.source import Source
from ads.tasks.radar.fmcw import simulate
from tests.commands import QUICK, priors_loaded_once  # noqa: F401
from tests.conftest import ROOT

GREY, COLOUR, LINE, TRAINING = (32, 32, 1), (64, 64, 3), (1, 50, 1), None


@pytest.mark.parametrize(
    ("file", "shape", "expected", "named", "outcome"),
    [
        ("a.npy", (28, 28), GREY, {}, (1, 28, 28, 1)),
        ("a.npy", (9, 28, 28), GREY, {}, (9, 28, 28, 1)),
        ("a.mat", (9, 28, 28), GREY, {}, (9, 28, 28, 1)),
        ("a.npy", (32, 32, 32), GREY, {}, (32, 32, 32, 1)),
        ("a.npy", (28, 28, 3), COLOUR, {}, (1, 28, 28, 3)),
        ("a.npy", (28, 28, 100), GREY, {}, "--slice-axis"),
        ("a.npy", (28, 100, 28), GREY, {}, "--slice-axis"),
        ("a.npy", (28, 28, 100, 1), TRAINING, {}, "--slice-axis"),
        ("a.mat", (28, 28, 100), TRAINING, {}, "--slice-axis"),
        ("a.mat", (24, 28, 100), TRAINING, {}, "--slice-axis"),
        ("a.mat", (28, 28, 3), GREY, {}, "--slice-axis"),
        ("a.mat", (28, 28, 3), GREY, {"frames": 2}, (3, 28, 28, 1)),
        ("a.mat", (28, 28, 100), TRAINING, {"frames": -1}, (100, 28, 28, 1)),
        ("a.mat", (28, 28, 3, 100), TRAINING, {}, "--channel-axis"),
        ("a.mat", (28, 28, 3, 100), TRAINING, {"frames": 3}, "--channel-axis"),
        ("a.mat", (28, 28, 3, 100), TRAINING, {"frames": 3, "channels": 2}, (100, 28, 28, 3)),
        ("a.npy", (3, 64, 64), COLOUR, {}, "--channel-axis"),
        ("a.npy", (3, 64, 64), COLOUR, {"channels": 0}, (1, 64, 64, 3)),
        ("a.npy", (9, 3, 28, 28), COLOUR, {"channels": 1}, (9, 28, 28, 3)),
        ("a.npy", (9, 28, 28, 6), TRAINING, {}, "--channel-axis"),
        ("a.npy", (9, 28, 28, 6), TRAINING, {"channels": -1}, (9, 28, 28, 6)),
        ("a.npy", (9, 28, 28, 6), (8, 8, 6), {}, (9, 28, 28, 6)),
        ("a.npy", (28, 28, 6), TRAINING, {}, "--slice-axis.*--channel-axis"),
        ("a.npy", (90, 50), TRAINING, {}, (90, 1, 50, 1)),
        ("a.npy", (90, 50, 2), TRAINING, {"channels": 2}, (90, 1, 50, 2)),
        ("a.mat", (50, 90), TRAINING, {}, "--slice-axis"),
        ("a.npy", (50,), LINE, {}, (1, 1, 50, 1)),
        ("a.csv", (50, 1), LINE, {}, (1, 1, 50, 1)),
        ("a.csv", (50, 9), LINE, {}, "--slice-axis"),
        ("a.csv", (50, 9), LINE, {"frames": 1}, (9, 1, 50, 1)),
        ("a.npy", (50,), GREY, {}, "too few axes"),
        ("a.npy", (9, 28, 28), GREY, {"frames": 3}, "outside"),
        ("a.npy", (9, 28, 28), GREY, {"frames": 0, "channels": -3}, "must differ"),
    ],
)
def test_axes(rng, file, shape, expected, named, outcome):
    axes, source = Axes(expected=expected, **named), Source(Path(file), rng.random(shape))
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            axes.arranged(source)
    else:
        assert axes.arranged(source).data.shape == outcome


def test_an_axis_that_a_file_overrules_is_named():
    with pytest.warns(InputWarning, match="--slice-axis is unused"):
        Axes(frames=2).arranged(Source(Path("pages.tif"), np.ones((3, 8, 8, 1)), "nhwc"))


def test_the_data_shows_frames_that_come_last(tmp_path):
    brain = np.load(SAMPLES / "brain.npy")[0]
    crops = np.stack([brain[i % 7 * 9 :, i % 5 * 11 :][:48, :64] for i in range(40)])
    (
        np.save(tmp_path / "first.npy", crops),
        np.save(tmp_path / "last.npy", crops.transpose(1, 2, 0).copy()),
    )
    np.testing.assert_array_equal(
        [f[..., 0] for f, _ in read_frames(tmp_path / "first.npy")], crops
    )
    with pytest.raises(InputError, match="--slice-axis"):
        next(read_frames(tmp_path / "last.npy"))


DEHAZE = "--prior", ROOT / "models/echo", "--haze-prior", ROOT / "models/haze"
READERS = {
    "run": QUICK,
    "stream": QUICK,
    "compare": ("--prior", "mnist"),
    "discover": ("--prior", "mnist", "--budget", 2, "--targets", "mask.npy"),
    "dehaze": DEHAZE,
    "radar": (),
    "train": ("--out", "p.safetensors"),
    "distill": ("--out", "p.safetensors"),
    "tune": ("--prior", "mnist", "--budget", 2, "--out", "s.yaml"),
}


def accepted(command):
    parser = make_parser()._subparsers._group_actions[0].choices[command]
    return set(parser._option_string_actions)


def refusal(cli, command, file, *more):
    status, message = cli(
        command, *["mnist"] * (command == "distill"), file, *READERS[command], *more
    )
    assert status == 2
    return message


@pytest.mark.parametrize("command", READERS)
def test_every_command_asks_and_takes_the_options_that_it_names(cli, rng, command):
    assert {"--slice-axis", "--channel-axis"} <= accepted(command)
    np.save("mask.npy", np.eye(70))
    savemat("last.mat", {"x": rng.random((70, 70, 100))})
    assert "--slice-axis" in refusal(cli, command, "last.mat")
    np.savez("two.npz", a=np.eye(9), b=np.eye(9))
    np.save("axes.npy", rng.random((5, 70, 6, 7)))
    np.savez("scan.npz", kspace=np.ones((8, 8, 8), "c8"))
    for file in ("last.mat", "two.npz", "axes.npy", "scan.npz"):
        named = re.findall(r"--[a-z-]+", refusal(cli, command, file))
        assert set(named) <= accepted(command) and "--measure" not in named


def test_masks_name_only_options_of_their_command(cli):
    (
        np.save("in.npy", np.eye(32)),
        np.save("mask.npy", np.eye(32)),
        np.save("classes.npy", np.diag(range(32))),
    )
    for command, option in (("run", "--mask"), ("discover", "--off-limits")):
        message = refusal(cli, command, "in.npy", option, "classes.npy")
        assert "holds the classes" in message and "--class" not in message


def test_each_option_in_the_source_is_taken_by_the_commands_that_can_name_it():
    """A file of one command may name its options; a shared one, those of any."""
    every = set().union(*map(accepted, COMMANDS)) | {"--version"}
    for file in (ROOT / "ads").rglob("*.py"):
        own = file.stem if "cli" in file.parts and file.stem in COMMANDS else None
        text = re.sub(r"ads \w+ --[a-z-]+", "", file.read_text())
        named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))
        assert named <= (accepted(own) if own else every), file


def test_named_axes_give_the_result_of_a_plain_array(cli, digits):
    np.save("plain.npy", digits[:5])
    savemat("last.mat", {"x": digits[:5].transpose(1, 2, 0)})
    np.save("mixed.npy", digits[:5, None].repeat(3, 1))
    given = {"plain.npy": (), "last.mat": ("--slice-axis", 2), "mixed.npy": ("--channel-axis", 1)}
    for command in ("run", "stream"):
        for file, axes in given.items():
            assert cli(command, file, *QUICK, *axes, "--out", f"{command}-{file}")[0] == 0
        plain, *others = (np.load(f"{command}-{file}/result.npz")["mean"] for file in given)
        np.testing.assert_array_equal(others, [plain, plain])


def test_training_gets_the_stack_that_was_named(cli, rng, monkeypatch):
    given, stack = [], rng.random((20, 8, 8, 6))
    monkeypatch.setattr("ads.training.train.train", lambda signals, *_, **__: given.append(signals))
    savemat("a.mat", {"x": stack.transpose(1, 2, 3, 0)})
    words = "--slice-axis", 3, "--channel-axis", 2, "--out", "p.safetensors", "--no-plots"
    assert cli("train", "a.mat", *words)[0] == 0
    np.testing.assert_array_equal(given, [stack])


def test_six_channels_are_trained_and_run(cli, rng):
    np.save("six.npy", stack := rng.integers(256, size=(8, 8, 8, 6), dtype="u1"))
    quick = "--network", "mixture", "--set", "calibrate=0", "--no-plots"
    assert cli("train", "six.npy", "--channel-axis", 3, "--out", "p.safetensors", *quick)[0] == 0
    words = "six.npy", "--prior", "p.safetensors", "--budget", 4, "--steps", 2
    assert cli("run", *words, "--no-plots", "--out", "out")[0] == 0
    np.testing.assert_array_equal(np.load("out/result.npz")["target"], stack)
    status, message = cli("stream", *words, "--format", "gif")
    assert status == 2 and "drop --format" in message and not Path("results").exists()


def test_a_matlab_radar_cube_comes_back_in_its_layout(cli):
    cube = simulate(8, 128)[0].received.reshape(2, 4, 128)
    np.save("plain.npy", cube), savemat("cube.mat", {"x": cube.T})
    assert cli("radar", "plain.npy", "--no-plots", "--out", "a")[0] == 0
    axes = "--slice-axis", 1, "--channel-axis", 2
    assert cli("radar", "cube.mat", *axes, "--no-plots", "--out", "b")[0] == 0
    np.testing.assert_array_equal(
        np.load("b/result.npz")["signal"].T, np.load("a/result.npz")["signal"]
    )
