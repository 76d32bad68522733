"""When two labels are one class."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache


@lru_cache(maxsize=4096)
def name_key(label: str) -> str:
    """What two spellings of one name share."""
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())


def respelling(rename: Mapping[str, str], known: Iterable[str] = ()) -> Callable[[str], str]:
    """Renames a label, and spells it as it is known, or else as it was first met."""
    targets = {name_key(old): new for old, new in rename.items()}
    spellings = {name_key(label): label for label in known}

    def respelt(label: str) -> str:
        label = targets.get(name_key(label), label).strip()
        return spellings.setdefault(name_key(label), label)

    return respelt
