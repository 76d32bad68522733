"""Decoders that need no tuning: a system's fixed thresholds, or those of a saved model."""

from collections.abc import Sequence
from dataclasses import replace

from ...common.errors import SedbenchError, listing, suggestion
from ...common.labels import name_key
from .decoder import Decoder
from .renaming import Renaming
from .systems.bundled_kinds import SavedModel
from .systems.system import System


def fixed_decoder(system: System, classes: Sequence[str]) -> Decoder:
    """The decoder of a system that has a `threshold`, and scores for these classes."""
    assert system.threshold is not None
    thresholds: dict[str, float]
    if isinstance(system.threshold, dict):
        thresholds = _for_each_class(system.threshold, classes)
    else:
        thresholds = dict.fromkeys(classes, system.threshold)
    return Decoder(thresholds, **(system.smoothing.model_dump() if system.smoothing else {}))


def _for_each_class(given: dict[str, float], classes: Sequence[str]) -> dict[str, float]:
    known = set(map(name_key, classes))
    for name in given:
        if name_key(name) not in known:
            raise SedbenchError(f"it has no scores for '{name}'.{suggestion(name, classes)}")
    by_key = {name_key(name): value for name, value in given.items()}
    if missing := [name for name in classes if name_key(name) not in by_key]:
        raise SedbenchError(f"there is no threshold for {listing(map(repr, missing))}")
    return {name: by_key[name_key(name)] for name in classes}


def saved_decoder(model: SavedModel, renaming: Renaming | None) -> Decoder:
    try:
        decoder = Decoder(**model.description.decoder or {})
    except TypeError:
        raise SedbenchError(f"{model.path} is not a whole saved model: it has no decoder") from None
    if not renaming:
        return decoder
    columns, values = renaming.columns(list(decoder.thresholds)), list(decoder.thresholds.values())
    if merged := [name for name, own in columns.items() if len(own) > 1]:
        raise SedbenchError(
            f"the labels that become '{merged[0]}' were each tuned apart. Give it a threshold"
        )
    return replace(decoder, thresholds={name: values[own[0]] for name, own in columns.items()})
