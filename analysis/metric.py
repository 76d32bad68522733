"""What a metric's name says about it, and how its values are written."""

import math
import re
from dataclasses import dataclass

from ..common.formats.cells import column_key
from ..common.measures import KINDS, MEASURES, SWEPT_METRICS
from .direction import Better, direction_of

DEFAULT_METRICS = ("onset_f_macro", "score", "accuracy")

_METRIC = re.compile(rf"({'|'.join(KINDS)})_.+|score|accuracy|psds\d?|mpauc")


def is_metric_name(name: str) -> bool:
    return _METRIC.fullmatch(column_key(name)) is not None


@dataclass(frozen=True)
class Metric:
    name: str
    scale: float = 1.0
    """100 where values are shown as percentages."""
    decimals: int = 3
    better: Better = "higher"
    full_scale: float = 1.0
    """About the largest value that it can have: 1 for fractions, and 100 for points."""

    @classmethod
    def of(cls, name: str, lowest: float, highest: float, better: Better | None = None) -> "Metric":
        """Fractions are shown as percentages, except those that the field writes as ratios."""
        better, largest = better or direction_of(name) or "higher", max(highest, -lowest)
        is_ratio = better == "lower" or column_key(name).startswith(("psds", "mpauc"))
        if lowest >= 0 and highest <= 1 and not is_ratio:
            return cls(name, scale=100.0, decimals=1)
        full_scale = 1 if largest <= 2 else max(100, 10 ** math.ceil(math.log10(largest)))
        return cls(name, decimals=1 if largest >= 20 else 3, better=better, full_scale=full_scale)

    @property
    def usual_difference(self) -> float:
        """Two points, in the table's own units."""
        return 0.02 * self.full_scale

    @property
    def halfway(self) -> float:
        return 0.5 * self.full_scale

    def admits(self, difference: float) -> bool:
        """Whether two scores can be this far apart."""
        return difference < (1 if self.is_percentage else math.inf)

    @property
    def advice_on_units(self) -> str:
        return (
            "It must be positive, and in the units of the scores: 0.02 is 2 points of a fraction."
        )

    @property
    def is_percentage(self) -> bool:
        return self.scale == 100

    @property
    def bounds(self) -> tuple[float, float]:
        """Intervals of scores are cut off here when they are shown."""
        return (0, 1) if self.is_percentage else (-math.inf, math.inf)

    @property
    def sign(self) -> int:
        """1 where higher is better, -1 for error rates."""
        return 1 if self.better == "higher" else -1

    @property
    def kind(self) -> str:
        """How the metric matches events. It is empty for a metric that sedbench does not define."""
        kind = self.name.partition("_")[0]
        return kind if kind in KINDS else ""

    @property
    def measure(self) -> str:
        return self.name.removeprefix(f"{self.kind}_")

    @property
    def title(self) -> str:
        if not self.kind:
            return SWEPT_METRICS.get(self.name, self.name)
        name = self.measure.removesuffix("_macro")
        title = MEASURES[name].title if name in MEASURES else name.replace("_", " ")
        return f"{self.kind}-based {title if name == self.measure else f'class-wise {title}'}"

    @property
    def heading(self) -> str:
        return f"{self.title} (%)" if self.is_percentage else self.title

    def number(self, value: float, sign: str = "") -> str:
        return "" if math.isnan(value) else f"{value * self.scale:{sign}z.{self.decimals}f}"

    def with_spread(self, mean: float, sd: float) -> str:
        return " ± ".join(filter(None, map(self.number, (mean, sd))))

    def score(self, value: float) -> str:
        return self.number(value) + (" %" if self.is_percentage else "")

    def gap(self, value: float) -> str:
        """The size of a difference."""
        return self.change(abs(value)).removeprefix("+")

    def amount(self, value: float) -> str:
        """A size that the user chose, with all its digits."""
        return f"{value * self.scale:.6g}" + (" points" if self.is_percentage else "")

    def change(self, value: float) -> str:
        return self.number(value, "+") + (" points" if self.is_percentage else "")

    def interval(self, low: float, high: float) -> str:
        return "" if math.isnan(low) else f"{self.number(low)} to {self.number(high)}"
