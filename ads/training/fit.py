"""The optimisation loop: a budget, weight averaging, a progress bar and checkpoints."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops
from tqdm import tqdm

from ads.errors import reading, require
from ads.io.archive import prefixed, read_archive, section, write_archive
from ads.ops.backend import (
    Tensor,
    compiles_whole,
    dealt,
    descent,
    has_bfloat16,
    to_device,
    to_numpy,
)
from ads.ops.precision import convolving_in, keras_in_float32
from ads.ops.program import THREAD
from ads.ops.random import Draws, folded, key_of
from ads.training.recipe import Recipe

CHECKPOINT_SECONDS = 20.0
WARM_UP_STEPS = 40
# On a CPU a step dwarfs the call that starts it, so there each call takes one.
ACCELERATOR_STEPS_A_CALL = 16
# The device holds this many values of the examples. More of them take turns.
RESIDENT_VALUES = 2**27

Loss = Callable[[Tensor, Draws], Tensor]


class Identity(NamedTuple):
    """What a checkpoint must share with the run that resumes from it."""

    settings: str = ""
    data: str = ""


ANY_RUN = Identity()


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    losses: list[float] = field(default_factory=list)

    def fraction(self, recipe: Recipe, ahead: Any = 0) -> Any:
        """The share of the budget that is spent, now or so many steps `ahead`."""
        by_time = self.seconds / (60 * recipe.minutes) if recipe.minutes else 0.0
        return np.maximum(by_time, (self.steps + ahead) / (recipe.steps or np.inf))

    def described(self) -> dict[str, Any]:
        parts = np.array_split(self.losses, min(self.steps, 200))
        losses = [round(float(part.mean()), 5) for part in parts]
        return {"steps": self.steps, "minutes": round(self.seconds / 60, 3), "losses": losses}


@keras_in_float32()
def fit(
    model: keras.Model,
    loss: Loss,
    examples: Any,
    recipe: Recipe,
    checkpoint: Path | None = None,
    identity: Identity = ANY_RUN,
    progress_bar: bool = True,
    reads: Sequence[Any] = (),
    carries: Sequence[Any] = (),
) -> Progress:
    """Minimise the mean of `loss(batch, draws)`, and leave the averaged weights in `model`.

    `examples` is indexed as an array is. The batch, all else that `loss` draws, and the average
    are computed on the device; `reads` are any variables that it needs beside the model's, and
    `carries` any that it assigns for the next step.
    Each step has its own key, so a run that resumes from `checkpoint` sees the same batches.
    A checkpoint of another `identity` is refused.
    """
    optimizer, learned = _optimizer(recipe), model.trainable_variables
    optimizer.build(learned)
    stored = [*model.weights, *optimizer.variables, *carries]
    average = [keras.Variable(to_numpy(w.value), trainable=False) for w in model.weights]
    progress = Progress()
    if checkpoint and checkpoint.exists():
        progress = _restore(checkpoint, identity, stored, average)

    def batch_loss(row: Any, resident: Tensor) -> Tensor:
        draws = Draws(folded(row[0], row[1]))
        batch = dealt(ops.take(resident, draws.integers((recipe.batch,), resident.shape[0]), 0))
        with convolving_in("bfloat16" if recipe.bfloat16 and has_bfloat16() else "float32"):
            return ops.mean(loss(batch, draws))

    def update(row: Any, gradients: list[Tensor]) -> None:
        optimizer.learning_rate = row[2]
        optimizer.apply(gradients, learned)
        for mean, weight in zip(average, model.weights, strict=True):
            mean.assign(weight.value + row[3] * (mean.value - weight.value))

    others = [*model.non_trainable_weights, *optimizer.variables, *average, *reads, *carries]
    steps = descent(batch_loss, update, learned, others)
    resident = _Resident(examples, recipe)
    layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
    done = progress.fraction(recipe)
    bar = tqdm(total=1.0, initial=done, bar_format=layout, disable=not progress_bar, mininterval=1)
    saved, compiled = -np.inf, False
    with bar:
        while done < 1:
            THREAD.heed()
            start, rows = time.monotonic(), _next_steps(progress, recipe)
            losses = to_numpy(steps(rows, resident.at(progress.steps)))
            require(np.isfinite(losses).all(), "training diverged; lower learning_rate")
            progress.losses += losses.astype(float).round(5).tolist()
            progress.steps += len(losses)
            progress.seconds += compiled * (time.monotonic() - start)
            done, compiled = progress.fraction(recipe), True
            if checkpoint and progress.seconds - saved > CHECKPOINT_SECONDS:
                _save(checkpoint, identity, stored, average, progress)
                saved = progress.seconds
            recent = np.mean(progress.losses[-100:])
            bar.set_postfix_str(f"step {progress.steps}, loss {recent:.4f}", refresh=False)
            bar.update(min(done, 1) - bar.n)
    model.set_weights([mean.value for mean in average])
    return progress


class _Resident:
    """The examples on the device: all of them, or else a new draw after each pass."""

    def __init__(self, examples: Any, recipe: Recipe) -> None:
        self.examples, self.seed, self.turn = examples, recipe.seed, -1
        room = max(RESIDENT_VALUES // examples[np.arange(1)].size, recipe.batch)
        self.count = min(room, len(examples))
        self.steps_a_turn = self.count // recipe.batch if room < len(examples) else np.inf

    def at(self, step: int) -> Tensor:
        turn = int(step // self.steps_a_turn)
        if turn != self.turn:
            rng = np.random.default_rng([self.seed, turn])
            chosen = np.sort(rng.choice(len(self.examples), self.count, replace=False))
            self.turn, self.batch = turn, to_device(self.examples[chosen])
        return self.batch


def _next_steps(progress: Progress, recipe: Recipe) -> tuple[np.ndarray, ...]:
    """For each step of the next call: the key, its number, its rate, and the average's memory."""
    several = ACCELERATOR_STEPS_A_CALL if compiles_whole() else 1
    ahead = np.arange(several if progress.fraction(recipe, several - 1) < 1 else 1)
    numbers, left = progress.steps + ahead + 1, 1 - progress.fraction(recipe, ahead)
    share = np.minimum(np.minimum(numbers / WARM_UP_STEPS, left / 0.7), 1)
    rates = recipe.learning_rate * (share if recipe.anneal else np.ones_like(share))
    memory = np.minimum(recipe.ema, numbers / (numbers + 20))  # a short run forgets its start
    keys = np.full(len(ahead), key_of(recipe.seed))
    return keys, numbers.astype(np.int32), rates.astype("f"), memory.astype("f")


