"""The list of scenes, filtered and sorted as its address says."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...common.errors import SedbenchError
from ..arrays import Flags, Floats
from ..factors import Factor
from .results import Results

PAGE = 50
_MOST_LEVELS = 100


def factors_of(results: Results) -> dict[str, list[str]]:
    """The columns to filter by, with their levels."""
    columns = (name for name in results.scenes.columns if name not in ("scene", "layout"))
    levels = {name: results.scenes[name].unique().tolist() for name in columns}
    return {
        name: Factor.of(name, [level for level in own if level]).levels
        for name, own in levels.items()
        if 1 < len(own) <= _MOST_LEVELS
    }


def scene_list(results: Results, query: Mapping[str, str]) -> dict[str, Any]:
    scenes, factors = results.scenes, list(factors_of(results))
    differences = _disagreements(results, query["a"], query["b"]) if _compares(query) else None
    rows = np.flatnonzero(_is_wanted(results, query, differences))
    sort = query.get("sort") or ("" if differences is None else "disagreements")
    if sort:
        keys = differences if sort == "disagreements" else _sort_keys(results, sort)
        is_falling = query.get("order", "down" if sort == "disagreements" else "up") == "down"
        if keys is not None:
            rows = rows[np.argsort(-keys[rows] if is_falling else keys[rows], kind="stable")]
    first = PAGE * max(0, int(query.get("page", 1)) - 1)
    return {
        "total": len(rows),
        "page_size": PAGE,
        "scenes": [
            {
                "scene": scenes.at[row, "scene"],
                "repeat": scenes.at[row, "repeat"],
                "levels": [scenes.at[row, name] for name in factors],
                "scores": results.scores.iloc[row].tolist(),
                "disagreements": None if differences is None else int(differences[row]),
            }
            for row in rows[first : first + PAGE].tolist()
        ],
    }


def _compares(query: Mapping[str, str]) -> bool:
    return bool(query.get("a") and query.get("b"))


def _is_wanted(results: Results, query: Mapping[str, str], differences: Floats | None) -> Flags:
    scenes, events = results.scenes, results.events
    is_wanted = np.ones(len(scenes), bool) if differences is None else differences > 0
    for key, level in query.items():
        if key.startswith("is.") and key[3:] in scenes:
            is_wanted &= (scenes[key[3:]] == level).to_numpy()
    if text := query.get("name"):
        is_wanted &= scenes["scene"].str.contains(text, case=False, regex=False).to_numpy(bool)
    if label := query.get("class"):
        has_it = (events["reference_label"] == label) | (events["estimate_label"] == label)
        is_wanted &= np.bincount(events["row"], has_it, len(scenes)) > 0
    system = query.get("system")
    scores = np.asarray(results.scores[system] if system in results.systems else _mean(results))
    if least := query.get("least"):
        is_wanted &= scores >= float(least)
    if most := query.get("most"):
        is_wanted &= scores <= float(most)
    return is_wanted


def _mean(results: Results) -> Any:
    return results.scores.mean(axis=1)


def _sort_keys(results: Results, sort: str) -> Floats:
    """`sort` is `score.SYSTEM` or the name of a column. NaN comes last either way."""
    if sort.startswith("score.") and sort[6:] in results.systems:
        return results.scores[sort[6:]].to_numpy()
    if sort not in results.scenes:
        raise SedbenchError(f"There is no column '{sort}' to sort by.")
    return Factor.of(sort, results.scenes[sort].tolist()).codes.astype(float)


def _disagreements(results: Results, a: str, b: str) -> Floats:
    """For each scene, the detections of either system that the other has no equal of.

    An equal has the same class, overlaps it, and is a hit if and only if it is one.
    """
    events: Any = results.events
    events = events[events["system"].isin([a, b]) & (events["estimate_label"] != "")]
    kinds = [events["row"], events["estimate_label"], events["outcome"] == "hit"]
    lane = pd.MultiIndex.from_arrays(kinds).factorize()[0] if len(events) else np.zeros(0)
    times = np.nan_to_num(events[["estimate_onset", "estimate_offset"]].to_numpy(), posinf=1).T
    onset, offset = times + lane * (times.max(initial=0) + 1)  # each lane has a stretch of its own
    is_first, is_alone = (events["system"] == a).to_numpy(), np.zeros(len(events), bool)
    for own in is_first, ~is_first:
        order = np.argsort(onset[~own])
        reach = np.append(-1, np.maximum.accumulate(offset[~own][order]))
        is_alone[own] = (
            reach[np.searchsorted(onset[~own][order], offset[own], "right")] < onset[own]
        )
    return np.bincount(events["row"], is_alone & (a != b), len(results.scenes)).astype(float)
