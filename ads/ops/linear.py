"""The linear algebra of conditioning a Gaussian."""

from collections.abc import Callable

from keras import ops

from ads.ops.backend import Tensor

Operator = Callable[[Tensor], Tensor]


def gaussian_update(
    covariance: Operator, normal: Operator, pull: Tensor, noise_variance: Tensor, iterations: int
) -> Tensor:
    """C A' (A C A' + v I)^-1 r, given C, `normal` = A'A and `pull` = A' r, for each (H, W, C).

    This is conjugate gradients on (v C^-1 + A'A) x = A' r, preconditioned by C. Each direction
    is C times a known vector, so C is never inverted; and the misfit falls at every iteration,
    which makes stopping early safe.
    """

    def dot(a: Tensor, b: Tensor) -> Tensor:
        return ops.sum(a * b, (-3, -2, -1), keepdims=True)

    def ratio(a: Tensor, b: Tensor) -> Tensor:
        # Where nothing is measured this is zero, with a finite gradient.
        known = ops.cast(b > 1e-25, "float32")
        return known * a / (b + (1 - known))

    residual = source = pull
    direction = covariance(residual)
    solution, energy = ops.zeros_like(pull), dot(residual, direction)
    for remaining in reversed(range(iterations)):
        image = noise_variance * source + normal(direction)
        length = ratio(energy, dot(direction, image))
        solution = solution + length * direction
        if remaining:
            residual = residual - length * image
            smoothed, before = covariance(residual), energy
            energy = dot(residual, smoothed)
            turn = ratio(energy, before)
            direction, source = smoothed + turn * direction, residual + turn * source
    return solution


def inverse_and_log_det(matrices: Tensor) -> tuple[Tensor, Tensor]:
    """Of (K, R, R) positive definite matrices, by Gauss-Jordan sweeps.

    This stands in for the backends' own because, on a CPU with few cores, JAX can deadlock when one
    program runs two batched LAPACK calls at once.
    """
    size = matrices.shape[-1]

    def sweep(index: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        (swept, log_det), unit = state, ops.cast(ops.equal(ops.arange(size), index), "float32")
        column = ops.sum(swept * unit, -1)
        pivot, others = ops.sum(column * unit, -1), column * (1 - unit) - unit
        kept = swept * (1 - unit) * (1 - unit)[:, None]
        change = others[:, :, None] * others[:, None] / pivot[:, None, None]
        return kept - change, log_det + ops.log(pivot)

    swept, log_det = ops.fori_loop(0, size, sweep, (matrices, ops.zeros_like(matrices[:, 0, 0])))
    return -swept, log_det
