"""How well two rankings of the same systems agree."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .estimates import Estimates


class Agreement(NamedTuple):
    tau: float
    """Kendall's tau-b: 1 for the same order, -1 for the reverse, and NaN if one has no order."""
    same_order: int
    pairs: int
    claims: int
    """The pairs that differ significantly in the first ranking."""
    claims_in_order: int
    """Those that have the same order in the second."""
    contradicted: list[tuple[str, str]]
    """Those that differ significantly the other way in the second."""


def agreement(first: Estimates, second: Estimates) -> Agreement:
    """How far two rankings agree, over the systems that both have."""
    names = [name for name in first.names if name in second.names]
    pairs = [(first.pair(a, b), second.pair(a, b)) for a, b in combinations(names, 2)]
    claims = [(one, other) for one, other in pairs if one.differs]
    values = (each.values[list(map(each.names.index, names))] for each in (first, second))
    return Agreement(
        tau=kendall_tau(*values),
        same_order=sum(one.difference * other.difference > 0 for one, other in pairs),
        pairs=len(pairs),
        claims=len(claims),
        claims_in_order=sum(one.difference * other.difference > 0 for one, other in claims),
        contradicted=[
            (one.a, one.b)
            for one, other in claims
            if other.differs and one.difference * other.difference < 0
        ],
    )


def kendall_tau(first: Floats, second: Floats) -> float:
    a, b = (np.sign(np.subtract.outer(each, each).round(12)) for each in (first, second))
    scale = np.sqrt(np.sum(a**2) * np.sum(b**2))
    return float(np.sum(a * b) / scale) if scale else np.nan
