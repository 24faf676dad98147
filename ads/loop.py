"""Active Diffusion Subsampling: Algorithm 1 of Nolan et al. (2025), with its line numbers.

Each method is a pure function of a state that keeps its shapes, so `jit`, `vmap` and `scan` accept
it. The loop never holds a true signal: whoever drives it is asked for picks and tells their values.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from keras import ops

from ads.ops.backend import Tensor
from ads.ops.structure import Traced
from ads.policies import Belief, Policy
from ads.policies.choose import NO_PICK, Picker, flags
from ads.sampling.sampler import Chain, Sampler
from ads.sensing import Measured


class State(NamedTuple):
    chain: Chain  # the particles x and their estimates
    measured: Measured  # the values y and their mask
    order: Tensor  # the actions A, (B, budget), padded with NO_PICK
    memory: Tensor  # the policy's own
    errors: Tensor  # of each value's prediction before it was told, in stated deviations


@dataclass(frozen=True)
class Loop(Traced):
    sampler: Sampler
    policy: Policy
    picker: Picker
    due: Tensor  # the schedule S: how many candidates are measured before each step
    available: Tensor  # (H, W): the entries that exist

    def run(self, state: State, instrument: Callable[[Tensor], Tensor], until: Tensor) -> State:
        """The whole algorithm. Line 1 is the first `state`, and its `chain.estimate` the result."""

        def measure(state: State) -> State:
            state, picks, _ = self.choose(state)  # 10-11
            return self.record(state, picks, instrument(picks))  # 12-13

        def turn(_: Tensor, state: State) -> State:
            state = self.step(state)  # 3-8
            due = ops.any(self.owed(state) > 0)  # 9
            return ops.cond(due, lambda: measure(state), lambda: state)

        return ops.fori_loop(state.chain.step, until, turn, state)  # 2

    def step(self, state: State) -> State:
        """Lines 3 to 8: denoise each particle, take a reverse step, and guide it towards y."""
        return state._replace(chain=self.sampler.step(state.chain, state.measured))

    def choose(self, state: State) -> tuple[State, Tensor, Tensor]:
        """Line 11: the (B, k) picks that are due, and the scores behind them."""
        return self.pick(state, self.policy.scores(self.belief(state)))

    def pick(self, state: State, answer: Tensor) -> tuple[State, Tensor, Tensor]:
        scores, memory = answer if isinstance(answer, tuple) else (answer, state.memory)
        scores = self.picker.smoothed(scores, free := self.free(state), state.chain.reach)
        picks = self.picker.picks(scores, free, self.owed(state))
        return state._replace(memory=memory), picks, scores

    def record(self, state: State, picks: Tensor, values: Tensor) -> State:
        """Lines 12 and 13. Of the (B, H, W, K) `values`, only the picks' entries are read.

        An entry that is NaN failed: its pick is spent, and it stays unmeasured.
        """
        cells, measured = self.picker.cells, state.measured
        entries = ops.multiply(cells.spread(flags(picks, cells.count)), self.available)
        new = ops.where(ops.any(ops.isnan(values), -1), 0.0, entries)[:, None, ..., None]
        values = ops.where(new > 0, values[:, None], measured.values)
        errors = ops.where(
            new > 0, self.sampler.errors(state.chain, measured, values), state.errors
        )
        measured = measured._replace(values=values, mask=ops.maximum(measured.mask, new))
        place = ops.arange(state.order.shape[1], dtype="int32") - _taken(state)[:, None]
        joined = ops.take_along_axis(picks, ops.clip(place, 0, picks.shape[1] - 1), 1)
        order = ops.where(ops.logical_and(place >= 0, place < picks.shape[1]), joined, state.order)
        return state._replace(measured=measured, order=order, errors=errors)

    def traced(self) -> "Loop":
        """What is compiled of it: a policy that runs on the host is left out."""
        return self if self.policy.traceable else replace(self, policy=Policy())

    def belief(self, state: State) -> Belief:
        chain, measured, order, memory, _ = state
        return Belief.of(self.sampler.model, chain, measured, order, self.free(state), memory)

    def free(self, state: State) -> Tensor:
        cells = self.picker.cells
        return ops.multiply(cells.total(self.available), 1 - flags(state.order, cells.count)) > 0

    def owed(self, state: State) -> Tensor:
        """(B,): how many picks must come before the next step."""
        return ops.take(self.due, state.chain.step) - _taken(state)


def _taken(state: State) -> Tensor:
    return ops.sum(ops.cast(state.order != NO_PICK, "int32"), 1)
