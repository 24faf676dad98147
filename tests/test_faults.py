"""Damaged files, kills, full disks and extreme inputs."""

import copy
import json
import os
import pickle
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import ads
from ads.io.read import read_source
from ads.networks.transition import ConvLSTM
from ads.tasks.streams.transition import Transition
from tests.conftest import ROOT, gaussian_prior, python
from tests.test_own import AUTHORS

ODD = [None, -1, 0, 3, 2**62, 1e308, float("nan"), "", "x", [], [1], [[1]], {}, {"a": 1}, True]
TINY = {"widths": (4,), "batch": 2, "steps": 1, "size": 8}


def places(tree, path=()):
    yield path
    if isinstance(tree, dict | list):
        for key in list(tree if isinstance(tree, dict) else range(len(tree)))[:40]:
            yield from places(tree[key], (*path, key))


def damaged_archives(path, count):
    """Versions of a file with a changed header field, a changed array, or changed bytes."""
    rng, whole, arrays = random.Random(0), path.read_bytes(), safetensors.numpy.load_file(path)
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["ads"])
    fields = [p for p in places(header) if p and "provenance" not in p[:-1]]
    for i in range(count):
        changed, kept = copy.deepcopy(header), dict(arrays)
        if i % 5 < 3:
            *parents, last = rng.choice(fields)
            holder = changed
            for key in parents:
                holder = holder[key]
            holder[last] = rng.choice(ODD)
            if rng.random() < 0.15:
                del holder[last]
        elif i % 5 == 3:
            old = kept.pop(name := rng.choice(sorted(kept)))
            others = [
                old.ravel(),
                old[..., None],
                old.astype("i1"),
                old.astype("f") * np.nan,
                old[:0],
            ]
            kept |= {name: np.ascontiguousarray(rng.choice(others))} if rng.random() < 0.8 else {}
        data = safetensors.numpy.save(kept, {"ads": json.dumps(changed)})
        yield rng.choice(list(damaged_bytes(whole, 2, i))) if i % 5 == 4 else data


def damaged_bytes(whole, count, seed=0):
    rng = random.Random(seed)
    pieces = [
        b"",
        b"\x00",
        b"\xff",
        b"-",
        b"9" * 12,
        b"\n",
        b"[",
        b": ",
        b"nan",
        b"&a",
        b"*a",
        b"!!",
    ]
    for i in range(count):
        at = rng.randrange(min(len(whole), 2000))
        yield whole[:at] + (rng.choice(pieces) + whole[at + rng.randrange(3) :]) * (i % 8 != 0)


def outcomes(versions, path, use):
    """How many versions work. Any error but an `InputError` fails the test."""
    worked = tried = 0
    for data in versions:
        path.write_bytes(data)
        tried += 1
        with suppress(ads.InputError):
            assert np.isfinite(use(path)).all()
            worked += 1
    assert worked < tried
    return worked


@pytest.fixture(scope="module")
def tiny(digits):
    return ads.train(digits, calibrate=2, **TINY)


def test_damaged_priors(tiny, tmp_path):
    def use(path):
        prior = ads.load_prior(path)
        if prior.contents()[0] == tiny.contents()[0]:
            prior.network = tiny.network  # compiling each version would take minutes
        return ads.run(prior, np.zeros((8, 8), "u1"), budget=2, steps=2).interval()

    ads.save_prior(tiny, file := tmp_path / "prior.safetensors")
    assert outcomes(list(damaged_archives(file, 400)), file, use)


def test_damaged_acquisitions(tiny, tmp_path):
    def use(path):
        scan = ads.Acquisition.load(path, tiny)
        if not scan.done:
            scan.tell(np.zeros(scan.ask().mask.sum(), "u1"))
        return scan.result().mean

    scan = ads.Acquisition(tiny, budget=6, steps=4)
    scan.tell(np.zeros(scan.ask().mask.sum(), "u1"))
    scan.ask()
    scan.save(file := tmp_path / "scan.safetensors")
    arrays = {k: a for k, a in safetensors.numpy.load_file(file).items() if "prior/" not in k}
    with safetensors.safe_open(file, "numpy") as stored:
        header = json.loads(stored.metadata()["ads"])
    header["prior"]["file"] = None
    safetensors.numpy.save_file(arrays, file, {"ads": json.dumps(header)})
    assert outcomes(list(damaged_archives(file, 500)), file, use)


