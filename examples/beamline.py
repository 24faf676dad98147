"""An adaptive scan as a Bluesky plan, on ophyd's simulated motors and detector."""

import numpy as np
from bluesky import RunEngine
from bluesky import plan_stubs as stubs
from bluesky.preprocessors import run_wrapper
from ophyd.sim import SynAxis, SynSignal
from PIL import Image

import ads
from ads.catalogue import SAMPLES

MICRONS_A_PIXEL = 0.13

# The simulated instrument. On a beamline, these three are your own devices.
sample = 4.0 * np.asarray(Image.open(SAMPLES / "micrograph.png"))[:64, :64]
y, x, rng = SynAxis(name="y"), SynAxis(name="x"), np.random.default_rng(0)


def count_photons():
    row, column = (round(motor.position / MICRONS_A_PIXEL) for motor in (y, x))
    return rng.poisson(sample[row, column])


detector = SynSignal(count_photons, name="counts")


def adaptive_scan(scan):
    while not scan.done:
        request, counts = scan.ask(), []
        for row, column in request.points * MICRONS_A_PIXEL:
            yield from stubs.mv(y, row, x, column)
            reading = yield from stubs.trigger_and_read([detector, y, x])
            counts.append(reading["counts"]["value"])
        scan.tell(counts, indices=request.route)


scan = ads.Acquisition("general", budget="15%", shape=sample.shape, noise="poisson", rounds=6)
RunEngine()(run_wrapper(adaptive_scan(scan)))
result = scan.result()
error = np.sqrt(np.mean((result.mean[..., 0] - sample) ** 2))
print(f"{result.mask.sum()} points; the error is {error / sample.std():.2f} of the contrast")
