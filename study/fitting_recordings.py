"""A design that suits a folder of annotated recordings, for users who have written no recipe."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from ..benchmark.time_scale import class_lengths
from ..common.audio import audio_files
from ..common.errors import SedbenchError
from ..common.formats.annotations import annotations_beside
from ..common.formats.libraries.listing import Exclusions, table_of
from ..common.runtime.executor import Executor
from ..common.units import Decibels, Seconds, to_decibels
from ..simulator.library.backgrounds import has_times
from ..simulator.library.cuts import list_cuts
from ..simulator.library.recordings import AnnotatedRecording, read_recordings
from ..simulator.library.source_audio import read_sound, read_stretch
from ..simulator.recipe.tables import Recordings
from ..simulator.render.levels import rms
from .fitting_recipe import BUSIEST_SHARE

_AUDIO_FOLDERS = "audio", "sound", "recordings", "wav"
_ANNOTATION_FOLDERS = "annotations", "annotation", "meta", "labels", "tables"
_CUTS_TO_MEASURE = 200
_LEAST_EBR_STEP: Decibels = 4
_OVERLAP_THAT_MATTERS = 0.1


def recordings_in(folder: Path, annotations: Path | None) -> Recordings | None:
    """The folder's annotated recordings. None if it holds isolated sounds."""
    if annotations:
        return Recordings(audio=folder, annotations=annotations)
    if not folder.is_dir():
        return None
    inner = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    audio, tables = (
        next((inner[name] for name in names if name in inner), None)
        for names in (_AUDIO_FOLDERS, _ANNOTATION_FOLDERS)
    )
    if audio and tables and not table_of(folder):
        return Recordings(audio=audio, annotations=tables)
    files = audio_files(folder)
    beside = [path for path in annotations_beside(files).values() if has_times(path)]
    return Recordings(audio=folder) if 2 * len(beside) > len(files) else None


def fitting_recordings(given: Recordings, executor: Executor) -> dict[str, Any]:
    """Scenes whose levels and spacing are the recordings' own, and tolerances for their events."""
    recordings = read_recordings(given, Exclusions(), executor)
    lengths: dict[str, list[Seconds]] = defaultdict(list)
    for onset, offset, label in (event for each in recordings for event in each.events):
        lengths[label].append(offset - onset)
    if not lengths:
        raise SedbenchError(f"The annotations of {given.audio} hold no event.")
    shortest = class_lengths((label, each) for label, own in lengths.items() for each in own)[0]
    gaps = [b.onset - a.offset for each in recordings for a, b in pairwise(each.events)] or [0.1]
    gap = _rounded(float(np.quantile([max(each, 0.002) for each in gaps], 0.1).clip(0, 0.1)))
    overlaps = fmean(each < 0 for each in gaps) > _OVERLAP_THAT_MATTERS
    rate = round(median(each.sample_rate for each in recordings))
    one_of_each = sum(fmean(own) + gap for own in lengths.values())
    longest = max(float(np.quantile(own, 0.95)) for own in lengths.values())
    duration = 10 * math.ceil(max(3 * one_of_each / BUSIEST_SHARE, 6 * longest, 30 * shortest) / 10)
    most = max(3, min(12, int(duration * BUSIEST_SHARE / one_of_each)))
    return {
        "sample_rate": rate,
        "duration": duration,
        "ebr": _ebr_levels(recordings, rate),
        "polyphony": ["mono", "poly"] if overlaps else "mono",
        "nec": [max(1, most // 3), most],
        "gap": gap,
        "collar": min(0.2, _rounded(shortest / 2)),
        "segment": min(1.0, _rounded(2 * shortest)),
    }


def _ebr_levels(recordings: Sequence[AnnotatedRecording], rate: int) -> list[int]:
    """The EBRs of the faint, the usual and the loud events."""
    sounds = [cut.sound for cut in list_cuts(recordings, rate) if cut.sound]
    ebrs = []
    for sound in sounds[:: 1 + len(sounds) // _CUTS_TO_MEASURE]:
        assert sound.cut
        pauses = [read_stretch(sound.source, *span, rate) for span in sound.cut.ambience]
        event, ambience = rms(read_sound(sound, rate)), rms(np.concatenate(pauses))
        if event and ambience:
            ebrs.append(min(40, max(-12, to_decibels(event / ambience))))
    low, usual, high = np.quantile(ebrs or [0], [0.1, 0.5, 0.9]).round().astype(int).tolist()
    return [min(low, usual - _LEAST_EBR_STEP), usual, max(high, usual + _LEAST_EBR_STEP)]


def _rounded(seconds: Seconds) -> Seconds:
    return float(f"{seconds:.1g}")