def _optimizer(recipe: Recipe) -> keras.Optimizer:
    if recipe.optimizer == "adamw":
        return keras.optimizers.AdamW(recipe.learning_rate, weight_decay=recipe.weight_decay)
    return keras.optimizers.Muon(
        recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        adam_beta_2=0.99,
        adam_lr_ratio=0.5,
        exclude_layers=["head", "level", "embed"],
        global_clipnorm=1.0,
    )


def _save(
    path: Path, identity: Identity, stored: list[Any], average: list[Any], progress: Progress
) -> None:
    arrays: dict[str, np.ndarray] = {}
    for name, variables in (("current", stored), ("average", average)):
        arrays |= prefixed(name, {str(i): to_numpy(v.value) for i, v in enumerate(variables)})
    header = {"identity": identity.settings, "data": identity.data, "progress": asdict(progress)}
    write_archive(path, "checkpoint", arrays, header)


def _restore(path: Path, identity: Identity, stored: list[Any], average: list[Any]) -> Progress:
    arrays, header = read_archive(path, "checkpoint")
    # Version 1 took its data's fingerprint, which comes first, before large pictures were shrunk.
    # Neither it nor version 2 has a hash of all the data.
    skipped = identity.settings.find(",") + 1 if header.get("version") == 1 else 0
    require(
        str(header.get("identity"))[skipped:] == identity.settings[skipped:]
        and header.get("data", identity.data) == identity.data,
        f"{path} is from other data or settings; repeat those, or remove it to start again",
    )
    with reading(path, "a checkpoint"):
        for name, variables in (("current", stored), ("average", average)):
            saved = section(arrays, name)
            for i, variable in enumerate(variables):
                variable.assign(saved[str(i)])
        return Progress(**header["progress"])
