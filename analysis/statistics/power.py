"""How large a study must be to find a given difference between two systems.

A pair passes both of the headline's tests for certain once it passes Bonferroni's. So the power is
at least that of a t test at ALPHA / pairs, whatever the other systems do.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ncfdtr, stdtrit

from ..arrays import Floats
from ..factors import cells
from .designs import Design, Designs, layout_design
from .distributions import ALPHA
from .estimates import Estimates, combined_df

POWER = 0.8
TOO_MANY = 2**20
"""Stands for any number from there on, and for a study that no number of repeats would help."""


def conditions(design: Design) -> int:
    """The number of layouts that one replication adds to a study that was done once."""
    scores = design.scores
    drawn = [factor for factor in scores.factors.values() if not scores.is_paired(factor)]
    return int(cells(drawn, len(scores.scene)).max()) + 1


def replications_needed(design: Design, difference: float) -> list[int]:
    """For each pair of an unrepeated study, the fewest replications that give 80 % power."""
    if not design.model.df:
        return []
    variance = design.overall.pair_variances[0] * len(design.subject)
    per_replication, groups = conditions(design), len(design.model.sizes)

    def errors(replications: Floats) -> tuple[Floats, Floats]:
        layouts = replications * per_replication
        return variance / layouts, layouts - groups

    return _fewest(errors, difference, np.full(len(variance), groups // per_replication))


@dataclass(frozen=True)
class RepeatedStudy:
    """Where the variance of each pair's difference lies, within a single repeat."""

    training: Floats
    """From the split and the training, which more replications do not lessen."""
    scenes: Floats | None
    """From the draw of the test scenes. None where it cannot be told from the rest."""
    scene_df: int = 0
    """Given where all repeats share the scenes, so that repeating does not lessen their part."""

    @classmethod
    def of(cls, overall: Estimates, designs: Designs | None) -> "RepeatedStudy":
        subjects, seeds, _ = overall.pair_variances
        if overall.seeds is not None:
            count = np.bincount(overall.seeds.system).max()
            return cls(seeds * count, subjects if overall.df else None, overall.df)
        total = subjects * (overall.df + 1)
        if designs is None:
            return cls(total, None)
        each = (designs.scores.of_repeat(index) for index in range(overall.df + 1))
        within = [layout_design(scores).overall for scores in each]
        if not all(estimates.df for estimates in within):
            return cls(total, None)
        scenes = np.minimum(np.mean([e.pair_variances[0] for e in within], axis=0), total)
        return cls(total - scenes, scenes)

    def share_of_scenes(self) -> float | None:
        """The share of the variance that comes from the test scenes, over all pairs."""
        if self.scenes is None:
            return None
        return float(self.scenes.sum() / (self.scenes.sum() + self.training.sum()))

    def repeats_needed(self, difference: float, times_the_scenes: float = 1) -> list[int]:
        """Each pair's fewest repeats that give 80 % power with that many times the scenes."""
        scenes = 0 * self.training if self.scenes is None else self.scenes / times_the_scenes

        def errors(repeats: Floats) -> tuple[Floats, Floats]:
            if not self.scene_df:
                return (self.training + scenes) / repeats, repeats - 1
            seeds = self.training / repeats, repeats - 1
            return seeds[0] + scenes, combined_df(seeds, (scenes, self.scene_df * times_the_scenes))

        return _fewest(errors, difference, np.ones(len(scenes)))


def _fewest(
    errors: Callable[[Floats], tuple[Floats, Floats]], difference: float, too_few: Floats
) -> list[int]:
    """Find each pair's least size by bisection. `errors` gives variances and df at a size."""
    enough = np.full(len(too_few), float(TOO_MANY))
    while (enough - too_few > 1).any():
        middle = np.ceil((too_few + enough) / 2)
        variance, df = errors(middle)
        with np.errstate(divide="ignore", over="ignore"):
            effect = np.minimum(difference**2 / variance, 1e5)
        critical = stdtrit(df, ALPHA / (2 * len(too_few)))
        suffices = 1 - np.nan_to_num(ncfdtr(1, df, effect, critical**2)) >= POWER
        too_few, enough = np.where(suffices, too_few, middle), np.where(suffices, middle, enough)
    return enough.astype(int).tolist()
