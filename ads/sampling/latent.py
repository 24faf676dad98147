"""Guidance for latent priors. Their estimates are decoded, so policies score signals."""

from keras import ops

from ads.ops.backend import Tensor
from ads.ops.diffusion import dps_gradient, norm
from ads.priors.latent import LatentPrior
from ads.sampling.guidance import inverse_signal_rates, renoise
from ads.sampling.model import Model, Particles, Tick, each_particle
from ads.sensing import Measured

# Langevin's step, as a share of the variance of the likelihood at that step.
LANGEVIN_RATE = 0.08


def psld(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """Descend omega |y - A dec(z)| + gamma |z - enc(A'y + (I - A'A) dec(z))| (Rout et al.)."""
    prior, omega, gamma = model.prior, tick.weight, model.glue
    assert isinstance(prior, LatentPrior)

    def cost(code: Tensor) -> Tensor:
        signal = each_particle(prior.decode, code)
        residual = model.residual(signal, measured)
        glued = signal + model.sensor.linearised(signal, measured.maps)[2](residual)
        apart = code - each_particle(prior.encode, glued)
        return omega * norm(residual, model.squared) + gamma * norm(apart, model.squared)

    code, gradient = dps_gradient(lambda u: model.denoise(u, tick.level), cost, noisy)
    stepped = renoise(code, (noisy - code) / tick.level, tick)
    stepped = stepped - inverse_signal_rates(tick) * gradient
    return Particles(stepped, each_particle(prior.decode, code))


def langevin(model: Model, noisy: Tensor, measured: Measured, tick: Tick) -> Particles:
    """Unadjusted Langevin MCMC on a VAE's unit Gaussian codes, with no diffusion model.

    The level serves as the deviation of the likelihood, which it anneals.
    """
    prior, variance = model.prior, tick.level**2 + measured.noise_variance
    assert isinstance(prior, LatentPrior)
    estimate, gradient = dps_gradient(
        lambda code: each_particle(prior.decode, code),
        lambda x: norm(model.residual(x, measured), squared=True) / 2,
        noisy,
    )
    units = prior.codes.units
    code, rate = (
        units.offset + units.scale * noisy,
        ops.minimum(LANGEVIN_RATE * tick.weight * variance, 0.2),
    )
    step = ops.sqrt(2 * rate) * tick.noise - rate * (code + gradient / units.scale / variance)
    moved = noisy + step / units.scale
    return Particles(moved, estimate)
