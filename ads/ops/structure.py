"""Parting an object into its arrays, which a compiled program takes as arguments, and the rest.

The rest is the program's identity. It is read afresh each time, and covers what a user's own code
refers to, so that no edit to a sensor, a rule or a task is ever answered by a stale program.
"""

import hashlib
import sysconfig
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import keras
import numpy as np

from ads.ops.backend import Tensor, to_numpy

Builder = Callable[[Sequence[Tensor]], Any]
# Devices compute in 32 bits.
DEVICE_TYPES = {"f": np.float32, "i": np.int32, "u": np.int32, "c": np.complex64, "b": np.bool_}
LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class Traced:
    """An object whose array attributes are tensors while its methods are compiled."""

    # Set on an object whose methods need NumPy arrays. Those are then part of its identity.
    _needs_numpy = False


@dataclass(frozen=True)
class Structure:
    """All of an object but its arrays. `build(arrays)` gives a copy that holds those."""

    identity: Hashable
    build: Builder = field(compare=False)


def parted(owner: Any) -> tuple[Structure, list[Tensor]]:
    arrays: list[Tensor] = []
    return Structure(*_parted(owner, arrays)), arrays


def _parted(x: Any, arrays: list[Tensor]) -> tuple[Any, Builder]:
    numbers = isinstance(x, np.ndarray) and x.dtype.kind in DEVICE_TYPES
    if numbers or (keras.ops.is_tensor(x) and not isinstance(x, keras.Variable)):
        place = len(arrays)
        arrays.append(x.astype(DEVICE_TYPES[x.dtype.kind]) if numbers else x)
        return "array", lambda given: given[place]
    kind = type(x)
    if kind in (list, tuple):
        identity, build = _parted(dict(enumerate(x)), arrays)
        return (kind, identity), lambda given: kind(build(given).values())
    if kind is dict:
        parts = {name: _parted(value, arrays) for name, value in x.items()}
        identity = tuple((name, part[0]) for name, part in parts.items())
        return identity, lambda given: {name: part[1](given) for name, part in parts.items()}
    if isinstance(x, Traced) and not x._needs_numpy:
        identity, build = _parted(dict(vars(x)), arrays)
        return (_identity(kind, {}), identity), lambda given: holding(kind, build(given))
    return _identity(x, {}), lambda _: x


def holding(kind: type, attributes: dict[str, Any]) -> Any:
    """An instance with these attributes, even of a frozen class."""
    instance: Any = object.__new__(kind)
    vars(instance).update(attributes)
    return instance


def _identity(x: Any, seen: dict[int, Any]) -> Any:
    """Equal only for things that compute alike."""
    if isinstance(x, str | bytes | int | float | complex | np.generic | ModuleType | None):
        return type(x), x
    if id(x) in seen:
        return "seen"
    seen[id(x)] = x
    if isinstance(x, np.ndarray | keras.Variable) or keras.ops.is_tensor(x):
        array = np.asarray(to_numpy(x))
        return array.shape, array.dtype.str, hashlib.sha256(array.tobytes()).digest()
    inner = tuple(_identity(part, seen) for part in _referred(x))
    if isinstance(x, list | tuple | dict | set | Traced):
        return type(x), inner
    try:
        hash(x)
    except TypeError:
        return id(x), inner
    return x, inner


def _referred(x: Any) -> list[Any]:
    """What `x` computes with, and could have been edited. Libraries' own code never is."""
    if isinstance(x, list | tuple | set):
        return list(x)
    if isinstance(x, dict):
        return [*x, *x.values()]
    if isinstance(x, keras.Layer):
        return x.weights
    if isinstance(x, MethodType):
        return [x.__func__, x.__self__]
    if isinstance(x, partial):
        return [x.func, x.args, x.keywords]
    if isinstance(x, property):
        return [x.fget]
    if isinstance(x, FunctionType):
        closed = [cell.cell_contents for cell in x.__closure__ or () if _is_filled(cell)]
        if _is_ours(x) or x.__code__.co_filename.startswith(LIBRARIES):
            return closed
        named = [x.__globals__[name] for name in _names(x.__code__) if name in x.__globals__]
        return [*closed, *named, x.__defaults__, x.__kwdefaults__]
    if isinstance(x, type):
        bases = [base for base in x.__mro__ if not _is_ours(base)] if issubclass(x, Traced) else []
        return [v for base in bases for k, v in vars(base).items() if not k.startswith("__")]
    if isinstance(x, Traced):
        return [type(x), vars(x)]
    return [] if _is_ours(type(x)) else list(getattr(x, "__dict__", {}).values())


def _is_ours(x: Any) -> bool:
    return str(x.__module__).startswith("ads.")


def _is_filled(cell: Any) -> bool:
    return cell != type(cell)()


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for nested in inner for name in _names(nested))]
