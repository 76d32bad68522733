"""Which clip and which class of the reference a name on the other side stands for."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...common.errors import SedbenchError, listing, suggestion
from ...common.events import EventTable, Indices
from ...common.files import caseless_tails, clip_name
from ...common.formats.event_files.unread_columns import refuse_unnamed_clips
from ...common.labels import name_key
from .inputs import UNNAMED

_SEVERAL = -1
_FULL_PATH = re.compile(r"([a-zA-Z]:)?[/\\]")


def align(reference: EventTable, estimate: EventTable) -> tuple[EventTable, EventTable]:
    """Both tables over the reference's clips and over one sorted list of classes."""
    refuse_unnamed_clips(reference.groupings, estimate.groupings)
    reference, estimate = with_shared_labels(reference, estimate)
    if estimate.files is not reference.files:
        file = pair_clips(reference.files, estimate.files)[estimate.file]
        estimate = replace(estimate, files=reference.files, file=file)
    return reference, estimate


def with_shared_labels(*tables: EventTable) -> Iterator[EventTable]:
    """The tables over one sorted list of classes, each spelt as in the first that has it."""
    spellings: dict[str, str] = {}
    for label in (label for events in tables for label in sorted(events.labels)):
        spellings.setdefault(name_key(label), label)
    index = {key: i for i, key in enumerate(sorted(spellings))}
    labels = [spellings[key] for key in index]
    for events in tables:
        if events.labels != labels:
            codes = np.array([index[name_key(label)] for label in events.labels], np.int64)
            events = replace(events, labels=labels, label=codes[events.label])
        yield events


def pair_clips(reference: Sequence[str], names: Sequence[str]) -> Indices:
    """The reference clip of each name. Every name must have one of its own."""
    if names == reference or (
        len(names) == len(reference) == 1 and UNNAMED in (*names, *reference)
    ):
        return np.arange(len(names))
    found = find_clips(reference, names)
    if unknown := [name for name, clip in zip(names, found) if clip < 0]:
        if unknown == [UNNAMED]:
            raise SedbenchError("The reference has several clips, and these events name none.")
        hint = suggestion(unknown[0], reference[:1000]) if len(reference) > 1 else ""
        raise SedbenchError(f"The reference has no clip {listing(unknown)}.{hint}")
    return found


def find_clips(clips: Sequence[str], names: Sequence[str]) -> Indices:
    """The index among `clips` of each name, or -1.

    A name that is not there as it stands may differ in letter case, or have more or fewer folders
    in front, as long as that leaves no doubt.
    """
    found, owner = np.full(len(names), -1), np.full(len(clips), -1)
    for own_keys, keys in _LIKENESSES:
        pending = np.flatnonzero(found < 0)
        if not len(pending):
            break
        index: dict[str, int] = {}
        for clip, name in enumerate(clips):
            for key in own_keys(name):
                index[key] = _SEVERAL if key in index else clip
        for row in pending.data:
            name = names[row]
            key = next((key for key in keys(name) if key in index), None)
            if key is None:
                continue
            if (clip := index[key]) == _SEVERAL:
                options = listing(other for other in clips if key in own_keys(other))
                raise SedbenchError(f"The clip '{name}' could be any of {options}.")
            if owner[clip] >= 0 and names[owner[clip]] != name:
                raise SedbenchError(
                    f"'{names[owner[clip]]}' and '{name}' could both be the clip '{clips[clip]}'."
                )
            found[row], owner[clip] = clip, row
    return found


def _exact(name: str) -> Iterable[str]:
    return (clip_name(name),)


def _caseless(name: str) -> Iterable[str]:
    return (name_key(clip_name(name)),)


def _tails_of_a_full_path(name: str) -> Iterable[str]:
    """The endings of a full path that keep its last folder, which two machines may share."""
    return caseless_tails(name)[:-1] if _FULL_PATH.match(name) else ()


_Keys = Callable[[str], Iterable[str]]
_LIKENESSES: list[tuple[_Keys, _Keys]] = [
    (_exact, _exact),
    (_caseless, caseless_tails),
    (caseless_tails, _caseless),
    (_tails_of_a_full_path, _tails_of_a_full_path),
]
