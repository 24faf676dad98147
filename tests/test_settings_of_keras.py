"""What the user has told Keras is honoured or set aside, and never breaks a result."""

import json
from importlib.util import find_spec

import pytest

from ads.ops.backend import KERAS_DEFAULTS
from tests.conftest import python

SCRIPT = """
import ads, keras, numpy as np
from ads.catalogue import SAMPLES

assert (keras.backend.backend(), keras.config.floatx()) == ("torch", "float64")
digits, means = np.load(SAMPLES / "digits.npy"), []
tiny = {"steps": 2, "widths": (4,), "size": 8, "batch": 2, "calibrate": 0}
for floatx, policy in (("float64",) * 2, ("float32", "mixed_float16"), ("float32",) * 2):
    keras.config.set_floatx(floatx)
    keras.config.set_dtype_policy(policy)
    priors = ads.load_prior("mnist"), ads.train(digits, **tiny)
    means.append([ads.run(p, digits[0], budget=8, steps=2).mean for p in priors])
    assert (keras.config.floatx(), keras.config.dtype_policy().name) == (floatx, policy)
for *others, plain in zip(*means):
    np.testing.assert_allclose(others, [plain, plain], atol=0.01)
"""


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
def test_the_backend_of_keras_json_is_taken_and_its_precision_changes_nothing(tmp_path):
    (tmp_path / "keras.json").write_text(json.dumps({"backend": "torch", "floatx": "float64"}))
    python("-c", SCRIPT, KERAS_HOME=str(tmp_path), KERAS_BACKEND="")


@pytest.mark.parametrize(
    ("told", "variable"), [({}, ""), ({"backend": "torch"}, "jax"), ({"backend": "none"}, "")]
)
def test_the_variable_comes_first_and_an_unedited_file_says_nothing(tmp_path, told, variable):
    (tmp_path / "keras.json").write_text(json.dumps(KERAS_DEFAULTS | told, indent=4))
    script = "import ads, os; print(os.environ['KERAS_BACKEND'])"
    assert python("-c", script, KERAS_HOME=str(tmp_path), KERAS_BACKEND=variable) == "jax\n"
