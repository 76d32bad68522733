"""How many replications a study needs to find a given difference between two systems."""

import numpy as np
from scipy.special import ncfdtr, stdtrit

from ..arrays import Floats
from ..factors import cells
from .designs import Design
from .distributions import ALPHA

POWER = 0.8
MOST_REPLICATIONS = 2**20


def conditions(design: Design) -> int:
    """The number of layouts that one replication adds."""
    scores = design.scores
    drawn = [factor for factor in scores.factors.values() if not scores.is_paired(factor)]
    return int(cells(drawn, len(scores.scene)).max()) + 1


def replications_needed(design: Design, difference: float) -> list[int]:
    """For each of `design.overall.pairs`, the fewest at which the headline has 80 % power.

    A pair passes both of the headline's tests for certain once it passes Bonferroni's, so the
    power is at least that of a paired t test at ALPHA / pairs, whatever the other systems do.
    """
    if not design.model.df:
        return []
    se = np.array([pair.se for pair in design.overall.pairs])
    per_replication, groups = conditions(design), len(design.model.sizes)
    with np.errstate(divide="ignore", over="ignore"):
        effect = (difference / se) ** 2 / len(design.subject)

    def power(replications: Floats) -> Floats:
        layouts = replications * per_replication
        df = layouts - groups
        critical = stdtrit(df, ALPHA / (2 * len(se)))
        return 1 - np.nan_to_num(ncfdtr(1, df, np.minimum(effect * layouts, 1e5), critical**2))

    too_few = np.full(len(se), float(groups // per_replication))
    enough = np.full(len(se), float(MOST_REPLICATIONS))
    while (enough - too_few > 1).any():
        middle = np.ceil((too_few + enough) / 2)
        suffices = power(middle) >= POWER
        too_few, enough = np.where(suffices, too_few, middle), np.where(suffices, middle, enough)
    return enough.astype(int).tolist()
