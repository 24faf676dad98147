"""The file of a saved acquisition: docs/formats.md describes it."""

from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ads.acquire.driver import Standing
from ads.acquire.plan import Plan, checked_indices
from ads.errors import reading, require
from ads.io.archive import prefixed, read_archive, section, write_archive
from ads.io.prior_file import FLOAT_MOST, packed, unpacked
from ads.loop import State
from ads.ops.backend import to_device, to_numpy
from ads.ops.units import ComplexUnits, Units, as_complex, as_pairs
from ads.policies.fixed import MaskPolicy
from ads.priors.base import Prior
from ads.sampling.settings import Settings

Arrays = dict[str, np.ndarray]
Parts = TypeVar("Parts", bound=Any)
DAMAGED = "the saved state does not fit its own settings; the file is damaged"


def write_snapshot(
    path: str | Path, plan: Plan, standing: Standing, options: dict[str, Any], turn: dict[str, Any]
) -> None:
    if Path(path).exists():
        read_archive(path, "acquisition")  # replace only an earlier save, never another file
    described, state = plan.described(), to_numpy(standing.state)
    names = ("measure", "policy", "budget", "initial", "noise", "shape")
    options = options | {name: described[name] for name in names} | {"seed": standing.seeds[0]}
    given: dict[str, Any] = {"available": plan.available, "start_noise": plan.start_noise}
    if isinstance(plan.policy, MaskPolicy):
        given["policy"] = plan.policy.chosen
    for name, value in plan.sensor.options().items() if plan.measure != "custom" else ():
        if isinstance(value, np.ndarray):
            given[name] = as_pairs(np.moveaxis(value, 0, -1))
        else:
            options[name] = value
    particles = {k: v for k, v in state.chain._asdict().items() if k not in ("key", "step")}
    arrays = {"order": standing.order, "memory": state.memory, "errors": state.errors}
    arrays["deviations"] = standing.deviations
    arrays |= prefixed("given", given)
    arrays |= prefixed("measured", state.measured._asdict()) | prefixed("particles", particles)
    if standing.held is not None:
        arrays["held"] = np.stack([standing.held.real, standing.held.imag])
    # With its own copy of the prior, the file still resumes after that prior is trained again.
    inner = None
    with suppress(NotImplementedError):
        weights, inner = packed(plan.prior)
        arrays |= prefixed("prior", weights)
    header = {
        "prior": {"name": plan.prior.name, "fingerprint": plan.prior.fingerprint, "file": inner},
        "options": options,
        "settings": plan.settings.described(),
        "units": standing.units and _described(standing.units),
        "tick": standing.steps,
        "standing": turn,
    }
    write_archive(path, "acquisition", {k: a for k, a in arrays.items() if a is not None}, header)


def read_snapshot(
    path: str | Path, prior: Prior | None, own: dict[str, Any]
) -> tuple[dict[str, Any], Arrays, dict[str, Any]]:
    """The options that make the acquisition again, and the file's arrays and header."""
    arrays, header = read_archive(path, "acquisition")
    with reading(path, "a saved acquisition"):
        if prior is None:
            require(header["prior"]["file"], f"{path} was begun with a function as prior; pass it")
            prior = unpacked(section(arrays, "prior"), header["prior"]["file"], path)
            prior.name = str(header["prior"]["name"])
        require(
            prior.fingerprint == header["prior"]["fingerprint"],
            f"{path} was begun with other weights than {prior.name}'s; leave the prior out, "
            "or pass the same one",
        )
        guidance = {"guidance": header["settings"]["guidance"]}
        options = header["options"] | guidance | section(arrays, "given") | own
        for name in ("policy", "measure", "guidance"):
            custom = isinstance(options[name], str) and options[name] in ("custom", "task")
            require(not custom, f"{path} was begun with a {name} of your own; pass it as {name}=")
        if "given/coil_maps" in arrays:
            options["coil_maps"] = np.moveaxis(as_complex(arrays["given/coil_maps"]), -1, 0)
        settings = Settings().changed(header["settings"])
        return options | {"prior": prior, "preset": settings}, arrays, header


def restored(plan: Plan, blank: Standing, arrays: Arrays, header: dict[str, Any]) -> Standing:
    """The saved standing, if it is one that this plan could have reached.

    Version 1 has no memory and no errors, and leaves out what was still blank.
    """
    chain, measured, order, memory, errors = to_numpy(blank.state)
    steps, taken, units = int(header["tick"]), arrays["order"], _units(header["units"], plan)
    require(taken.shape[:-1] == (1,) and 0 <= steps < len(plan.due), DAMAGED)
    order, count = order.copy(), taken.shape[1]
    order[0, :count] = checked_indices(taken[0], plan.allowed, plan.budget)
    if "measured/maps" in arrays and arrays["measured/maps"].shape == measured.values.shape:
        measured = measured._replace(maps=measured.values)
    deviations = arrays.get("deviations")
    if deviations is not None:
        _fitting(deviations, np.zeros((1, *plan.sensor.cells.shape), deviations.dtype))
        measured = measured._replace(noise=measured.mask) if units else measured
    state = State(
        _filled(chain, section(arrays, "particles"))._replace(step=np.int32(steps)),
        _filled(measured, section(arrays, "measured")),
        order,
        _fitting(arrays.get("memory", memory), memory),
        _fitting(arrays.get("errors", errors), errors),
    )
    held = arrays["held"][0] + 1j * arrays["held"][1] if "held" in arrays else None
    if held is not None:
        held = held if plan.prior.is_complex else held.real
        pairs = as_pairs(held) if plan.prior.is_complex else held
        require(
            pairs[:, None].shape == measured.values.shape and not np.isinf(pairs).any(), DAMAGED
        )
    needed = ["measured/values", "measured/mask", "measured/noise"]
    needed += ["particles/noisy", "particles/estimate"] * (steps > 0)
    require(all(name in arrays for name in needed), DAMAGED)
    require(units is not None or held is not None or not count, DAMAGED)
    return Standing(to_device(state), blank.seeds, steps, count, units, held, deviations)


def _filled(blank: Parts, saved: Arrays) -> Parts:
    return blank._replace(**{name: _fitting(a, getattr(blank, name)) for name, a in saved.items()})


def _fitting(saved: np.ndarray, blank: np.ndarray) -> np.ndarray:
    require(
        saved.shape == blank.shape and saved.dtype == blank.dtype and np.isfinite(saved).all(),
        DAMAGED,
    )
    return saved


def _described(units: Units) -> list[Any]:
    scale = complex(np.ravel(units.scale)[0])
    paired = isinstance(units, ComplexUnits)
    return [
        np.squeeze(units.offset).tolist(),
        scale.real,
        scale.imag,
        paired,
        getattr(units, "gain", 1.0),
    ]


def _units(described: list[Any] | None, plan: Plan) -> Units | None:
    if not described:
        return None
    offset, real, imaginary, paired, gain = described
    sizes = np.abs([complex(real, imaginary), gain, 1 + np.abs(offset).max()])
    sound = ((sizes > 0) & (sizes < FLOAT_MOST)).all() and paired is plan.prior.is_complex
    require(sound, "the saved units are damaged")
    if paired:
        return ComplexUnits(0.0, np.full((1, 1, 1, 1), complex(real, imaginary)), float(gain))
    require(np.shape(offset) in ((), (plan.channels,)), "the saved units are damaged")
    return Units(np.asarray(offset, np.float64), np.float64(real))