def test_damaged_transition_models(tmp_path):
    Transition(ConvLSTM(1, 2)).save(file := tmp_path / "model.safetensors")
    versions = list(damaged_archives(file, 60))
    assert outcomes(versions, file, lambda path: Transition.load(path).network.get_weights()[0])


def test_damaged_cfl_headers(tmp_path):
    np.ones(48, np.complex64).tofile(tmp_path / "k.cfl")
    versions = damaged_bytes(b"# Dimensions\n6 4 1 2 1 1 \n# Command\nx\n", 300)
    assert outcomes(versions, tmp_path / "k.hdr", lambda path: read_source(path).data)


@pytest.mark.parametrize(
    "text", [AUTHORS, "budget: 5%\nsteps: 2\nlevels: [1, 0.5]\ninitial: [1]\n"]
)
def test_damaged_settings(mnist, text, tmp_path):
    from ads.acquire.plan import make_plan

    def use(path):
        options = ads.read_settings(path)
        return make_plan(mnist, **{k: v for k, v in options.items() if k != "prior"}).budget

    assert outcomes(damaged_bytes(text.encode(), 600), tmp_path / "settings.yaml", use)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_unpickled(cli):
    np.save("a.npy", np.array([[Trap()] * 9] * 9))
    np.savez("a.npz", x=np.array([[Trap()] * 9] * 9))
    Path("p.safetensors").write_bytes(pickle.dumps(Trap()))
    Path("s.yaml").write_text("steps: !!python/object/apply:os.mkdir [unpickled]")
    for file in ("a.npy", "a.npz"):
        assert (
            cli("radar", file)[0] == cli("stream", file, "--prior", "mnist", "--budget", 2)[0] == 2
        )
    assert cli("info", "p.safetensors")[0] == cli("run", "a.npy", "--preset", "s.yaml")[0] == 2
    assert not Path("unpickled").exists()


def test_sizes_past_the_limits_are_refused_under_a_memory_cap(tmp_path):
    script = """
import io, resource, zipfile, numpy as np, ads.cli
from PIL import Image
header = io.BytesIO()
shape = {"shape": (10**5, 10**5, 10**3), "descr": "<f4", "fortran_order": False}
np.lib.format.write_array_header_1_0(header, shape)
open("huge.npy", "wb").write(header.getvalue())
with zipfile.ZipFile("huge.npz", "w") as archive:
    archive.writestr("x.npy", header.getvalue())
open("huge.hdr", "w").write("# Dimensions\\n99999 99999 99\\n"), open("huge.cfl", "w").close()
Image.new("1", (13000, 13000)).save("huge.png")
np.save("ok.npy", np.zeros((32, 32), "u1"))
ads.load_prior("mnist")
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 2**29, resource.RLIM_INFINITY))
import sys; sys.stderr = sys.stdout
run = "--prior mnist --budget 5"
kinds = "npy", "npz", "cfl", "png"
files = [f"{command} huge.{kind} {run}" for command in ("run", "stream") for kind in kinds]
extras = "particles 9999", "steps 999999999", "size 9999 9999", "size 4000 4000 --particles 999"
for words in files + [f"run ok.npy {run} --{extra}" for extra in extras]:
    assert ads.cli.main(words.split()) == 2, words
"""
    if not Path("/proc/self/statm").exists():
        pytest.skip("needs Linux's /proc")
    printed = python("-c", script, cwd=tmp_path)
    assert len(printed.splitlines()) == 12 and "out of memory" not in printed


def started(folder, *words, limit=resource.RLIM_INFINITY):
    """To a writer, a `limit` on the size of files is a disk that fills."""
    script = f"""
import resource, signal, sys, ads.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, resource.RLIM_INFINITY))
sys.exit(ads.cli.main())
"""
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    env |= {} if limit == resource.RLIM_INFINITY else {"JAX_ENABLE_COMPILATION_CACHE": "0"}
    command = [sys.executable, "-c", script, *map(str, words)]
    return subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.PIPE, text=True)


def stopped(process, ready, how, pause):
    while not ready():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    time.sleep(pause)
    process.send_signal(how)
    return process.communicate()[1], process.returncode


