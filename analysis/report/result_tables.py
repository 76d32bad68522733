"""The statistics as tables."""

import math
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import TypeAlias

from ..comparison import Comparison
from ..metric import Metric
from ..statistics.designs import Design
from ..statistics.estimates import Estimates
from .advice import count_text
from .document import Row, Table
from .wording import fraction, statistic

Family: TypeAlias = tuple[str, Estimates, str, str]
"""Estimates with the name of their design, and the factor and level at which they were taken."""


def effect_rows(designs: Iterable[Design]) -> list[Row]:
    return [
        {"design": design.name, **effect._asdict()}
        for design in designs
        for effect in design.model.effects
    ]


def pair_rows(design: str, estimates: Estimates, by: str = "", level: str = "") -> list[Row]:
    return [{"design": design, "by": by, "level": level, **p._asdict()} for p in estimates.pairs]


def level_pair_rows(designs: Iterable[Design]) -> list[Row]:
    return [
        row
        for design in designs
        for system, levels in design.per_system.items()
        for row in pair_rows(design.name, levels, "system", system)
    ]


def mean_rows(families: Iterable[Family]) -> list[Row]:
    return [
        {"design": design, "by": by, "level": level, "system": mean.name}
        | dict(zip(mean._fields[1:], mean[1:]))
        for design, estimates, by, level in families
        for mean in estimates.means
    ]


def estimate_families(comparison: Comparison) -> list[Family]:
    """The systems over all scenes and at each level, in each design."""
    sources = [(d.name, d.overall, d.per_level) for d in comparison.designs or ()] or [
        (
            "repeat" if comparison.scores.repeat else "bootstrap",
            comparison.overall,
            comparison.per_level,
        )
    ]
    return [
        (name, estimates, by, level)
        for name, overall, per_level in sources
        for (by, level), estimates in {("", ""): overall, **per_level}.items()
    ]


def ranking_table(comparison: Comparison) -> Table:
    metric, has_errors = comparison.metric, comparison.overall.has_errors
    rows = [standing._asdict() for standing in comparison.ranking]
    score = "Score (%)" if metric.is_percentage else "Score"
    shown = {
        "Rank": itemgetter("rank"),
        "System": itemgetter("system"),
        score: lambda row: metric.number(row["mean"]),
    }
    how = "pooled over all files" if comparison.is_pooled else _kind_of_mean(comparison)
    if comparison.is_repeated:
        how += f", as mean ± SD over {comparison.repeat_count} {comparison.repeat_word}s"
        for row in rows:
            values = comparison.repeats_of(row["system"])
            row |= {"sd": values.std(ddof=1) if len(values) > 1 else math.nan, "n": len(values)}
        shown[score] = lambda row: metric.with_spread(row["mean"], row["sd"])
    caption = f"Ranking by {metric.title}, {how}. {metric.better.capitalize()} is better."
    if has_errors:
        shown["95 % interval"] = lambda row: metric.interval(row["low"], row["high"])
    if has_errors and len(rows) > 1:
        shown["Group"] = itemgetter("group")
        which = "Systems" if comparison.is_repeated else "Trained models"
        caption += f" {which} that share a letter do not differ significantly"
        caption += "." if comparison.is_repeated else " on these sounds."
    return Table("ranking", caption, rows, shown, best={score: metric.sign})


def _kind_of_mean(comparison: Comparison) -> str:
    assert comparison.designs
    if comparison.designs.layout.weights_scenes_equally:
        return "mean of the scenes' scores"
    return "with equal weight for each condition, however many scenes it has"


def anova_table(name: str, caption: str, designs: Sequence[Design], folded: bool = False) -> Table:
    shown = {
        "Design": itemgetter("design"),
        "Effect": itemgetter("effect"),
        "df": lambda row: f"{row['df1']}, {row['df2']:.10g}",
        "F": lambda row: statistic(row["F"]),
        "p": lambda row: fraction(row["p"]),
        "W": lambda row: fraction(row["mauchly_w"]),
        "p_W": _mauchly_p,
        "ε_gg": lambda row: fraction(row["eps_gg"]),
        "p_gg": lambda row: fraction(row["p_gg"]),
        "ε_hf": lambda row: fraction(row["eps_hf"]),
        "η²_p": lambda row: fraction(row["eta2_partial"]),
        "η²_G": lambda row: fraction(row["eta2_generalised"]),
    }
    if len(designs) == 1:
        del shown["Design"]
    return Table(name, caption, effect_rows(designs), shown, folded)


def _mauchly_p(row: Row) -> str:
    return fraction(row["mauchly_p"]) or ("undefined" if fraction(row["eps_gg"]) else "")


def pairs_table(name: str, caption: str, rows: Sequence[Row], metric: Metric) -> Table:
    """A table of pairs. Each row has the fields of a `Pair`, after any that name its condition."""
    context = list(rows[0])[: list(rows[0]).index("a")]
    noun = "Level" if "system" in context else "System"
    shown = {key.capitalize(): itemgetter(key) for key in context} | {
        f"{noun} A": itemgetter("a"),
        f"{noun} B": itemgetter("b"),
        "A minus B": lambda row: metric.number(row["difference"], "+"),
        "95 % interval": lambda row: metric.interval(row["low"], row["high"]),
        "p (Tukey)": lambda row: fraction(row["p"]),
    }
    if not context:  # the paper's analysis, which has the context, knows no Holm
        shown["p (Holm)"] = lambda row: fraction(row["p_holm"])
    if "wins" in rows[0]:
        shown["A won"] = lambda row: f"{row['wins']} of {row['contests']}"
    for unit in {"replications", "repeats", "seeds"} & rows[0].keys():
        shown[f"{unit.capitalize()} needed"] = lambda row, key=unit: count_text(row[key])
    return Table(name, caption, rows, shown, folded=len(rows) > 15)


def grid_table(
    name: str,
    caption: str,
    systems: Sequence[str],
    columns: dict[str, Sequence[float]],
    metric: Metric,
) -> Table:
    """A row for each system, and a value of the metric in each column."""
    keys = {title: f"{title}_" if title.lower() == "system" else title for title in columns}
    rows = [
        {"system": system} | {keys[title]: values[row] for title, values in columns.items()}
        for row, system in enumerate(systems)
    ]
    shown = {"System": itemgetter("system")} | {
        key: lambda row, key=key: metric.number(row[key]) for key in keys.values()
    }
    best = dict.fromkeys(keys.values(), metric.sign)
    return Table(name, caption, rows, shown, folded=len(columns) > 8, best=best)
