import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ads
from ads.ops.backend import to_device, to_numpy
from ads.ops.fourier import to_kspace
from ads.sensing import Cells, Measured
from ads.sensing.measures import make_sensor
from ads.sensing.mri.calibration import estimate_maps, estimate_noise


def test_cells_of_a_plane_that_is_not_square():
    plane = np.arange(15.0).reshape(3, 5)
    assert Cells.named("columns", (3, 5)).total(plane).tolist() == [15, 18, 21, 24, 27]
    assert Cells.named("rows", (3, 5)).total(plane).tolist() == [10, 35, 60]
    boxes = Cells.named("boxes:2", (3, 5))
    assert boxes.total(plane).tolist() == [12, 20, 13, 21, 25, 14]
    assert plane[boxes.mask(np.array([1, 5]))].tolist() == [2, 3, 7, 8, 14]


@given(*[st.integers(1, 9)] * 4)
def test_cells_tile_the_plane_once(height, width, a, b):
    cells = Cells.named(f"boxes:{a}x{b}", (height, width))
    masks = cells.mask(np.arange(cells.count)[:, None])
    assert (masks.sum(0) == 1).all()
    np.testing.assert_array_equal(cells.total(masks) > 0, np.eye(cells.count))


@pytest.mark.parametrize(
    ("measure", "coils"), [("pixels", 1), ("kspace-lines", 1), ("kspace-rows", 3)]
)
def test_adjoint(rng, measure, coils):
    sensor = make_sensor(measure, (6, 5), **{"coils": coils} if coils > 1 else {})
    x, y = (rng.normal(size=(1, 2, 6, 5, k)).astype("f") for k in (2, 2 * coils))
    maps = rng.normal(size=(1, 1, 6, 5, 2 * coils)).astype("f")
    _, forward, adjoint = sensor.linearised(x, maps)
    assert np.vdot(to_numpy(forward(x)), y) == pytest.approx(np.vdot(x, to_numpy(adjoint(y))), 1e-3)


def test_coil_maps_come_from_the_measured_centre(head):
    rows, columns = np.mgrid[-1:1:64j, -1:1:64j]
    maps = np.stack([np.exp(rows * (1 + 1j)), np.exp(-columns * 1j), np.exp(columns)], -1)
    maps /= np.linalg.norm(maps, axis=-1, keepdims=True)
    mask = np.tile(np.abs(np.arange(64) - 32) <= 8, (64, 1))
    found = estimate_maps(to_kspace(head[..., None] * maps, (0, 1)) * mask[..., None], mask)
    agreement = np.abs(np.sum(found * maps.conj(), -1))
    assert np.quantile(agreement[np.abs(head) > 40], 0.02) > 0.99


@pytest.mark.parametrize("rows", [slice(None), slice(22, 42)], ids=["lines", "points"])
def test_the_noise_floor_is_found_beside_a_subject(head, rng, rows):
    mask = np.zeros((64, 64), bool)
    mask[rows, 22:42] = True
    clean = to_kspace(head)[..., None] * mask[..., None]
    noise = 8 * rng.normal(size=(64, 64, 2)).view(complex) / np.sqrt(2)
    assert estimate_noise(clean + noise * mask[..., None], mask) == pytest.approx(8, rel=0.4)
    assert estimate_noise(clean, mask) < 1.5


@pytest.mark.parametrize("shape", [(6, 8), (5, 7)])
@pytest.mark.parametrize("partial_echo", [False, True])
def test_the_coils_shortcut_is_the_adjoint_after_the_forward(rng, shape, partial_echo):
    available = np.ones(shape, bool)
    available[0] = not partial_echo
    sensor = make_sensor("kspace-lines", shape, coils=3).restricted_to(available)
    assert sensor.whole_columns != partial_echo
    x, maps = (rng.normal(size=(2, n, *shape, k)).astype("f") for n, k in ((2, 2), (1, 6)))
    mask = (sensor.cells.mask(np.array([[0, 3], [2, 3]])) & available)[:, None, ..., None]
    x, measured = to_device((x, Measured(None, mask.astype("f"), None, None, maps)))
    linear, adjoint = sensor.linearised(x, measured.maps)[1:]
    shortcut, plain = (
        sensor.normal_operator(measured, linear, adjoint),
        adjoint(measured.mask * linear(x)),
    )
    np.testing.assert_allclose(to_numpy(shortcut(x)), to_numpy(plain), atol=1e-4)


def test_coil_maps_are_refused_without_adjacent_central_lines(rng):
    mask = np.broadcast_to(np.arange(16) % 2 == 0, (16, 16))
    with pytest.raises(ads.InputError, match="--coil-maps"):
        estimate_maps(rng.normal(size=(16, 16, 2)) * mask[..., None] + 0j, mask)
