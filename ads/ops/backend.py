"""What Keras does not abstract: choosing a backend, compiling, gradients and devices.

Nothing is imported at the top, so that the command line can choose before Keras loads.
"""

import os
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import require

Tensor = Any
BACKENDS = ("jax", "torch", "tensorflow")
# On fewer, torch's usual convolution spends longer repacking its kernel than its plain one takes.
FEW_PIXELS = 256


def choose_backend(name: str | None = None) -> None:
    """Keep an imported Keras; else take `name`, KERAS_BACKEND, or the first one installed."""
    if "keras" in sys.modules:
        require(name in (None, backend_name()), f"Keras already runs on {backend_name()}")
    elif name:
        require(find_spec(name), f"{name} is not installed; install it or drop --backend")
        os.environ["KERAS_BACKEND"] = name
    elif not os.environ.get("KERAS_BACKEND"):
        os.environ["KERAS_BACKEND"] = next(filter(find_spec, BACKENDS), BACKENDS[0])


def backend_name() -> str:
    import keras

    return keras.backend.backend()


def devices() -> list[str]:
    """The local devices that the backend computes on, as "cpu:0" or "gpu:0"."""
    if backend_name() == "jax":
        import jax

        return [f"{device.platform}:{device.id}" for device in jax.local_devices()]
    if backend_name() == "torch":
        import keras

        return ["cpu:0" if keras.ops.zeros(()).is_cpu else "gpu:0"]
    import tensorflow as tf

    return ["gpu:0" if tf.config.list_physical_devices("GPU") else "cpu:0"]


def cache_compilations() -> None:
    """Keep JAX's compiled programs between runs. They are code, so the folder is the user's own."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if os.environ.get("KERAS_BACKEND") != "jax" or "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ads" / "jax"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError:
        return  # a folder that is read-only, or someone else's, only costs time
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")


def jit(function: Callable[..., Any], variables: Sequence[Any] = ()) -> Callable[..., Any]:
    """Compile a pure function of nested arrays, which may read the Keras `variables`."""
    import keras

    if backend_name() == "jax":
        import jax

        @partial(jax.jit, compiler_options=_compiler_options())
        def stateless(values: list[Tensor], *arguments: Any) -> Any:
            with keras.StatelessScope(list(zip(variables, values, strict=True))):
                return function(*arguments)

        return lambda *arguments: stateless([v.value for v in variables], *arguments)

    if backend_name() == "torch":
        import torch

        compiled = torch.no_grad()(function)
    else:
        import tensorflow as tf

        compiled = tf.function(function, autograph=False, jit_compile=devices() != ["cpu:0"])
    return lambda *arguments: compiled(*to_device(arguments))


@cache
def _compiler_options() -> dict[str, str]:
    """On a CPU, XLA's default convolutions hardly gain from a second core, and Eigen's do."""
    import jax

    options = {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"}
    try:
        jax.jit(lambda: 0, compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:
        return {}  # the option is experimental, so another JAX may not know it
    return options


def vjp(function: Callable[[Tensor], Tensor], x: Tensor) -> tuple[Tensor, Callable[..., Tensor]]:
    """`function(x)`, and the map from a cotangent v to v' J, which may be called many times."""
    if backend_name() == "jax":
        import jax

        y, pullback = jax.vjp(function, x)
        return y, lambda v: pullback(v)[0]
    if backend_name() == "torch":
        import torch

        with torch.enable_grad():
            x = x.detach().requires_grad_()
            y = function(x)
        return y.detach(), lambda v: torch.autograd.grad(y, x, v, retain_graph=True)[0]
    import tensorflow as tf

    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
        tape.watch(x)
        y = function(x)
    return y, lambda v: tape.gradient(y, x, output_gradients=v)


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    """`keras.ops.reshape`, whose checks take torch ten times as long as the work."""
    import keras

    return x.reshape(shape) if hasattr(x, "reshape") else keras.ops.reshape(x, shape)


def convolve(x: Tensor, kernel: Tensor, bias: Tensor, size: Sequence[int], strided: bool) -> Tensor:
    """Of channels-last planes, with a (rows x columns x inputs, outputs) kernel of this `size`.

    A `strided` kernel reads each pixel once; any other is odd, and keeps the plane's size.
    """
    from keras import ops

    pointwise, shape = tuple(size) == (1, 1), (*size, -1, kernel.shape[1])
    strides, padding = (size, "valid") if strided else ((1, 1), "same")
    if backend_name() != "torch":
        if pointwise:
            return ops.matmul(x, kernel) + bias
        return ops.conv(x, reshape(kernel, shape), strides, padding, "channels_last") + bias
    # Nothing is compiled on torch, where Keras's dispatch costs as much as a small convolution.
    import torch

    if pointwise:
        return torch.nn.functional.linear(x, kernel.T, bias)
    planes, kernel = x.permute(0, 3, 1, 2), kernel.reshape(shape).permute(3, 2, 0, 1)
    margin = [0 if strided else side // 2 for side in size]
    if x.is_cpu and prod(x.shape[:3]) <= FEW_PIXELS:
        planes = torch.ops.aten.thnn_conv2d.default(planes, kernel, size, bias, strides, margin)
    else:
        planes = torch.conv2d(planes, kernel, bias, strides, margin)
    return planes.permute(0, 2, 3, 1)


def to_device(tree: Any, split: bool = False) -> Any:
    """Nested arrays as tensors. With `split`, JAX deals one array evenly over devices if it can."""
    if backend_name() != "jax":
        return each_array(_converter(), tree)
    import jax

    count = jax.local_device_count()
    if not split or tree is None or count == 1 or len(tree) % count:
        return jax.device_put(tree)
    mesh = jax.sharding.Mesh(jax.local_devices(), ("inputs",))
    return jax.device_put(tree, jax.NamedSharding(mesh, jax.P("inputs")))


@cache
def _converter() -> Callable[[Any], Tensor]:
    """Every step converts several small arrays, which takes Keras many times as long."""
    import keras

    if backend_name() == "torch":
        import torch

        native = partial(torch.as_tensor, device=keras.ops.zeros(()).device)
    else:
        import tensorflow as tf

        native = tf.constant

    def convert(x: Any) -> Tensor:
        if isinstance(x, np.ndarray | np.generic) and x.dtype == np.float32:
            return native(np.array(x))
        return x if keras.ops.is_tensor(x) else keras.ops.convert_to_tensor(x)

    return convert


def to_numpy(tree: Any) -> Any:
    import keras

    return each_array(
        lambda x: x if isinstance(x, np.ndarray | np.generic) else keras.ops.convert_to_numpy(x),
        tree,
    )


def each_array(function: Callable[[Any], Any], tree: Any) -> Any:
    """Map over nested tuples and lists. It runs at every step, and keras.tree is slow on torch."""
    if not isinstance(tree, tuple | list):
        return None if tree is None else function(tree)
    mapped = (each_array(function, branch) for branch in tree)
    return tree._make(mapped) if hasattr(tree, "_make") else type(tree)(mapped)
