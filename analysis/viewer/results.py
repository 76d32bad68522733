"""A folder's scenes and events as two tables, whichever command wrote it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...common.errors import SedbenchError
from ...common.files import REAL_TEST, check_format, read_json, repeat_folder, safe_name
from ...common.formats.annotations import read_annotations
from ...common.formats.cells import cell_text
from ..metric import DEFAULT_METRICS, is_metric_name

COUNT = "detections"
"""Stands in for the score where there is no reference."""
_KEY = ["repeat", "scene"]
_TIMES = [f"{side}_{end}" for side in ("reference", "estimate") for end in ("onset", "offset")]
_NOT_SHOWN = ["seed", "predicted", "replication"]


@dataclass(frozen=True)
class Results:
    metric: str
    scenes: pd.DataFrame
    """A row for each: `repeat`, `scene`, and what else is known of it. The index counts from 0."""
    scores: pd.DataFrame
    """With the same rows, and a column for each system."""
    events: pd.DataFrame
    """The columns of matches.csv and `confidence`, in the order of `row`, which is the scene's."""
    is_whole: bool

    @property
    def systems(self) -> list[str]:
        return list(self.scores.columns)

    @property
    def labels(self) -> list[str]:
        sides = (self.events[f"{side}_label"].unique() for side in ("reference", "estimate"))
        return sorted({label for side in sides for label in side} - {""})

    def row_of(self, repeat: str, scene: str) -> int:
        found: Any = (self.scenes["scene"] == scene) & (self.scenes["repeat"] == repeat)
        if not found.any():
            raise SedbenchError(f"There is no scene '{scene}' in repeat {repeat}.")
        return int(np.argmax(found))

    def events_of(self, row: int) -> pd.DataFrame:
        return self.events.iloc[slice(*np.searchsorted(self.events["row"], [row, row + 1]))]


def read_results(folder: Path, most_rows: int | None = None) -> Results:
    """With `most_rows`, only the start of each file is read, to have something to show at once."""
    if (folder / "scores.csv").is_file():
        metric, rows, events = _of_scores(folder, most_rows)
    elif (folder / "costs.csv").is_file():
        metric, rows, events = COUNT, *_of_detections(folder, most_rows)
    else:
        raise SedbenchError(
            f"{folder} holds no results. Give the output of run, crossval, detect or score -o."
        )
    if rows.empty:
        raise SedbenchError(f"The systems of {folder} gave no events, only frame scores.")
    row = rows.groupby(_KEY, sort=False, observed=True).ngroup().to_numpy()
    scenes = rows.iloc[np.unique(row, return_index=True)[1]].reset_index(drop=True)
    system, systems = pd.factorize(rows["system"])
    scores = np.full((len(scenes), len(systems)), np.nan)
    scores[row, system] = rows["score"]
    places = pd.MultiIndex.from_frame(scenes[_KEY])
    events["row"] = places.get_indexer(pd.MultiIndex.from_frame(events[_KEY]))
    events = events[(events["row"] >= 0) & events["system"].isin(list(systems))].drop(columns=_KEY)
    return Results(
        metric,
        scenes.drop(columns=["system", "score"]),
        pd.DataFrame(scores, columns=list(systems)),
        events.sort_values("row", kind="stable", ignore_index=True),
        is_whole=most_rows is None,
    )


def _of_scores(folder: Path, most_rows: int | None) -> tuple[str, Any, Any]:
    info = read_json(folder / "run.json") if (folder / "run.json").is_file() else {}
    if info:
        check_format(info.get("format_version"), folder / "run.json")
    header = _read(folder / "scores.csv", 0).columns
    wanted = (info.get("recipe", {}).get("metric"), *DEFAULT_METRICS)
    if not (metric := next((name for name in wanted if name in header), None)):
        raise SedbenchError(f"{folder / 'scores.csv'} is no table that sedbench wrote.")
    rows, events = [], []
    for repeat, own, is_real in _parts(folder, len(info.get("repeats", [])) or 1):
        if own == folder or is_real:
            table = _read(own / "scores.csv", most_rows, metric).rename(columns={metric: "score"})
            rows.append(table if info and "repeat" in table else table.assign(repeat=repeat))
        if (own / "matches.csv").is_file():
            matches = _read(own / "matches.csv", most_rows).assign(repeat=repeat)
            events.append(_with_confidence(matches, own.parent if is_real else own, most_rows))
    if "predicted" in rows[0]:
        events.append(_of_classes(rows[0]))
    table = _joined(rows)
    return metric, table.drop(columns=_NOT_SHOWN, errors="ignore"), _joined(events)


