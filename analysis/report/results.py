"""The sections on scores, pairs and the analysis of variance."""

from collections.abc import Mapping

from ...common.files import safe_name
from ..comparison import Comparison
from ..factors import describe
from ..statistics.designs import Design, Designs
from ..statistics.estimates import Estimates
from .advice import Advice
from .conditions import losses_table
from .document import Blocks, Picture
from .figures import Panel, curves_figure, levels_figure, lines_figure, ranking_figure
from .matrices import pairs_figure
from .plotting import picture
from .result_tables import anova_table, grid_table, pairs_table
from .thresholds import distance_sweep, ebr_sweep
from .wording import factor_gloss, joined

_MOST_MARKS = 6


def means(comparison: Comparison) -> Blocks:
    """The paper's figures 1 to 4: all scenes, and then by each factor."""
    caption = "Each system's score with its 95 % interval, and its group letters."
    if comparison.is_repeated:
        caption += f" Each grey point is one {comparison.repeat_word}."
    yield picture("ranking", caption + _baseline_line(comparison), ranking_figure(comparison))
    for factor in comparison.scores.factors if comparison.overall.has_errors else ():
        is_long = len(comparison.scores.factors[factor]) > _MOST_MARKS
        if factor == comparison.degradation and comparison.losses:
            yield from losses_table(comparison)
            if is_long:  # the summary's picture shows it better
                continue
        if comparison.designs:
            yield from _by_factor(comparison, comparison.designs, factor)
        else:
            yield from _pooled_by_factor(comparison, factor)


def pairs(comparison: Comparison, advice: Advice | None) -> Blocks:
    if not (comparison.overall.pairs and comparison.overall.has_errors):
        return
    metric, ranked = comparison.metric, comparison.ranked
    if len(ranked) > 2:
        units = ", in points" if metric.is_percentage else ""
        yield picture(
            "pairs",
            f"The row's score minus the column's{units}. Where "
            "Tukey-Kramer and Holm agree on a difference (*), the cell is dark blue if the row is "
            "better and light orange if it is worse.",
            pairs_figure(comparison),
        )
    rows = [
        pair.starting_with(min(pair.a, pair.b, key=ranked.index))._asdict()
        for pair in comparison.overall.pairs
    ]
    for index, row in enumerate(rows):
        if comparison.is_repeated:
            row["wins"], row["contests"] = comparison.wins(row["a"], row["b"])
        if advice:
            row[advice.unit] = advice.needed[index]
    rows.sort(key=lambda row: (ranked.index(row["a"]), ranked.index(row["b"])))
    caption = "Every pair of systems. Tukey-Kramer's intervals allow for the number of pairs."
    if advice:
        caption += " The last column gives the summary's advice on study size for that pair."
    yield pairs_table("pairs", caption, rows, metric)


def variance(comparison: Comparison) -> Blocks:
    designs = comparison.designs
    if not (designs and comparison.overall.has_errors and designs.layout.model.effects):
        return
    yield (
        "W is Mauchly's statistic, and ε_gg and ε_hf are the Greenhouse-Geisser and Huynh-Feldt "
        "estimates of sphericity. Mauchly's test is undefined where an effect has more contrasts "
        "than error degrees of freedom, or where some contrast never varies; the correction is "
        "applied all the same. η²_p and η²_G are partial and generalised eta squared."
    )
    caption = f"The summary's design: {describe_design(designs.layout)}."
    for factor in designs.layout.factors:
        caption += _mixed_up(designs, factor, "the summary does not use its rows")
    yield anova_table("anova_layout", caption, [designs.layout])
    if narrower := designs.headline[1:]:
        caption = "The designs behind the summary's claims on factors that do not cross."
        yield anova_table("anova_factors", caption, narrower, folded=True)


