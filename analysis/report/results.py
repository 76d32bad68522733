"""The sections on scores, pairs and the analysis of variance."""

import math
from dataclasses import replace
from operator import itemgetter

from ...common.files import safe_name
from ..comparison import Comparison
from ..statistics.designs import Design, Designs
from .document import Blocks, Row, Table
from .figures import curves_figure, levels_figure, ranking_figure
from .matrices import pairs_figure
from .plotting import picture
from .result_tables import anova_table, pairs_table
from .wording import factor_gloss, fixed, joined

_MOST_MARKS = 6


def means(comparison: Comparison) -> Blocks:
    """The paper's figures 1 to 4: all scenes, and then by each factor."""
    caption = "Each system's score with its 95 % interval, and its group letters."
    yield picture("ranking", caption + _baseline_line(comparison), ranking_figure(comparison))
    if comparison.designs and comparison.overall.df:
        for factor in comparison.scores.factors:
            yield from _by_factor(comparison, comparison.designs, factor)


def pairs(comparison: Comparison, replications: list[int]) -> Blocks:
    if not (comparison.overall.pairs and comparison.overall.df):
        return
    metric, ranked = comparison.metric, comparison.ranked
    if len(ranked) > 2:
        yield picture(
            "pairs",
            f"The row's score minus the column's{', in points' * metric.is_percentage}. Where "
            "Tukey-Kramer and Holm agree on a difference (*), the cell is dark blue if the row is "
            "better and light orange if it is worse.",
            pairs_figure(comparison),
        )
    rows = [
        pair.starting_with(min(pair.a, pair.b, key=ranked.index))._asdict()
        for pair in comparison.overall.pairs
    ]
    for row, count in zip(rows, replications):
        row["replications"] = count
    rows.sort(key=lambda row: (ranked.index(row["a"]), ranked.index(row["b"])))
    caption = "Every pair of systems. The intervals hold for all pairs at once."
    if replications:
        caption += " The last column gives the summary's advice on study size for that pair."
    yield pairs_table("pairs", caption, rows, metric)


def variance(comparison: Comparison) -> Blocks:
    designs = comparison.designs
    if not (designs and comparison.overall.df and designs.layout.model.effects):
        return
    yield (
        "W is Mauchly's statistic, and ε_gg and ε_hf are the Greenhouse-Geisser and Huynh-Feldt "
        "estimates of sphericity. Mauchly's test is undefined where an effect has more contrasts "
        "than error degrees of freedom, or where some contrast never varies; the correction is "
        "applied all the same. η²_p and η²_G are partial and generalised eta squared."
    )
    caption = f"The layout design: {describe_design(designs.layout)}."
    for factor in designs.layout.factors:
        caption += _mixed_up(designs, factor, "the summary does not use its rows")
    yield anova_table("anova_layout", caption, [designs.layout])
    if narrower := designs.headline[1:]:
        caption = "The designs behind the summary's claims on factors that do not cross."
        yield anova_table("anova_factors", caption, narrower, folded=True)


def describe_design(design: Design) -> str:
    parts = [f"{len(design.subject):,} {design.subject.name}s as subjects"]
    for factors, role in ((design.model.within, "within"), (design.model.between, "between")):
        if names := [name for name, levels in factors.items() if len(levels) > 1]:
            parts.append(f"{' and '.join(names)} {role} subjects")
    return ", ".join(parts)


def _by_factor(comparison: Comparison, designs: Designs, factor: str) -> Blocks:
    if factor == "ebr" and comparison.curves:
        yield from _sweep(comparison, designs.layout)
        return
    panels = _panels(designs, factor)
    name = f"factor_{safe_name(factor)}"
    caption = f"Scores by {factor_gloss(factor)}, with 95 % intervals."
    if any(len(design.model.levels[factor]) > _MOST_MARKS for design in panels):
        for number, design in enumerate(panels, 1):
            scope = f" Only {design.scope}." if design.scope else ""
            figure = curves_figure(comparison, factor, design, {})
            yield picture(f"{name}_{number}", caption + scope, figure)
    elif panels:
        caption += _mixed_up(designs, factor, "only a comparison at shared levels is fair")
        figure = levels_figure(comparison, factor, panels)
        yield picture(name, caption + _baseline_line(comparison), figure)


def _mixed_up(designs: Designs, factor: str, consequence: str) -> str:
    inner = designs.nested_in(factor)
    return f" Over all scenes {factor} is mixed up with {joined(inner)}, so {consequence}." * bool(
        inner
    )


def _panels(designs: Designs, factor: str) -> list[Design]:
    """The paper's panels, with layouts as subjects so that the intervals are honest."""
    paper = [design for design in designs.paper if design.about == factor]
    panels = [replace(design, subject=design.scores.subject) for design in paper]
    covered = [design.where for design in panels]
    claimed = [design for name, design in designs.claims if name == factor]
    return panels + [d for d in claimed if not panels or (d.where and d.where not in covered)]


def _baseline_line(comparison: Comparison) -> str:
    return f" The dashed line is the baseline, {comparison.baseline}." * bool(comparison.baseline)


def _sweep(comparison: Comparison, layout: Design) -> Blocks:
    curves = comparison.curves
    levels = comparison.scores.factors["ebr"].levels

    def decibels(value: float) -> str:
        outside = f"below {levels[0]}" if value < 0 else f"above {levels[-1]}"
        return outside if math.isinf(value) else fixed(value, 1)

    def interval(row: Row) -> str:
        return f"{decibels(row['low'])} to {decibels(row['high'])}" * (row["low"] <= row["high"])

    yield picture(
        "psychometric",
        "Psychometric curves: scores with 95 % intervals, and the closest curve that never falls. "
        "The dashed line and its band mark the EBR at which it reaches half its best score.",
        curves_figure(comparison, "ebr", layout, curves),
    )
    yield Table(
        "thresholds",
        "The EBR at which each system reaches half of its best score within the sweep, from "
        f"{levels[0]} to {levels[-1]} dB. A system with a lower threshold bears more noise.",
        [
            {key: value for key, value in curves[name]._asdict().items() if key != "fitted"}
            for name in comparison.ranked
        ],
        {
            "System": itemgetter("system"),
            "Best score": lambda row: comparison.metric.score(row["best"]),
            "Threshold (dB)": lambda row: fixed(row["threshold"], 1) or "not within the sweep",
            "95 % interval": interval,
        },
    )