def _parts(folder: Path, repeats: int) -> Iterator[tuple[str, Path, bool]]:
    """Each folder of score files with its repeat, and whether it is that of real recordings."""
    for number in range(1, repeats + 1):
        own = repeat_folder(folder, number)
        yield str(number), own, False
        if (own / REAL_TEST / "scores.csv").is_file():
            yield str(number), own / REAL_TEST, True


def _with_confidence(matches: Any, folder: Path, most_rows: int | None) -> Any:
    if most_rows or not (folder / "detections.csv").is_file():
        return matches.assign(confidence=math.nan)
    found = _read(folder / "detections.csv", None)
    theirs = found["system"], found["file"], found["label"], found["onset"].round(6)
    ours = [matches["system"].map(safe_name), matches["scene"], matches["estimate_label"]]
    index = pd.MultiIndex.from_arrays(theirs)
    confidence = found["confidence"].set_axis(index)[~index.duplicated()]
    wanted = pd.MultiIndex.from_arrays([*ours, matches["estimate_onset"].round(6)])
    return matches.assign(confidence=confidence.reindex(wanted).to_numpy())


def _of_classes(rows: Any) -> Any:
    """A classifier's answer is an event over the whole recording."""
    events = rows[["system", *_KEY]].assign(
        outcome=np.where(rows["score"] == 1, "hit", "substitution"),
        reference_label=rows["label"],
        estimate_label=rows["predicted"],
        confidence=math.nan,
    )
    return events.assign(**dict(zip(_TIMES, [0.0, math.inf] * 2)))


def _of_detections(folder: Path, most_rows: int | None) -> tuple[Any, Any]:
    if (folder / "counts.csv").is_file():
        counts, found = (_read(folder / f"{n}.csv", most_rows) for n in ("counts", "detections"))
    else:
        counts, found = _of_event_files(folder)
    counts = counts.astype({"count": float}).groupby(["system", "file"], sort=False, observed=True)
    rows = counts["count"].sum().reset_index().rename(columns={"file": "scene", "count": "score"})
    names = {"file": "scene"} | {end: f"estimate_{end}" for end in ("onset", "offset", "label")}
    absent = {"reference_label": "", "reference_onset": math.nan, "reference_offset": math.nan}
    events = found.rename(columns=names).assign(repeat="1", outcome="detection", **absent)
    return rows.assign(repeat="1"), _joined([events])


def _of_event_files(folder: Path) -> tuple[Any, Any]:
    """sedbench 0.1.0 wrote no table of all detections."""
    counts, found = [], []
    for system in sorted(filter(Path.is_dir, folder.glob("[!.]*"))):
        if system.name not in ("logs", "models"):
            for file, events in read_annotations(system).events.by_file().items():
                counts.append((system.name, file, len(events)))
                found += [(system.name, file, *event, math.nan) for event in events]
    columns = ["system", "file", "onset", "offset", "label", "confidence"]
    counted = pd.DataFrame(counts, columns=["system", "file", "count"])
    return counted, pd.DataFrame(found, columns=columns)


def _read(path: Path, most_rows: int | None, metric: str | None = None) -> Any:
    """Read a score file, with its texts as categories. A `metric` leaves out the other metrics."""
    try:
        header = [cell_text(name) for name in pd.read_csv(path, nrows=0).columns]
        kept = [n for n in header if n == metric or not (metric and _is_measured(n))]
        numbers = {metric} if metric else {*_TIMES, "onset", "offset", "confidence", "count"}
        table = pd.read_csv(
            path,
            names=header,
            header=0,
            usecols=kept,
            nrows=most_rows,
            dtype={name: float if name in numbers else str for name in kept},
            keep_default_na=False,
            na_values={name: [""] for name in kept if name in numbers},
        )
    except (ValueError, OSError) as error:
        raise SedbenchError(f"{path} cannot be read: {error}") from None
    for name in (name for name in kept if name not in numbers):
        table[name] = table[name].astype("category")
        if any(text.startswith("'") for text in table[name].cat.categories):
            table[name] = table[name].map(cell_text).astype("category")
    return table


def _is_measured(column: str) -> bool:
    return is_metric_name(column) or column.startswith("measured_")


def _joined(tables: list[Any]) -> Any:
    if not tables:
        raise SedbenchError(
            "The folder lacks its matches.csv. Give the command that made it again."
        )
    table = pd.concat(tables, ignore_index=True)
    for name in table.columns:
        is_text = not pd.api.types.is_numeric_dtype(table[name])
        if is_text and (table[name].dtype != "category" or table[name].hasnans):
            table[name] = table[name].astype(object).fillna("").astype("category")
    return table
