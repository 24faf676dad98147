import json
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

import ads
from ads.catalogue import locate_prior
from tests.conftest import python

RUN = "run", "in.npy", "--prior", "mnist", "--budget", "5%", "--steps", 8


@pytest.fixture(autouse=True)
def input_file(tmp_path, digits):
    np.save(tmp_path / "in.npy", digits[:2])


def test_run_writes_the_documented_files(cli, mnist, digits):
    assert cli(*RUN, "--out", "out", "--seed", 4) == (0, "")
    result, expected = (
        np.load("out/result.npz"),
        ads.run(mnist, digits[:2], budget=51, steps=8, seed=4),
    )
    assert result["mean"].shape == result["std"].shape == (2, 32, 32, 1)
    for name in ("mean", "mask", "order"):
        np.testing.assert_array_equal(result[name], getattr(expected, name))
    summary = json.loads(Path("out/summary.json").read_text())
    assert (
        summary["network_calls"] == expected.network_calls >= 8 * summary["settings"]["particles"]
    )
    assert summary["metrics"]["mae"] == pytest.approx(
        np.abs(expected.mean - expected.target).mean(), 1e-4
    )
    assert summary["seconds"] > 0 <= summary["compile_seconds"] and "keras" in summary["versions"]
    assert (
        Image.open("out/acquisition.gif").n_frames > 3 and Image.open("out/result.png").width > 900
    )


def test_earlier_results_are_kept(cli):
    assert cli(*RUN, "--out", "out", "--no-plots")[0] == 0
    before = Path("out/result.npz").read_bytes()
    status, message = cli(*RUN, "--out", "out", "--seed", 1)
    assert (
        status == 2 and "--overwrite" in message and Path("out/result.npz").read_bytes() == before
    )
    assert cli(*RUN, "--out", "out", "--seed", 1, "--overwrite", "--no-plots")[0] == 0
    assert Path("out/result.npz").read_bytes() != before


def test_demos_never_share_a_folder(cli):
    assert cli("demo")[0] == cli("demo", "mri")[0] == 0
    assert Path("results/demo-1/acquisition.gif").exists()
    assert np.load("results/demo-2/result.npz")["magnitude"].shape == (1, 128, 128)
    assert json.loads(Path("results/demo-2/summary.json").read_text())["metrics"]["ssim"] > 0.9


def test_names_stay_text_in_the_picture(cli, digits):
    for name in ("$\\frac{$.png", "b.png"):
        Image.fromarray(digits[0]).save(name)
    assert cli("run", "$\\frac{$.png", "b.png", *RUN[2:])[0] == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run absent.png --prior mnist --budget 5", "does not exist"),
        ("run cut.npy --prior mnist --budget 5", "cannot read cut.npy"),
        ("run text.png --prior mnist --budget 5", "cannot read text.png"),
        ("run nan.npy --prior mnist --budget 5", "NaN"),
        ("run pairs.npy --prior mnist --budget 5", "1 channel"),
        ("run in.npy --prior mnist --budget 0", "budget"),
        ("run in.npy --prior mnist --budget 33 --measure rows", "32 candidates"),
        ("run in.npy --prior mnist --budget many", "budget"),
        ("run in.npy --prior cut.safetensors --budget 5", "cannot read cut.safetensors"),
        ("run in.npy --prior mnsit --budget 5", "mnist"),
        ("run in.npy --prior mnist --budget 5 --set etta=1", "'eta'"),
        ("run in.npy --prior mnist --budget 5 --out in.npy", "is a file"),
        ("run in.npy", "budget"),
        ("train in.npy --out nan.npy", "--overwrite"),
        ("train in.npy --out in.npy --overwrite", "is an input"),
        ("train nan.npy --out p.safetensors", "NaN"),
        ("info in.npy", "cannot read"),
    ],
)
def test_bad_input_gets_a_line_and_status_2(cli, rng, words, cause):
    Path("cut.npy").write_bytes(Path("in.npy").read_bytes()[:300])
    Path("cut.safetensors").write_bytes(locate_prior("mnist").read_bytes()[:100_000])
    Path("text.png").write_text("hello")
    np.save("nan.npy", np.full((4, 32, 32), np.nan))
    np.save("pairs.npy", rng.integers(256, size=(5, 32, 32, 2), dtype="u1"))
    status, message = cli(*words.split())
    assert status == 2 and cause in message and message.count("\n") == 1
    assert not Path("results").exists()


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        RuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 70368744177664 bytes."),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes."),
        RuntimeError("CUDA out of memory. Tried to allocate 20.00 GiB."),
        Exception("OOM when allocating tensor with shape[9] and type float"),
    ],
)
def test_running_out_of_memory_gets_a_line_and_status_2(cli, monkeypatch, error):
    monkeypatch.setattr("ads.io.loading.load_prior", Mock(side_effect=error))
    status, message = cli(*RUN)
    assert status == 2 and "out of memory" in message and message.count("\n") == 1


def test_info(capsys):
    from ads.cli import main

    assert main(["info"]) == main(["info", "mnist-ddim"]) == 0
    printed = capsys.readouterr().out
    assert (
        "brain-mri" in printed and "Written" not in printed and '"widths": [32, 64, 128]' in printed
    )


def test_help_loads_no_backend():
    script = "import sys, ads.cli; ads.cli.main('run x --prior none'.split()); print(sys.modules)"
    assert "'keras'" not in python("-c", script)
