"""Golden-angle radial MRI, as a sensor of your own. Each candidate is a spoke."""

from dataclasses import dataclass

import numpy as np

import ads
from ads.catalogue import SAMPLES
from ads.metrics import psnr
from ads.ops.image import resize
from ads.sensing.phase import with_smooth_phase

# isort: split
from keras import ops  # after ads, which chooses the backend

SIDE, SPOKES = 64, 55
GOLDEN_ANGLE = np.pi * (np.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Radial(ads.Sensor):
    """The Fourier transform at any points, each a pair of frequencies in radians a pixel."""

    trajectory: np.ndarray  # (spokes, samples, 2)

    def forward(self, x, maps=None):
        places = ops.arange(SIDE, dtype="float32") - SIDE // 2
        down, across = (self.trajectory[..., axis, None] * places for axis in (0, 1))
        # A complex image is two channels, and exp(-i (down + across)) separates.
        cos, sin = (ops.einsum("bphwc,snw->bpsnhc", x, f(across)) for f in (ops.cos, ops.sin))
        real, imaginary = cos[..., 0] + sin[..., 1], cos[..., 1] - sin[..., 0]
        cos, sin = ops.cos(down), ops.sin(down)
        parts = real * cos + imaginary * sin, imaginary * cos - real * sin
        return ops.stack([ops.sum(part, -1) for part in parts], -1) / SIDE


angles = GOLDEN_ANGLE * np.arange(SPOKES)[:, None]
radii = np.linspace(-np.pi, np.pi, SIDE, endpoint=False)
trajectory = np.stack([radii * np.sin(angles), radii * np.cos(angles)], -1)
radial = Radial(ads.Cells((SPOKES, SIDE), (1, SIDE)), trajectory)

brain = resize(np.load(SAMPLES / "brain.npy")[..., None], (SIDE, SIDE))[..., 0]
image = with_smooth_phase(brain)[0]

# Spokes overlap near the centre, so the correction needs more iterations than on a grid.
result = ads.run("brain-mri", image, radial, budget=24, iterations=6, particles=2)
print("Spokes:", result.order)
print(f"PSNR {psnr(result.target, result.image, result.target.max()):.1f} dB")
