"""A methods paragraph that says what was done to this table."""

from collections.abc import Iterator
from importlib.metadata import version

from ...common.resampling import FRAME_RESAMPLES
from ..comparison import Comparison
from ..factors import describe
from ..statistics.bootstrap import RESAMPLES
from ..statistics.designs import Designs
from .results import describe_design
from .study_sentences import material, scoring
from .wording import factor_name, joined


def methods(comparison: Comparison) -> str:
    sentences = [*material(comparison), *scoring(comparison)]
    if comparison.overall.has_errors:
        designs = comparison.designs
        sentences += _anova(comparison, designs) if designs else _pooled(comparison)
        sentences += _seeds(comparison)
        if comparison.losses:
            sentences.append(
                "Losses against clean are paired differences, with t intervals that were corrected "
                f"for {len(comparison.losses)} comparisons by Bonferroni's method."
            )
    used = comparison.run.info.versions.get("sedbench") or version("sedbench")
    return " ".join([*sentences, f"We used sedbench {used}."])


def _anova(comparison: Comparison, designs: Designs) -> Iterator[str]:
    if designs.layout.model.effects:
        yield (
            "Scores were analysed by repeated-measures ANOVA with type III sums of squares, with "
            f"{describe_design(designs.layout)}. Within-subject p values were always corrected by "
            "the method of Greenhouse and Geisser (p_gg)."
        )
    scopes: dict[str, list[str]] = {}
    for factor, design in designs.claims:
        scopes.setdefault(factor, []).extend(describe(n, *at) for n, at in design.where.items())
    for factor, within in scopes.items():
        if within:
            yield f"The effect of {factor_name(factor)} was tested within {joined(within)}."
    yield "Means weight the groups of the design equally, and have 95 % t intervals."
    yield from _pairs(comparison)
    if comparison.overall.pairs and not comparison.scores.has_seeds:
        yield f"Friedman's test on the {designs.layout.subject.name}s' means served as a check."
    if comparison.curves and comparison.criterion is not None:
        yield (
            "Psychometric curves were fitted by isotonic regression. A threshold is the EBR at "
            f"which a curve reaches {comparison.metric.score(comparison.criterion)}, and its "
            "interval holds the EBRs at which the score's interval holds that value."
        )
    if comparison.ranges and comparison.criterion is not None:
        yield (
            "A detection range is the distance at which the isotonic regression of the scores, "
            "interpolated over its logarithm, falls to "
            f"{comparison.metric.score(comparison.criterion)}."
        )


def _pooled(comparison: Comparison) -> Iterator[str]:
    if comparison.scores.repeat:
        yield "Standard errors came from the spread of the repeats' values."
    else:
        yield (
            "Standard errors came from a paired bootstrap of "
            f"{RESAMPLES if comparison.pooling else FRAME_RESAMPLES:,} resamples of the "
            f"{comparison.scores.subject.name}s, the same for every system."
        )
    df = (
        f" with {comparison.overall.df:,} degrees of freedom"
        if not comparison.scores.has_seeds
        else ""
    )
    yield f"Intervals (95 %) and tests used Student's t{df}."
    yield from _pairs(comparison)


def _seeds(comparison: Comparison) -> Iterator[str]:
    if comparison.scores.has_seeds:
        yield (
            "The variance between each system's seeds was added to that between the "
            f"{comparison.scores.subject.name}s, with degrees of freedom weighted by those two."
        )


def _pairs(comparison: Comparison) -> Iterator[str]:
    if comparison.overall.pairs:
        yield (
            "Two systems were called different only where both the Tukey-Kramer procedure, with an "
            "error term for each pair, and Holm's correction gave p < .05."
        )
