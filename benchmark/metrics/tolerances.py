"""How near an estimate must come to the reference."""

from dataclasses import dataclass
from typing import Literal, get_args

from ...common.errors import SedbenchError, suggestion
from ...common.limits import ANNOTATED_SECONDS
from ...common.units import Seconds
from .timeline import TICKS_PER_SECOND

Convention = Literal["exact", "sed_eval"]


@dataclass(frozen=True)
class Tolerances:
    collar: Seconds = 0.2
    offset_ratio: float = 0.5
    segment: Seconds = 1.0
    dtc: float = 0.5
    gtc: float = 0.5
    convention: str = "exact"

    def __post_init__(self) -> None:
        tick = 1 / TICKS_PER_SECOND
        for name, value, least, most in (
            ("collar", self.collar, 0, ANNOTATED_SECONDS),
            ("offset ratio", self.offset_ratio, 0, ANNOTATED_SECONDS),
            ("segment length", self.segment, tick, ANNOTATED_SECONDS),
            ("DTC", self.dtc, tick, 1),
            ("GTC", self.gtc, tick, 1),
        ):
            if not least <= value <= most:
                raise SedbenchError(f"The {name} must be from {least} to {most:,}, not {value}.")
        if self.convention not in get_args(Convention):
            hint = suggestion(self.convention, get_args(Convention))
            raise SedbenchError(f"There is no convention '{self.convention}'.{hint}")

    @property
    def like_sed_eval(self) -> bool:
        return self.convention == "sed_eval"
