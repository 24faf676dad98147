"""Each backend runs in its own process."""

import numpy as np
import pytest

from tests.conftest import python

INFERENCE = """
import sys, numpy as np, ads
from ads.catalogue import SAMPLES
from ads.sensing.phase import with_smooth_phase

digits, out = np.load(SAMPLES / "digits.npy"), {}
mnist, few = ads.load_prior("mnist"), {"steps": 6, "particles": 2}
for guidance in ("gaussian", "moment-matching", "ddrm"):
    options = {"guidance": guidance, "policy": "random", **few}
    options |= {} if guidance == "ddrm" else {"iterations": 1}
    out[guidance] = ads.run(mnist, digits[:2], budget=200, **options).mean / 255
out["order"] = ads.run(mnist, digits[0], "columns", 4, **few).order
out["spaced"] = ads.run(mnist, digits[0], budget=10, **few).order
out["search"] = ads.discover(mnist, digits[0], digits[0] > 127, 4, 5, policy="diffatd", **few).order
coils = np.fft.fftshift(np.fft.fft2(with_smooth_phase(digits[[0, 0]])), (1, 2))[None]
options = {"kspace": True, "iterations": 2, "policy": "low-to-high", **few}
brain = ads.load_prior("brain-mri")
out["mri"] = ads.run(brain, coils, "kspace-lines", 14, **options).magnitude / 1e4

from ads.tasks.radar.fmcw import simulate

out["radar"] = ads.remove_interference(simulate(2, 64)[0].received, steps=4).signal / 100
out["dehaze"] = ads.dehaze(mnist, mnist, digits[0], steps=3, iterations=1).signal / 255
stream = ads.Stream(mnist, budget=8, policy="equispaced", steps=3)
out["stream"] = [stream.tell(np.pad(d, 2)[stream.ask().mask]).mean / 255 for d in digits[:2]]
"""
TRAINING = """
small = {"widths": (8, 16), "batch": 8, "steps": 40, "learning_rate": 0.01, "calibrate": 0}
trained = ads.train(digits, sys.argv[1] + ".safetensors", size=(16, 16), **small)
losses = trained.provenance["losses"]
assert np.mean(losses[-10:]) < 0.8 * np.mean(losses[:5]), losses
np.savez(sys.argv[1], **out)
"""
SCRIPT = INFERENCE + TRAINING


@pytest.fixture(scope="module")
def on_jax(tmp_path_factory):
    path = tmp_path_factory.mktemp("jax") / "out"
    python("-c", SCRIPT, path, KERAS_BACKEND="jax")
    return dict(np.load(f"{path}.npz"))


@pytest.mark.parametrize("backend", ["torch", "tensorflow"])
def test_ops_and_reference(backend):
    files = "tests/test_ops.py", "tests/test_reference.py"
    assert " passed" in python("-m", "pytest", "-qx", *files, KERAS_BACKEND=backend)


@pytest.mark.parametrize("backend", ["torch", "tensorflow"])
def test_results_match_jax_and_training_works(backend, on_jax, tmp_path):
    import ads

    python("-c", SCRIPT, tmp_path / "out", KERAS_BACKEND=backend)
    for name, array in np.load(tmp_path / "out.npz").items():
        np.testing.assert_allclose(array, on_jax[name], atol=5e-3, err_msg=name)
    assert ads.load_prior(tmp_path / "out.safetensors").shape == (16, 16, 1)


def test_several_devices_give_one_devices_results(tmp_path):
    script = """
import sys, numpy as np, ads
from ads.catalogue import SAMPLES
from ads.ops.backend import devices
digits = np.load(SAMPLES / "digits.npy")
small = {"widths": (8, 16), "batch": 8, "steps": 6, "hints": (), "calibrate": 0}
prior = ads.train(digits, size=(16, 16), **small)
mean = ads.run(prior, digits[:5], budget=40, policy="random", steps=4, seed=range(5)).mean
scan = ads.Acquisition(prior, budget=4, steps=4)
scan.tell(np.zeros(len(scan.ask().indices), "u1"))
mean = np.concatenate([mean, [scan.result().mean]])
np.savez(sys.argv[1], mean=mean, devices=len(devices()))
"""
    for count in (1, 4):
        flags = f"--xla_force_host_platform_device_count={count}"
        python("-c", script, tmp_path / str(count), KERAS_BACKEND="jax", XLA_FLAGS=flags)
    one, four = np.load(tmp_path / "1.npz"), np.load(tmp_path / "4.npz")
    assert four["devices"] == 4
    np.testing.assert_allclose(four["mean"], one["mean"], atol=0.5)


def test_torch_never_mixes_tensors_with_arrays():
    """That works on a CPU alone, so here it is made to fail as it would on a GPU."""
    guard = """
import numpy as np, sys, torch

def refusing(name, usual):
    def method(self, *others, **options):
        ours = sys._getframe(1).f_globals.get("__name__", "").startswith("ads.")
        mixed = name == "array" or any(isinstance(x, np.ndarray) and x.ndim for x in others)
        assert not (ours and mixed), name
        return usual(self, *others, **options)
    return method

for name in "array add sub mul truediv radd rsub rmul rtruediv matmul".split():
    setattr(torch.Tensor, f"__{name}__", refusing(name, getattr(torch.Tensor, f"__{name}__")))
"""
    assert python("-c", guard + INFERENCE + "print(len(out))", KERAS_BACKEND="torch") == "10\n"