def describe_design(design: Design) -> str:
    parts = [f"{len(design.subject):,} {design.subject.name}s as subjects"]
    if design.scores.has_seeds:
        parts.append("seeds random and nested in systems")
    for factors, role in ((design.model.within, "within"), (design.model.between, "between")):
        if names := [name for name, levels in factors.items() if len(levels) > 1]:
            parts.append(f"{' and '.join(names)} {role} subjects")
    return ", ".join(parts)


def _by_factor(comparison: Comparison, designs: Designs, factor: str) -> Blocks:
    whole = Panel("", comparison.overall, _at_levels(designs.layout.per_level, factor))
    if factor == "ebr" and comparison.curves:
        yield from ebr_sweep(comparison, designs.layout)
        yield from _levels_tables(comparison, factor, [whole])
        return
    if factor == "distance" and comparison.ranges:
        yield from distance_sweep(comparison, designs.layout)
        yield from _levels_tables(comparison, factor, [whole])
        return
    panels = designs.panels(factor)
    name = f"factor_{safe_name(factor)}"
    caption = f"Scores by {factor_gloss(factor)}, with 95 % intervals."
    caption += _mixed_up(designs, factor, "only a comparison at shared levels is fair")
    drawn = [Panel(d.scope, d.overall, _at_levels(d.per_level, factor)) for d in panels]
    is_long = any(len(panel.levels) > _MOST_MARKS for panel in drawn)
    if is_long and not comparison.scores.factors[factor].is_numeric:
        for number, design in enumerate(panels, 1):
            scope = f" Only {design.scope}." if design.scope else ""
            figure = curves_figure(comparison, factor, design, {})
            yield picture(f"{name}_{number}", caption + scope, figure)
    elif drawn:
        yield _factor_picture(comparison, factor, drawn, caption)
    yield from _levels_tables(comparison, factor, drawn)


def _pooled_by_factor(comparison: Comparison, factor: str) -> Blocks:
    metric, levels = comparison.metric, _at_levels(comparison.per_level, factor)
    caption = f"The {metric.title} at each level of {factor_gloss(factor)}, with 95 % intervals."
    drawn = [Panel("", comparison.overall, levels)] if levels else []
    if drawn and (len(levels) <= _MOST_MARKS or comparison.scores.factors[factor].is_numeric):
        yield _factor_picture(comparison, factor, drawn, caption)
    yield from _levels_tables(comparison, factor, drawn)


def _factor_picture(
    comparison: Comparison, factor: str, drawn: list[Panel], caption: str
) -> Picture:
    name = f"factor_{safe_name(factor)}"
    if comparison.scores.factors[factor].is_numeric:
        return picture(name, caption, lines_figure(comparison, factor, drawn))
    figure = levels_figure(comparison, factor, drawn)
    return picture(name, caption + _baseline_line(comparison), figure)


def _levels_tables(comparison: Comparison, factor: str, drawn: list[Panel]) -> Blocks:
    """A row for each system, and a column for each level."""
    columns = {}
    for scope, _, levels in drawn:
        for level, estimates in levels.items():
            title = ", ".join(filter(None, (scope, describe(factor, level))))
            columns[title] = estimates.values[comparison.order].tolist()
    if columns:
        metric = comparison.metric
        caption = f"The {metric.heading} by {factor_gloss(factor)}. means.csv has the intervals."
        yield grid_table(f"factor_{safe_name(factor)}", caption, comparison.ranked, columns, metric)


def _at_levels(per_level: Mapping[tuple[str, str], Estimates], factor: str) -> dict[str, Estimates]:
    return {level: each for (name, level), each in per_level.items() if name == factor}


def _mixed_up(designs: Designs, factor: str, consequence: str) -> str:
    inner = designs.nested_in(factor)
    if not inner:
        return ""
    return f" Over all scenes {factor} is mixed up with {joined(inner)}, so {consequence}."


def _baseline_line(comparison: Comparison) -> str:
    return (
        f" The dashed line is the baseline, {comparison.baseline}." if comparison.baseline else ""
    )
