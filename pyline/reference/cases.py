"""What a reference model is, and the row of results that it gives."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.typing import ArrayLike

TOLERANCE = 1e-7  # relative, for models that are not random


class Settings(NamedTuple):
    """None marks a setting that means nothing to a model."""

    run_length: float  # in the model's time, after the warm-up
    warmup: float | None = None
    replications: int | None = None
    seed: int | None = None

    @property
    def span(self) -> tuple[float, float]:
        """When measuring starts and ends."""
        start = self.warmup or 0.0
        return start, start + self.run_length


class Case(NamedTuple):
    name: str
    title: str
    description: str
    engine: str
    quantities: tuple[str, ...]
    source: str  # of the exact values
    exact: Callable[[Settings], ArrayLike]  # one value for each quantity
    measure: Callable[[Settings], ArrayLike]  # the same for each replication
    defaults: Settings


class Row(NamedTuple):
    name: str
    quantity: str
    exact: float
    value: float  # pyline's
    half_width: float | None  # of the 95% Student-t interval over the replications, if there are any
    settings: Settings

    @property
    def inside(self) -> bool:
        """Whether the exact value is in the interval or, if there is none, within `TOLERANCE`."""
        allowed = TOLERANCE * abs(self.exact) if self.half_width is None else self.half_width
        return abs(self.value - self.exact) <= allowed

    @property
    def command(self) -> str:
        given = {name: value for name, value in self.settings._asdict().items() if value is not None}
        options = [
            f"--{name.replace('_', '-')} {str(value).removesuffix('.0')}" for name, value in given.items()
        ]
        return " ".join(["pyline reference", self.name, *options])

    def cells(self) -> dict[str, str]:
        """The results as text, by heading."""
        interval, share = "not random", ""
        if self.half_width is not None:
            interval = f"{self.value - self.half_width:.6g} to {self.value + self.half_width:.6g}"
            share = f"{self.half_width / self.value:.2%}" if self.value else ""
        return {
            "Quantity": self.quantity,
            "Exact": f"{self.exact:.6g}",
            "pyline": f"{self.value:.6g}",
            "95% interval": interval,
            "Half-width": share,
            "Inside": "yes" if self.inside else "NO",
        }
