"""Which clip and which class of the reference a name on the other side stands for."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...common.errors import SedbenchError, listing, suggestion
from ...common.events import EventTable, Indices
from ...common.files import clip_name
from .inputs import UNNAMED


@lru_cache(maxsize=4096)
def name_key(label: str) -> str:
    """What two spellings of one name share."""
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())


def align(reference: EventTable, estimate: EventTable) -> tuple[EventTable, EventTable]:
    """Both tables over the reference's clips and over one sorted list of classes."""
    spellings: dict[str, str] = {}
    for label in sorted(reference.labels) + sorted(estimate.labels):
        spellings.setdefault(name_key(label), label)
    index = {key: i for i, key in enumerate(sorted(spellings))}
    labels = [spellings[key] for key in index]

    def relabel(events: EventTable) -> EventTable:
        codes = np.array([index[name_key(label)] for label in events.labels], np.int64)
        return replace(events, labels=labels, label=codes[events.label])

    file = pair_clips(reference.files, estimate.files)[estimate.file]
    return relabel(reference), replace(relabel(estimate), files=reference.files, file=file)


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
    found = np.full(len(names), -1)
    owner: dict[int, str] = {}
    for own_keys, keys in _LIKENESSES:
        pending = np.flatnonzero(found < 0).tolist()
        if not pending:
            break
        index: dict[str, list[int]] = defaultdict(list)
        for clip, name in enumerate(clips):
            for key in own_keys(name):
                index[key].append(clip)
        for row in pending:
            name = names[row]
            alike = next((index[key] for key in keys(name) if key in index), [])
            if len(alike) > 1:
                options = listing(clips[clip] for clip in alike)
                raise SedbenchError(f"The clip '{name}' could be any of {options}.")
            for clip in alike:
                if owner.setdefault(clip, name) != name:
                    raise SedbenchError(
                        f"'{owner[clip]}' and '{name}' could both be the clip '{clips[clip]}'."
                    )
                found[row] = clip
    return found


def _exact(name: str) -> Iterable[str]:
    return (clip_name(name),)


def _caseless(name: str) -> Iterable[str]:
    return (name_key(clip_name(name)),)


def _tails(name: str) -> Iterable[str]:
    """The name with ever fewer of its folders."""
    parts = name_key(clip_name(name)).split("/")
    return ("/".join(parts[first:]) for first in range(len(parts)))


_Keys = Callable[[str], Iterable[str]]
_LIKENESSES: list[tuple[_Keys, _Keys]] = [
    (_exact, _exact),
    (_caseless, _tails),
    (_tails, _caseless),
]
