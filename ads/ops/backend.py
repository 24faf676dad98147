"""What Keras does not abstract: choosing a backend, compiling, gradients and devices.

Nothing is imported at the top, so that the command line can choose before Keras loads.
"""

import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache, partial
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import require
from ads.ops.precision import keras_in_float32

Tensor = Any
BACKENDS = ("jax", "torch", "tensorflow")
KERAS_DEFAULTS = {
    "floatx": "float32",
    "epsilon": 1e-07,
    "backend": "tensorflow",
    "image_data_format": "channels_last",
}
# On fewer, torch's usual convolution spends longer repacking its kernel than its plain one takes.
FEW_PIXELS = 256


def choose_backend(name: str | None = None) -> None:
    """Keep an imported Keras; else `name`, KERAS_BACKEND, keras.json or the first installed."""
    if "keras" in sys.modules:
        require(name in (None, backend_name()), f"Keras already runs on {backend_name()}")
    elif name:
        require(find_spec(name), f"{name} is not installed; install it or drop --backend")
        os.environ["KERAS_BACKEND"] = name
    elif not os.environ.get("KERAS_BACKEND"):
        wanted = [*_configured_backend(), *BACKENDS]
        os.environ["KERAS_BACKEND"] = next(filter(find_spec, wanted), BACKENDS[0])


def _configured_backend() -> list[str]:
    """That of keras.json, unless the file is the one that Keras writes unasked."""
    folder = Path(os.environ.get("KERAS_HOME") or os.path.expanduser("~/.keras"))
    try:
        text = (folder / "keras.json").read_text()
        name = json.loads(text)["backend"]
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [name] if name in BACKENDS and text != json.dumps(KERAS_DEFAULTS, indent=4) else []


def backend_name() -> str:
    import keras

    return keras.backend.backend()


@cache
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


def on_accelerator() -> bool:
    return not devices()[0].startswith("cpu")


def compiles_whole() -> bool:
    """Whether a whole loop should be one program.

    On a CPU, XLA turns backward convolutions inside a loop into naive ones, and calls cost little.
    """
    return on_accelerator() and backend_name() != "torch"


@cache
def has_bfloat16() -> bool:
    """Whether convolutions are faster here in bfloat16. On a CPU, only torch makes them so."""
    if backend_name() == "torch":
        import torch

        if on_accelerator():
            return torch.cuda.is_available() and torch.cuda.is_bf16_supported(False)
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    if not on_accelerator():
        return False
    if backend_name() == "jax":
        import jax

        return float(getattr(jax.local_devices()[0], "compute_capability", 8)) >= 8
    import tensorflow as tf

    details = tf.config.experimental.get_device_details(tf.config.list_physical_devices("GPU")[0])
    return details.get("compute_capability", (0,))[0] >= 8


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


def is_out_of_memory(error: BaseException) -> bool:
    """Each backend has its own error for it, and some only their own words."""
    words = ("RESOURCE_EXHAUSTED", "out of memory", "can't allocate memory", "OOM when allocating")
    return isinstance(error, MemoryError) or any(w.lower() in str(error).lower() for w in words)


def jit(function: Callable[..., Any], variables: Sequence[Any] = ()) -> Callable[..., Any]:
    """Compile a pure function of nested arrays, which may read the Keras `variables`."""
    import keras

    function = keras_in_float32()(function)
    if backend_name() == "jax":
        import jax

        def stateless(values: list[Tensor], *arguments: Any) -> Any:
            scope = keras.StatelessScope(list(zip(variables, values, strict=True)))
            with scope, jax.default_matmul_precision("highest"):  # only `convolve` may round
                return function(*arguments)

        outermost = jax.jit(stateless, compiler_options=_compiler_options())

        def call(*arguments: Any) -> Any:
            # JAX allows compiler options only where no other transformation is under way.
            nested = any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(arguments))
            return (stateless if nested else outermost)([v.value for v in variables], *arguments)

        return call

    if backend_name() == "torch":
        import torch

        compiled = torch.no_grad()(function)
    else:
        import tensorflow as tf

        # As a partial, it is not taken for a retracing of every other function wrapped here.
        compiled = tf.function(partial(function), autograph=False, jit_compile=on_accelerator())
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


