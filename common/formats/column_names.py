"""The one list of what people call their columns, and a header in which to look them up."""

import re
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache

from ..errors import SedbenchError, suggestion
from .cells import column_key

# Within a role, an earlier name wins over a later one.
_NAMES = {
    "onset": "onset event_onset onset_time start_time begin_time start begin tmin from time",
    "offset": "offset event_offset offset_time end_time stop_time end stop finish tmax to",
    "duration": "duration event_duration length dur seconds",
    "label": "event_label label class class_name event_class scene_label species common_name "
    "sound_event category",
    "free_label": "event annotation sound tag text description name scientific_name",
    "file": "filename file_name file audio_file audio_filename slice_file_name begin_file clip "
    "audio_id segment_id path file_path audio fname file_id clip_id clip_name audio_name "
    "audio_path begin_path wav wav_name wav_file video_id ytid recording recording_id scene",
    "origin": "recording location identifier source src_file fsid group",
    "confidence": "confidence probability prob conf score",
    "low": "low_freq_hz low_freq low_frequency_hz low_frequency low_hz freq_low min_freq fmin",
    "high": "high_freq_hz high_freq high_frequency_hz high_frequency high_hz freq_high max_freq "
    "fmax",
    "presence": "present presence is_present",
    "system": "system model detector method algorithm system_name model_name",
}
_RANKS = {
    role: {name.replace("_", ""): rank for rank, name in enumerate(names.split())}
    for role, names in _NAMES.items()
}
_UNIT = re.compile(r"(?:_in)?_(s|secs?|seconds|ms|msec|milliseconds|min|minutes)$")
_SECONDS_PER_UNIT = {"ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3, "min": 60, "minutes": 60}

NO_COLUMN = "none"
"""Given for a role, this says that no column has it."""


class Header:
    """A table's column names. `chosen` gives some roles a column, by its name or number from 1."""

    def __init__(self, names: Sequence[str], chosen: Mapping[str, str] | None = None) -> None:
        self.names, self.chosen = list(names), chosen or {}
        self._words = [_word_and_unit(name)[0] for name in names]

    def has(self, *roles: str) -> bool:
        """Whether a column has a usual name for one of these roles."""
        return any(not _RANKS[role].keys().isdisjoint(self._words) for role in roles)

    def named(self, *names: str) -> int | None:
        """The column with the first of these names, whatever its spelling and its unit."""
        words = (_word_and_unit(name)[0] for name in names)
        return next((self._words.index(word) for word in words if word in self._words), None)

    def find(self, role: str, *first: str, but: Container[int | None] = ()) -> int | None:
        """The column for a role. The names in `first` win over the usual ones."""
        if role in self.chosen:
            return self._chosen_column(self.chosen[role])
        if (column := self.named(*first)) is not None:
            return column
        ranks = _RANKS[role]
        options = [i for i, word in enumerate(self._words) if word in ranks and i not in but]
        column = min(options, key=lambda i: ranks[self._words[i]], default=None)
        if column is not None:
            names = [column_key(self.names[i]) for i in options]
            if names.count(column_key(self.names[column])) > 1:
                raise SedbenchError(f"two columns are named '{self.names[column]}'.")
        return column

    def seconds_per_unit(self, column: int) -> float:
        return _word_and_unit(self.names[column])[1] if column < len(self.names) else 1.0

    def _chosen_column(self, name: str) -> int | None:
        keys = list(map(column_key, self.names))
        if column_key(name) in keys:
            return keys.index(column_key(name))
        if name.isdecimal() and int(name):
            return int(name) - 1
        if name.lower() == NO_COLUMN:
            return None
        raise SedbenchError(f"there is no column '{name}'.{suggestion(name, self.names)}")


@lru_cache(maxsize=1024)
def _word_and_unit(name: str) -> tuple[str, float]:
    key = column_key(name)
    if unit := _UNIT.search(key):
        return key[: unit.start()].replace("_", ""), _SECONDS_PER_UNIT.get(unit[1], 1.0)
    return key.replace("_", ""), 1.0
