"""How a reverse process runs. A preset is one value of `Settings`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from ads import limits
from ads.errors import lookup, require
from ads.fields import converted


@dataclass(frozen=True)
class Settings:
    """docs/methods.md explains each. None means: derive it from the prior and the budget."""

    steps: int = 32
    particles: int = 4
    window: tuple[float, ...] = (0.0, 0.75)

    schedule: str = "geometric"
    first_level: float | None = None
    pick_level: float | None = None
    last_level: float | None = None
    levels: tuple[float, ...] | None = None
    eta: float = 1.0
    ancestral: bool = False
    temperature: float = 0.7
    paired: bool = True

    guidance: str | Callable[..., Any] = "gaussian"
    weight: float | None = None
    weights: tuple[float, ...] | None = None
    glue: float = 0.1
    squared: bool = False
    iterations: int = 2
    project: bool = True
    hints: bool = True
    precision: str | None = None

    policy_sigma: float = 10.0
    damping: float | None = None
    smoothing: float | None = None
    gaps: bool = False
    rounds: int | None = None
    opening: float = 0.0

    def __post_init__(self) -> None:
        for name, most in (("steps", limits.STEPS), ("particles", limits.PARTICLES)):
            require(1 <= getattr(self, name) <= most, f"{name} must be from 1 to {most:,}")
        require(1 <= self.iterations <= 200, "iterations must be from 1 to 200")
        for name in ("first_level", "pick_level", "last_level", "policy_sigma", "rounds"):
            value = getattr(self, name)
            require(value is None or 1e-12 <= value <= 1e12, f"{name} must be from 1e-12 to 1e12")
        for name in ("weight", "glue", "damping", "smoothing"):
            require(0 <= (getattr(self, name) or 0) <= 1e4, f"{name} must be from 0 to 10,000")
        for name in ("levels", "weights"):
            values = getattr(self, name)
            require(
                values is None or (len(values) == self.steps and min(values) > 0),
                f"{name} must be one number above 0 for each of the {self.steps} steps",
            )
        for name in ("eta", "opening"):
            require(0 <= getattr(self, name) <= 1, f"{name} must be from 0 to 1")
        require(0 < self.temperature <= 2, "temperature must be above 0, and at most 2")
        require(
            len(self.window) == 2 and 0 <= self.window[0] <= self.window[1] <= 1,
            "window must be two fractions of the steps, such as 0 0.8",
        )
        lookup(dict.fromkeys(("geometric", "cosine")), self.schedule, "schedule")
        lookup(dict.fromkeys(("float32", "bfloat16")), self.precision or "float32", "precision")

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        given = {name: value for name, value in changes.items() if value is not None}
        own = {"guidance": given.pop("guidance")} if callable(given.get("guidance")) else {}
        return replace(self, **converted(Settings, given), **own)

    def described(self) -> dict[str, Any]:
        """As JSON can hold them."""
        values = {field.name: getattr(self, field.name) for field in fields(Settings)}
        return values | ({"guidance": "custom"} if callable(self.guidance) else {})

    @property
    def diffuses(self) -> bool:
        """If not, each step is one pass, and `particles` are only drawn for the result."""
        return self.guidance != "completion"

    @property
    def sharpened(self) -> bool:
        """Whether particles are drawn to agree more than posterior samples do."""
        return self.temperature < 1 or (self.paired and (self.weight or 0) > 1)