STREAM = "stream", "clip.npy", "--prior", "mnist", "--budget", 4, "--steps", 2, "--out", "out"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_stream_keeps_its_frames(how, digits, mnist, tmp_path, rng):
    np.save(tmp_path / "clip.npy", digits[:1].repeat(3000, 0))
    process, out = started(tmp_path, *STREAM), tmp_path / "out"
    message, status = stopped(process, lambda: any(out.glob("*/frames-*")), how, rng.random())
    files = [out / "result.npz"] if how == signal.SIGINT else sorted(out.glob("*/frames-*"))
    orders = np.concatenate([np.load(file)["order"] for file in files])
    stream = ads.Stream(mnist, budget=4, steps=2)
    for order in orders[:100]:
        assert stream.tell(digits[0][stream.ask().mask]).order.tolist() == order.tolist()
    assert len(orders) and not (out / "summary.json").exists()
    assert how == signal.SIGKILL or (status == 130 and "Traceback" not in message)


def test_killed_training_resumes_to_the_same_weights(digits, tmp_path, rng):
    np.save(tmp_path / "x.npy", digits)
    words = "train", "x.npy", "--out", "p.safetensors", "--size", 8, "--steps", 300, "--no-plots"
    words += "--set", "widths=4", "--set", "calibrate=0"
    ready = (tmp_path / "p.safetensors.checkpoint").exists
    stopped(started(tmp_path, *words), ready, signal.SIGKILL, 0.3 * rng.random())
    assert not (tmp_path / "p.safetensors").exists()
    python("-m", "ads", *words, cwd=tmp_path)
    whole = ads.train(digits, size=8, steps=300, widths=(4,), calibrate=0)
    assert ads.load_prior(tmp_path / "p.safetensors").fingerprint == whole.fingerprint


def test_a_full_disk_loses_nothing_finished(digits, tmp_path):
    np.save(tmp_path / "clip.npy", digits[:1].repeat(400, 0))
    (tmp_path / "out").mkdir()
    (tmp_path / "out/result.npz").write_bytes(b"earlier")
    earlier = {"format": "result", "version": 1, "files": ["result.npz", "summary.json"]}
    (tmp_path / "out/summary.json").write_text(json.dumps(earlier))
    process = started(tmp_path, *STREAM, "--overwrite", limit=2**20)
    message = process.communicate()[1]
    assert process.returncode == 2 and "Traceback" not in message
    assert (tmp_path / "out/result.npz").read_bytes() == b"earlier"
    assert sum(len(np.load(f)["mean"]) for f in (tmp_path / "out").glob("*/frames-*")) == 400
    assert not list(tmp_path.rglob(".*"))


def test_no_nan_over_a_thousand_seeds_and_extreme_inputs(mnist, brain, digits):
    flat = np.ones((32, 32))
    extremes = np.stack([0 * flat, flat, 0.5 * flat, 1e-38 * flat, digits[0] / 255])
    for scale in (1e-30, 1e30):
        result = ads.run(mnist, scale * extremes, budget=20, steps=4, value_range=(0, scale))
        assert np.isfinite(result.interval()).all()
        stack = scale * extremes.astype(np.complex64)
        result = ads.run(brain, stack, "kspace-lines", 8, steps=4)
        assert np.isfinite(result.interval()).all() and np.isfinite(result.mean).all()
    options = {"budget": 6, "steps": 4, "seed": range(1000), "value_range": (0, 1)}
    for preset in ("fast", "paper"):
        inputs = np.resize(extremes[:, 12:20, 12:20], (1000, 8, 8))
        result = ads.run(mnist, inputs, shape=(8, 8), preset=preset, particles=2, **options)
        assert np.isfinite(result.interval()).all()
    prior = gaussian_prior((8, 8, 1))[0]
    assert np.isfinite(ads.separate(prior, prior, 1e6 * extremes[:, :8, :8], steps=4).signal).all()


def test_a_swallowed_interrupt_comes_again():
    script = """
import contextlib, signal, numpy as np
from ads.ops.program import Program, lasting_interrupts
signal.signal(signal.SIGINT, signal.default_int_handler)
with lasting_interrupts(), contextlib.suppress(KeyboardInterrupt):
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    print("swallowed")
    Program(abs)(np.ones(1))
    print("went on")
"""
    assert python("-c", script) == "swallowed\n"
