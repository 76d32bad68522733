"""The statistics as tables."""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from ..comparison import Comparison
from ..metric import Metric
from ..statistics.designs import Design
from ..statistics.estimates import Estimates
from .document import Row, Table
from .wording import fraction, statistic


def effect_rows(designs: Iterable[Design]) -> list[Row]:
    return [
        {"design": design.name, **effect._asdict()}
        for design in designs
        for effect in design.model.effects
    ]


def pair_rows(design: str, estimates: Estimates, by: str = "", level: str = "") -> list[Row]:
    return [{"design": design, "by": by, "level": level, **p._asdict()} for p in estimates.pairs]


def system_pair_rows(designs: Iterable[Design]) -> list[Row]:
    return [row for family in _families(designs) for row in pair_rows(*family)]


def level_pair_rows(designs: Iterable[Design]) -> list[Row]:
    return [
        row
        for design in designs
        for system, levels in design.per_system.items()
        for row in pair_rows(design.name, levels, "system", system)
    ]


def mean_rows(designs: Iterable[Design]) -> list[Row]:
    return [
        {"design": design, "by": by, "level": level, "system": mean.name}
        | dict(zip(mean._fields[1:], mean[1:]))
        for design, estimates, by, level in _families(designs)
        for mean in estimates.means
    ]


def _families(designs: Iterable[Design]) -> Iterator[tuple[str, Estimates, str, str]]:
    for design in designs:
        yield design.name, design.overall, "", ""
        for (by, level), estimates in design.per_level.items():
            yield design.name, estimates, by, level


def ranking_table(comparison: Comparison) -> Table:
    metric = comparison.metric
    rows = [standing._asdict() for standing in comparison.ranking]
    shown = {
        "Rank": itemgetter("rank"),
        "System": itemgetter("system"),
        "Score (%)" if metric.is_percentage else "Score": lambda row: metric.number(row["mean"]),
    }
    how = "pooled over all files" if comparison.pooling else "mean of the scenes' scores"
    caption = f"Ranking by {metric.title}, {how}. {'Higher' if metric.sign > 0 else 'Lower'} "
    caption += "is better."
    if comparison.overall.df:
        shown["95 % interval"] = lambda row: metric.interval(row["low"], row["high"])
    if comparison.overall.df and len(rows) > 1:
        shown["Group"] = itemgetter("group")
        caption += " Systems that share a letter do not differ significantly."
    return Table("ranking", caption, rows, shown)


def anova_table(name: str, caption: str, designs: Sequence[Design], folded: bool = False) -> Table:
    shown = {
        "Design": itemgetter("design"),
        "Effect": itemgetter("effect"),
        "df": lambda row: f"{row['df1']}, {row['df2']}",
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
    """Of rows that hold a `Pair`, after any columns that say where it was taken."""
    context = list(rows[0])[: list(rows[0]).index("a")]
    shown = {key.capitalize(): itemgetter(key) for key in context} | {
        "A": itemgetter("a"),
        "B": itemgetter("b"),
        "A - B": lambda row: metric.number(row["difference"], "+"),
        "95 % interval": lambda row: metric.interval(row["low"], row["high"]),
        "p Tukey": lambda row: fraction(row["p"]),
    }
    if not context:  # the paper's analysis, which has the context, knows no Holm
        shown["p Holm"] = lambda row: fraction(row["p_holm"])
    if "replications" in rows[0]:
        shown["Replications"] = itemgetter("replications")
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
    return Table(name, caption, rows, shown, folded=len(columns) > 8)
