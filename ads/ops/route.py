"""A short way through many points, in time nearly linear in their number."""

import numpy as np

# Stretches of these lengths are tried in reverse, so many times over.
STRETCHES, SWEEPS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15), 3


def short_route(points: np.ndarray) -> np.ndarray:
    """An order of (N, 2) whole-number points: Hilbert's curve, improved by 2-opt moves."""
    places = points @ np.array([1, 1j])
    order = np.argsort(_along_hilbert(points), kind="stable")
    if np.ptp(points, axis=0).min() == 0:
        order = np.argsort(points.sum(1))
    for length in STRETCHES * SWEEPS:
        for shift in range(length + 1):
            # These stretches do not touch, so each can be judged and reversed by itself.
            first = np.arange(1 + shift, len(order) - length, length + 1)
            a, b, c, d = (places[order[first + i]] for i in (-1, 0, length - 1, length))
            shorter = abs(a - c) + abs(b - d) < abs(a - b) + abs(c - d)
            stretches = first[shorter, None] + np.arange(length)
            order[stretches] = order[stretches[:, ::-1]]
    return order


def _along_hilbert(points: np.ndarray) -> np.ndarray:
    x, y = points.T.astype(np.int64)
    distance = np.zeros_like(x)
    for bit in reversed(range(int(points.max()).bit_length())):
        right, up, low = x >> bit & 1, y >> bit & 1, (1 << bit) - 1
        distance = 4 * distance + (3 * right ^ up)
        x, y = (np.where(right > up, ~side, side) & low for side in (x, y))
        x, y = np.where(up, x, y), np.where(up, y, x)
    return distance
