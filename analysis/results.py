"""The sections on systems, conditions, pooled metrics and cost."""

import math
from dataclasses import replace
from operator import itemgetter

import numpy as np

from ..common.files import safe_name
from .comparison import Comparison
from .designs import Design, Designs
from .document import Blocks, Heading, Row, Table
from .figures import cost_figure, curves_figure, levels_figure, ranking_figure, roc_figure
from .matrices import pairs_figure
from .metric import Metric
from .plotting import picture
from .psychometric import is_sweep, psychometric_curves
from .result_tables import anova_table, grid_table, pairs_table
from .wording import factor_gloss, fixed

_MOST_MARKS = 6
_USUAL_METRICS = (
    *("onset_f_macro", "onset_f", "event_f", "segment_f", "segment_er"),
    *("psds1", "psds2", "accuracy"),
)


def systems(comparison: Comparison, replications: list[int]) -> Blocks:
    caption = "Each system's score with its 95 % interval, and its group letters."
    yield picture("ranking", caption + _baseline_line(comparison), ranking_figure(comparison))
    if not (comparison.overall.pairs and comparison.overall.df):
        return
    metric, ranked = comparison.metric, comparison.ranked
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
    caption += " The last column is the size of study that the pair needs." * bool(replications)
    yield pairs_table("pairs", caption, rows, metric)


def conditions(comparison: Comparison) -> Blocks:
    designs = comparison.designs
    if designs is None or not comparison.overall.df:
        return
    for factor, levels in comparison.scores.factors.items():
        if factor == "ebr" and is_sweep(designs.layout):
            yield from _sweep(comparison, designs.layout)
            continue
        panels = _panels(designs, factor)
        name = f"factor_{safe_name(factor[:40])}"
        caption = f"Scores by {factor_gloss(factor)}, with 95 % intervals."
        if any(len(design.model.levels[factor]) > _MOST_MARKS for design in panels):
            for number, design in enumerate(panels, 1):
                figure = curves_figure(comparison, factor, design, {})
                scope = f" Only {design.scope}." if design.scope else ""
                yield picture(f"{name}_{number}", caption + scope, figure)
        elif panels and len(levels) > 1:
            if shared := [other for d in panels[1:] for other in d.where if not panels[0].where]:
                caption += (
                    f" Over all scenes {factor} is mixed up with {shared[0]}, so the second panel "
                    f"keeps only the levels of {shared[0]} that all share."
                )
            figure = levels_figure(comparison, factor, panels)
            yield picture(name, caption + _baseline_line(comparison), figure)
    if designs.layout.model.effects:
        yield Heading("Analysis of variance")
        yield (
            "W is Mauchly's statistic, and ε_gg and ε_hf are the Greenhouse-Geisser and "
            "Huynh-Feldt estimates of sphericity. Mauchly's test is undefined where an effect has "
            "more contrasts than error degrees of freedom, or where some contrast never varies; "
            "the correction is applied all the same. η²_p and η²_G are partial and generalised "
            "eta squared."
        )
        caption = f"The layout design: {describe_design(designs.layout)}."
        yield anova_table("anova_layout", caption, [designs.layout])
    if narrower := designs.headline[1:]:
        caption = "The designs behind the claims on factors that do not cross."
        yield anova_table("anova_factors", caption, narrower, folded=True)


def describe_design(design: Design) -> str:
    parts = [f"{len(design.subject):,} {design.subject.name}s as subjects"]
    for factors, role in ((design.model.within, "within"), (design.model.between, "between")):
        if names := [name for name, levels in factors.items() if len(levels) > 1]:
            parts.append(f"{' and '.join(names)} {role} subjects")
    return ", ".join(parts)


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
    curves = {curve.system: curve for curve in psychometric_curves(layout)}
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


def pooled(comparison: Comparison) -> Blocks:
    """Figures over all files at once, as challenges report them."""
    yield from _parts(comparison)
    summary = comparison.run.summary
    rows = [{"system": name, **summary[name]} for name in comparison.ranked if name in summary]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    rows = [{key: np.nan if row.get(key) is None else row[key] for key in keys} for row in rows]
    names = [name for name in (comparison.metric.name, *_USUAL_METRICS) if name in keys]
    if len(set(names)) > 1:
        yield Table(
            "pooled",
            "Metrics pooled over all files, as challenges report them. They differ from means of "
            "per-scene scores. F-scores are percentages. The CSV file has every metric.",
            rows,
            {"System": itemgetter("system")}
            | {name: lambda row, key=name: Metric.of(key, 0, 1).number(row[key]) for name in names},
        )
    if roc := comparison.run.table("psd_roc.csv", comparison.scores):
        points = np.stack([roc.numbers("efpr"), roc.numbers("etpr")])
        system, scenario = np.array(roc.texts("system")), np.array(roc.texts("scenario"))
        curves = {
            name: {own: points[:, (scenario == name) & (system == own)] for own in set(system)}
            for name in sorted(set(scenario))
        }
        caption = "PSD-ROC curves, over all thresholds. PSDS is the normalised area under each."
        yield picture("psd_roc", caption, roc_figure(comparison.ranked, curves))


def _parts(comparison: Comparison) -> Blocks:
    scores, pooling = comparison.scores, comparison.pooling
    for column, words in (("acoustic_scene", "acoustic scene"), ("fold", "fold")):
        if pooling is None or column not in scores.columns or not all(scores.columns.texts(column)):
            continue
        part = scores.of_scenes(column)
        values = np.array([pooling.over(part.codes == code) for code in range(len(part))])
        values = values[:, comparison.order]
        titles = [f"fold {level}" for level in part.levels] if column == "fold" else part.levels
        if len(part) > 1:
            yield grid_table(
                f"by_{column}",
                f"The {scores.metric.heading} in each {words}, and the average of those.",
                comparison.ranked,
                dict(zip(titles, values.tolist())) | {"Average": values.mean(axis=0).tolist()},
                scores.metric,
            )


def cost(comparison: Comparison) -> Blocks:
    costs = comparison.run.table("costs.csv", comparison.scores)
    if costs is None:
        return
    keys = ("fit_seconds", "tune_seconds", "detect_seconds", "real_time_factor")
    numbers = zip(*(costs.numbers(key).tolist() for key in keys))
    rows = {name: dict(zip(keys, row)) for name, row in zip(costs.texts("system"), numbers)}
    speeds = {name: speed for name, row in rows.items() if (speed := row[keys[-1]]) > 0}
    if speeds:
        caption = "Score against the cost of detection, with 95 % intervals."
        yield picture("cost", caption, cost_figure(comparison, speeds))
    yield Table(
        "costs",
        "Seconds spent on each step, and how many times faster than real time detection runs on "
        "one core.",
        [{"system": name, **rows[name]} for name in comparison.ranked if name in rows],
        {
            "System": itemgetter("system"),
            "Training": lambda row: fixed(row["fit_seconds"], 1),
            "Tuning": lambda row: fixed(row["tune_seconds"], 1),
            "Detection": lambda row: fixed(row["detect_seconds"], 1),
            "Speed": lambda row: fixed(1 / speeds.get(row["system"], math.nan), 1),
        },
    )