def descent(
    loss: Callable[..., Tensor],
    update: Callable[..., None],
    learned: Sequence[Any],
    variables: Sequence[Any],
) -> Callable[..., Tensor]:
    """Compile `steps(rows, data)`, which gives each row's loss.

    For each row of the (K, ...) arrays `rows`, it differentiates `loss(row, data)` in the `learned`
    variables and calls `update(row, gradients)`. Both may read and assign the other `variables`.
    """
    import keras

    if backend_name() == "jax":
        return _jax_descent(loss, update, learned, variables)

    def step(row: Any, data: Tensor) -> Tensor:
        if backend_name() == "torch":
            import torch

            with torch.enable_grad():
                value = loss(row, data)
            weights = [v.value for v in learned]
            gradients = torch.autograd.grad(value, weights, materialize_grads=True)
        else:
            import tensorflow as tf

            with tf.GradientTape() as tape:
                value = loss(row, data)
            gradients = tape.gradient(value, list(learned), unconnected_gradients="zero")
        update(row, list(gradients))
        return keras.ops.stop_gradient(value)

    compiled = jit(step)
    return lambda rows, data: keras.ops.stack(
        [compiled(row, data) for row in zip(*rows, strict=True)]
    )


def _jax_descent(
    loss: Callable[..., Tensor],
    update: Callable[..., None],
    learned: Sequence[Any],
    variables: Sequence[Any],
) -> Callable[..., Tensor]:
    import jax
    import keras

    everything = [*learned, *variables]

    def assigning(function: Callable[..., Any], values: list[Tensor], *arguments: Any) -> Any:
        with keras.StatelessScope(list(zip(everything, values, strict=True))) as scope:
            output = function(*arguments)
        return output, [scope.get_current_value(v) for v in everything]

    @jax.jit
    @keras_in_float32()
    def steps(values: list[Tensor], rows: Any, data: Tensor) -> Any:
        def step(values: list[Tensor], row: Any) -> Any:
            (value, values), gradients = jax.value_and_grad(
                lambda weights: assigning(loss, weights + values[len(learned) :], row, data),
                has_aux=True,
            )(values[: len(learned)])
            return assigning(update, values, row, gradients)[1], value

        if len(rows[0]) > 1:
            return jax.lax.scan(step, values, rows)
        values, value = step(values, [column[0] for column in rows])
        return values, value[None]

    def run(rows: Any, data: Tensor) -> Tensor:
        values, losses = steps([v.value for v in everything], rows, data)
        for variable, value in zip(everything, values, strict=True):
            variable.assign(value)
        return losses

    return run


def dealt(x: Tensor) -> Tensor:
    """`x`, which JAX deals over its devices along the first axis where that divides."""
    if backend_name() != "jax" or len(devices()) == 1 or x.shape[0] % len(devices()):
        return x
    import jax

    mesh = jax.sharding.Mesh(jax.local_devices(), ("inputs",))
    return jax.lax.with_sharding_constraint(x, jax.NamedSharding(mesh, jax.P("inputs")))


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
        with _allowing_tf32():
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


def _allowing_tf32() -> Any:
    if backend_name() != "jax":
        return nullcontext()
    import jax

    return jax.default_matmul_precision("default")


def to_device(tree: Any) -> Any:
    """Nested arrays as tensors."""
    if backend_name() != "jax":
        return each_array(_converter(), tree)
    import jax

    return jax.device_put(tree)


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
        if isinstance(x, np.ndarray | np.generic) and x.dtype in (np.float32, np.int32):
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
