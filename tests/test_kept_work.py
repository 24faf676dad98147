"""No command loses work: its own, another command's, or the user's."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ads
from ads.cli.files import resuming
from ads.io.atomic import locked
from ads.io.folder import claimed_folder
from ads.io.read import read_sources
from tests.commands import MRI, QUICK, listing, priors_loaded_once, summary  # noqa: F401
from tests.conftest import ROOT
from tests.test_faults import started, stopped

RESULT = {"result.npz", "summary.json"}


@pytest.fixture(autouse=True)
def input_files(tmp_path, digits, head):
    np.save(tmp_path / "in.npy", digits[:6])
    np.save(tmp_path / "head.npy", [head, head])


@pytest.fixture
def runs(monkeypatch):
    """The size of each batch that is run. A Ctrl-C comes when there are `runs.most`."""

    class Runs(list):
        most = None

    def counted(prior, signals, **options):
        if len(sizes) == sizes.most:
            sizes.most = None
            raise KeyboardInterrupt
        sizes.append(len(signals))
        return ads.run(prior, signals, **options)

    sizes = Runs()
    monkeypatch.setattr(resuming, "run", counted)
    return sizes


@pytest.mark.parametrize("command", ["run", "stream"])
def test_a_second_command_with_one_out_is_refused(cli, command):
    with claimed_folder("out", "stream"):
        status, message = cli(command, "in.npy", *QUICK, "--out", "out", "--overwrite")
    assert status == 2 and "another command" in message and not Path("out").exists()


def test_a_second_training_with_one_out_is_refused(cli):
    with locked(out := Path("p.safetensors"), out):
        status, message = cli("train", "in.npy", "--out", out)
    assert status == 2 and "another command" in message


def test_overwrite_removes_exactly_what_the_earlier_run_wrote(cli):
    np.save("other.npy", np.load("head.npy"))
    assert cli("run", "head.npy", "other.npy", *MRI, "--out", "out")[0] == 0
    assert listing() == set(summary()["files"]) and summary()["count"] == 4
    assert summary()["volumes"]["head"] == summary("out/other")["metrics"] == summary()["metrics"]
    status, message = cli("run", "out/reconstructions", *MRI, "--out", "out", "--overwrite")
    assert status == 2 and "is an input" in message
    mine = {"report.html", "result.png", "best-mask-3.png", "head/notes.txt", "reconstruction.gif"}
    for name in mine:
        Path("out", name).write_text("mine")
    assert cli("run", "in.npy", *QUICK, "--out", "out", "--overwrite")[0] == 0
    assert listing() == mine | RESULT and not Path("out/reconstructions").exists()


def test_inputs_and_the_users_files_are_never_replaced(cli, runs):
    assert cli("stream", "in.npy", *QUICK, "--format", "gif", "--out", "out")[0] == 0
    Path("out/report.html").write_text("mine")
    before, again = {n: Path("out", n).read_bytes() for n in listing()}, ("--out", "out")
    for words, cause in (
        (("stream", "out/reconstruction.gif", *QUICK), "is an input"),
        (("run", "out/result.npz:mean", *QUICK), "is an input"),
        (("compare", "in.npy", "--prior", "mnist"), "report.html is no result"),
        (("run", "in.npy", *QUICK, "--budget", 0), "budget"),
    ):
        status, message = cli(*words, *again, "--overwrite")
        assert status == 2 and cause in message
    assert before == {name: Path("out", name).read_bytes() for name in listing()}


def test_a_result_npz_with_no_summary_is_the_users_unless_a_stream_left_it(cli, digits):
    Path("out").mkdir()
    np.savez("out/result.npz", mine=digits)
    status, message = cli("run", "in.npy", *QUICK, "--out", "out", "--overwrite")
    assert status == 2 and "in the way" in message
    np.testing.assert_array_equal(next(read_sources(["out"])).data, digits)
    assert cli("stream", "in.npy", *QUICK, "--out", "clip")[0] == 0
    Path("clip/summary.json").unlink()
    assert cli("run", "in.npy", *QUICK, "--out", "clip", "--overwrite")[0] == 0


def test_training_never_replaces_a_file_of_its_folder(cli):
    status, message = cli("train", ".", "--out", "in.npy", "--overwrite")
    assert status == 2 and "is an input" in message


@pytest.mark.parametrize(
    ("told", "files"),
    [
        ({"metrics": [{"budget": 6}]}, ["report.html", "best-mask-6.png"]),
        ({"metrics": {"median_ms": 1}}, ["result.png", "reconstruction.mp4"]),
        (
            {"settings": {"budget": 8}, "simulated_kspace": True, "inputs": ["a[0]"]},
            ["acquisition.gif", "magnitude.nii.gz", "std.nii.gz", "reconstructions/a.h5"],
        ),
    ],
)
def test_overwrite_knows_results_that_list_no_files(cli, told, files):
    mine = {"best-mask-7.png", "reconstructions/b.h5"} | ({"report.html"} - set(files))
    Path("out/reconstructions").mkdir(parents=True)
    for name in (*files, *mine, "result.npz"):
        Path("out", name).write_text("Active sampling report" * (name in files))
    Path("out/summary.json").write_text(json.dumps({"format": "result", "version": 1} | told))
    assert "--overwrite" in cli("run", "in.npy", *QUICK, "--out", "out")[1]
    assert cli("run", "in.npy", *QUICK, "--out", "out", "--overwrite")[0] == 0
    assert listing() == mine | RESULT


@pytest.mark.parametrize("out", [(), ("--out", "results/run-1")])
def test_an_interrupted_run_resumes(cli, runs, mnist, digits, out):
    words, runs.most = ("run", "in.npy", *QUICK, "--batch-size", 2, *out), 2
    assert cli(*words)[0] == 130
    assert "--overwrite" in cli(*words, "--seed", 1, "--out", "results/run-1")[1]
    assert cli(*words)[0] == 0 and runs == [2, 2, 2] and listing("results/run-1") == RESULT
    whole = ads.run(mnist, digits[:6], budget=8, steps=2, batch_size=2)
    np.testing.assert_array_equal(np.load("results/run-1/result.npz")["mean"], whole.mean)


def test_changed_data_is_run_again(cli, runs, digits):
    words, runs.most = ("run", "in.npy", *QUICK, "--batch-size", 2, "--out", "out"), 2
    assert cli(*words)[0] == 130
    np.save("in.npy", changed := digits[[0, 1, 7, 3, 4, 5]])
    assert cli(*words)[0] == 0 and len(runs) == 4
    np.testing.assert_array_equal(np.load("out/result.npz")["target"][..., 0], changed)


def test_an_interrupted_comparison_resumes(cli, runs):
    words = "compare", "in.npy", "--prior", "mnist", "--budgets", 8, "--steps", 2, "--count", 2
    runs.most = 3
    assert cli(*words, "--no-plots", "--out", "out")[0] == 130
    assert cli(*words, "--no-plots", "--out", "out")[0] == 0 and len(runs) == 5
    assert np.load("out/result.npz")["mae"].shape == (2, 9, 1)


def test_a_killed_run_resumes(cli, runs, digits, tmp_path):
    np.save("many.npy", np.stack([np.roll(digits, i, 1) for i in range(6)]).reshape(-1, 32, 32))
    words = "run", "many.npy", *QUICK, "--batch-size", 2, "--out", "out"
    stopped(started(tmp_path, *words), lambda: any(Path("out").glob("*/piece*")), signal.SIGKILL, 0)
    kept = len(list(Path("out").glob("*/piece*")))
    assert cli(*words)[0] == 0 and len(runs) == 30 - kept < 30 and listing() == RESULT


def test_a_cluster_that_loses_a_worker_gives_the_same_result(cli, digits):
    from distributed import LocalCluster

    np.save("many.npy", np.stack([np.roll(digits, i, 1) for i in range(4)]).reshape(-1, 32, 32))
    words, outcome = ("run", "many.npy", *QUICK, "--batch-size", 2, "--out"), []
    assert cli(*words, "here")[0] == 0
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address, env = cluster.scheduler_address, os.environ | {"PYTHONPATH": str(ROOT)}
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
        command += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        workers = [subprocess.Popen(command, env=env, cwd=ROOT, stderr=subprocess.DEVNULL)]

        def replace_the_worker():
            while not outcome and not any(Path("there").glob("*/piece*")):
                time.sleep(0.01)
            workers[0].kill()
            outcome.append(len(list(Path("there").glob("*/piece*"))))
            workers.append(subprocess.Popen(command, env=env, cwd=ROOT, stderr=subprocess.DEVNULL))

        (killer := threading.Thread(target=replace_the_worker)).start()
        try:
            assert cli(*words, "there", "--scheduler", address)[0] == 0
        finally:
            outcome.append(None)
            killer.join()
            for worker in workers:
                worker.kill()
                worker.wait()
    assert 0 < outcome[0] < 20
    here, there = (np.load(f"{name}/result.npz") for name in ("here", "there"))
    np.testing.assert_array_equal(here["order"], there["order"])
    np.testing.assert_allclose(here["mean"], there["mean"], atol=1e-3)


def test_what_can_be_checked_is_checked_before_the_work(cli, runs, digits):
    Path("other").mkdir()
    np.save("other/head.npy", np.load("head.npy"))
    hot = digits / 255
    hot[-1, 0, 0] = 200
    np.save("hot.npy", hot)
    for words, cause in (
        (("in.npy", *QUICK, "--out", "in.npy/out"), "is a file"),
        (("in.npy", *QUICK, "--out", "x" * 300), "too long"),
        (("hot.npy", *QUICK), "--range"),
        (("head.npy", "other/head.npy", *MRI), "two inputs are called head"),
    ):
        status, message = cli("run", *words)
        assert status == 2 and cause in message
    assert not runs and not Path("results").exists()


def test_an_unwritable_out_is_refused_first(cli, runs, monkeypatch):
    def refused(*arguments, **options):  # as permissions do, for all but root
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "mkdir", refused)
    assert "cannot write" in cli("run", "in.npy", *QUICK, "--out", "locked")[1] and not runs
    assert "cannot write" in cli("train", "in.npy", "--out", "locked/p.safetensors")[1]


def test_all_batches_take_the_range_of_the_whole(cli, digits):
    np.save("dim.npy", digits[:4] * np.float32([0, 0.004, 1, 1])[:, None, None])
    words = "dim.npy", *QUICK, "--budget", 200, "--batch-size", 2, "--out", "out"
    assert cli("run", *words)[0] == 0 and summary()["settings"]["value_range"] == [0, 255]
    np.testing.assert_array_equal(np.load("out/result.npz")["target"][..., 0], np.load("dim.npy"))


def test_a_bad_file_is_named_and_the_rest_run(cli, digits):
    Path("data").mkdir()
    for i in range(2):
        Image.fromarray(digits[i]).save(f"data/{i}.png")
    Path("data/cut.png").write_bytes(Path("data/0.png").read_bytes()[:80])
    np.save("data/nan.npy", np.full((32, 32), np.nan))
    Path("data/labels.csv").write_text("0,7\n1,2\n"), Path("data/notes.txt").touch()
    status, message = cli("run", "data", *QUICK, "--out", "out")
    assert status == 2 and "cut.png" in message and "nan.npy" in message
    assert "passed over 2 files (1 .csv, 1 .txt)" in message
    assert summary()["inputs"] == ["0.png", "1.png"] and len(summary()["failures"]) == 2


def test_a_bad_volume_is_named_and_the_rest_run(cli):
    Path("cut.npy").write_bytes(Path("head.npy").read_bytes()[:300])
    np.save("narrow.npy", np.load("head.npy")[:, ::8, ::8])
    status, message = cli("run", "cut.npy", "narrow.npy", "head.npy", *MRI, "--out", "out")
    assert status == 2 and "cut.npy" in message and "narrow.npy: the budget" in message
    assert list(summary()["volumes"]) == ["head"] and Path("out/head/magnitude.nii.gz").exists()


def test_its_own_plots_and_results_are_no_data(cli, digits):
    Path("data").mkdir()
    for i in range(2):
        Image.fromarray(digits[i]).save(f"data/{i}.png")
    assert cli("run", "data", *QUICK[:-1], "--out", "data/out")[0] == 0
    Path("data/moved.png").write_bytes(Path("data/out/result.png").read_bytes())
    Image.new("RGB", (90, 40)).save("data/p.safetensors.png")
    for inputs in (["data"], sorted(Path("data").glob("*.png"))):
        assert [source.path.name for source in read_sources(inputs)] == ["0.png", "1.png"]


@pytest.mark.parametrize("held", [1, 4])
def test_a_comparison_takes_only_the_held_out_pictures(cli, digits, held):
    Path("photos").mkdir()
    for i, digit in enumerate(digits):
        Image.fromarray(digit).resize((8, 8)).save(f"photos/{i}.png")
    prior, quick = "photos/p.safetensors", ("--set", "calibrate=0", "--set", f"validation={held}")
    assert cli("train", "photos", "--out", prior, "--network", "mixture", *quick)[0] == 0
    words = "--prior", prior, "--budgets", 2, "--steps", 2, "--no-plots", "--out", "out"
    assert cli("compare", "photos", *words)[0] == 0
    assert summary()["inputs"] == [f"{i}.png" for i in range(10 - held, 10)]
