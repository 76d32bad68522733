"""The sections on a run as a whole: pooled metrics, and cost."""

import math
from functools import partial
from operator import itemgetter

import numpy as np

from ..arrays import mean_by
from ..comparison import Comparison
from ..factors import Factor
from ..metric import Metric
from .document import Blocks, Row, Table
from .figures import cost_figure, roc_figure
from .plotting import picture
from .result_tables import grid_table
from .wording import fixed

_USUAL_METRICS = (
    *("onset_f_macro", "onset_f", "event_f", "segment_f", "segment_er"),
    *("psds1", "psds2", "mpauc", "accuracy"),
)


def pooled(comparison: Comparison) -> Blocks:
    """Figures over all files at once, as challenges report them."""
    yield from _parts(comparison)
    yield from _pooled_table(comparison)
    if roc := comparison.run.table("psd_roc.csv", comparison.ranked, every_repeat=False):
        points = np.stack([roc.numbers("efpr"), roc.numbers("etpr")])
        system, scenario = np.array(roc.texts("system")), np.array(roc.texts("scenario"))
        curves = {
            name: {own: points[:, (scenario == name) & (system == own)] for own in set(system)}
            for name in sorted(set(scenario))
        }
        caption = "PSD-ROC curves, over all thresholds. PSDS is the normalised area under each."
        if comparison.is_repeated:
            caption += " They are those of the first repeat."
        yield picture("psd_roc", caption, roc_figure(comparison.ranked, curves))


def _pooled_table(comparison: Comparison) -> Blocks:
    run = comparison.run
    repeats = {
        name: run.pooled_metrics(name) for name in comparison.ranked if name in run.summaries
    }
    keys = list(dict.fromkeys(key for own in repeats.values() for key in own))
    rows: list[Row] = [
        {"system": name} | dict.fromkeys(keys, math.nan) | run.mean_summary(name)
        for name in repeats
    ]
    defined = {key for key in keys for row in rows if not math.isnan(row[key])}
    names = [name for name in (comparison.metric.name, *_USUAL_METRICS) if name in defined]

    def cell(key: str, row: Row) -> str:
        values = repeats[row["system"]].get(key, np.zeros(0))
        spread = float(values.std(ddof=1)) if len(values) > 1 else math.nan
        return Metric.of(key, 0, 1).with_spread(row[key], spread)

    headings = {name: Metric.of(name, 0, 1).heading for name in names}
    titles = {
        name: text if name == "mpauc" else text[0].upper() + text[1:]
        for name, text in headings.items()
    }
    if len(set(names)) > 1:
        how = ", as mean ± SD over the repeats" if comparison.is_repeated else ""
        yield Table(
            "pooled",
            f"Metrics pooled over all files, as challenges report them{how}. They differ from "
            "means of per-scene scores. The CSV file has all metrics.",
            rows,
            {"System": itemgetter("system")}
            | {titles[name]: partial(cell, name) for name in names},
            best={titles[name]: Metric.of(name, 0, 1).sign for name in names},
        )


def _parts(comparison: Comparison) -> Blocks:
    scores, pooling = comparison.scores, comparison.pooling
    for column, words in (("acoustic_scene", "acoustic scene"), ("fold", "fold")):
        if pooling is None or column not in scores.columns or not all(scores.columns.texts(column)):
            continue
        part = scores.column(column)
        values = np.array([pooling.over(part.codes == code) for code in range(len(part))])
        values = mean_by(scores.models.system, values.T).T[:, comparison.order]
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
    costs = comparison.run.table("costs.csv", comparison.ranked)
    if costs is None:
        return
    keys = ("fit_seconds", "tune_seconds", "detect_seconds", "real_time_factor")
    system = Factor.of("system", costs.texts("system"))
    means = mean_by(system.codes, np.column_stack([costs.numbers(key) for key in keys]))
    rows = {name: dict(zip(keys, row)) for name, row in zip(system.levels, means.tolist())}
    speeds = {name: speed for name, row in rows.items() if (speed := row[keys[-1]]) > 0}
    if speeds:
        caption = "Score against the cost of detection, with 95 % intervals."
        yield picture("cost", caption, cost_figure(comparison, speeds))
    yield Table(
        "costs",
        "Time spent on each step of one repeat, and the speed of detection on one core.",
        [{"system": name, **rows[name]} for name in comparison.ranked if name in rows],
        {
            "System": itemgetter("system"),
            "Training (s)": lambda row: fixed(row["fit_seconds"], 1),
            "Tuning (s)": lambda row: fixed(row["tune_seconds"], 1),
            "Detection (s)": lambda row: fixed(row["detect_seconds"], 1),
            "Times real time": lambda row: fixed(1 / speeds.get(row["system"], math.nan), 1),
        },
    )
