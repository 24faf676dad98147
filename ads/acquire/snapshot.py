"""The file of a saved acquisition: docs/formats.md describes it."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ads.errors import reading, require
from ads.io.archive import prefixed, read_archive, section, write_archive
from ads.io.prior_file import FLOAT_MOST, packed, unpacked
from ads.loop import Loop, State
from ads.ops.backend import to_numpy
from ads.ops.units import Units, as_complex, as_pairs
from ads.policies.fixed import MaskPolicy
from ads.priors.base import Prior
from ads.sampling.guidance import Particles
from ads.sampling.settings import Settings
from ads.sensing import Measured, MultiCoil


def write_snapshot(
    path: str | Path, loop: Loop, state: State, options: dict[str, Any], standing: dict[str, Any]
) -> None:
    plan, sensor, units = loop.plan, loop.plan.sensor, state.units
    if Path(path).exists():
        read_archive(path, "acquisition")  # replace only an earlier save, never another file
    names = ("measure", "policy", "budget", "initial", "noise", "shape")
    described = plan.described()
    options = options | {name: described[name] for name in names} | {"seed": loop.seeds[0]}
    given = {"available": plan.available, "start_noise": loop.start}
    if isinstance(plan.policy, MaskPolicy):
        given["policy"] = plan.policy.chosen
    if isinstance(sensor, MultiCoil):
        options["coils"] = sensor.coils
        given["coil_maps"] = None if sensor.maps is None else as_pairs(sensor.maps)
    arrays = {"order": state.order} | prefixed("given", given)
    arrays |= prefixed("measured", state.measured._asdict())
    arrays |= prefixed("particles", state.particles._asdict() if state.particles else {})
    if state.held is not None:
        arrays["held"] = np.stack([state.held.real, state.held.imag])
    # With its own copy of the prior, the file still resumes after that prior is trained again.
    inner = None
    with suppress(NotImplementedError):
        weights, inner = packed(plan.prior)
        arrays |= prefixed("prior", weights)
    scale = complex(np.ravel(units.scale)[0]) if units else 0j
    header = {
        "prior": {"name": plan.prior.name, "fingerprint": plan.prior.fingerprint, "file": inner},
        "options": options,
        "settings": asdict(plan.settings),
        "units": units and [units.offset, scale.real, scale.imag, units.is_complex, units.gain],
        "tick": state.tick,
        "standing": standing,
    }
    kept = {name: np.asarray(to_numpy(a)) for name, a in arrays.items() if a is not None}
    write_archive(path, "acquisition", kept, header)


def read_snapshot(
    path: str | Path, prior: Prior | None, own: dict[str, Any]
) -> tuple[dict[str, Any], State, dict[str, Any]]:
    """The options that rebuild the acquisition, its state, and what `standing` was saved."""
    arrays, header = read_archive(path, "acquisition")
    with reading(path, "a saved acquisition"):
        if prior is None:
            require(header["prior"]["file"], f"{path} was begun with a function as prior; pass it")
            prior = unpacked(section(arrays, "prior"), header["prior"]["file"], path)
            prior.name = str(header["prior"]["name"])
        require(
            prior.fingerprint == header["prior"]["fingerprint"],
            f"{path} was begun with other weights than {prior.name}'s; pass the same prior",
        )
        options = header["options"] | section(arrays, "given") | own
        for name in ("policy", "measure"):
            custom = isinstance(options[name], str) and options[name] == "custom"
            require(not custom, f"{path} was begun with a {name} of your own; pass it as {name}=")
        if "given/coil_maps" in arrays:
            options["coil_maps"] = np.moveaxis(as_complex(arrays["given/coil_maps"]), -1, 0)
        options |= {"prior": prior, "preset": Settings().changed(header["settings"])}
        units, particles = None, section(arrays, "particles")
        if header["units"]:
            offset, real, imaginary, is_complex, gain = header["units"]
            sizes = np.abs([complex(real, imaginary), gain, 1 + abs(offset)])
            require(
                ((sizes > 0) & (sizes < FLOAT_MOST)).all() and is_complex is prior.is_complex,
                f"the units in {path} are damaged",
            )
            scale = np.full((1, 1, 1, 1), complex(real, imaginary)) if is_complex else float(real)
            units = Units(float(offset), scale, is_complex, float(gain))
        measured = Measured(**section(arrays, "measured"))
        saved = Particles(**particles) if particles else None
        standing = {
            name: header["standing"][name] for name in ("pending", "stopped", "extra_steps")
        }
        held = arrays["held"][0] + 1j * arrays["held"][1] if "held" in arrays else None
        state = State(arrays["order"], measured, units, saved, int(header["tick"]), held)
        return options, state, standing
