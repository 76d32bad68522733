"""When two labels are one class."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache

from .errors import SedbenchError, suggestion

UNLABELLED = "(unlabelled)"
"""The class of events from a file that marks only times."""

_WHOLE_FLOAT = re.compile(r"^(-?\d+)\.0+$")


@lru_cache(maxsize=4096)
def name_key(label: str) -> str:
    """What two spellings of one name share. pandas may have turned the class 3 into 3.0."""
    words = unicodedata.normalize("NFC", label).casefold().split()
    return _WHOLE_FLOAT.sub(r"\1", " ".join(words))


def respelling(rename: Mapping[str, str], known: Iterable[str] = ()) -> Callable[[str], str]:
    """Renames a label, and spells it as it is known, or else as it was first met."""
    targets = {name_key(old): new for old, new in rename.items()}
    spellings = {name_key(label): label for label in known}

    def respelt(label: str) -> str:
        label = targets.get(name_key(label), label).strip()
        return spellings.setdefault(name_key(label), label)

    return respelt


def check_classes(key: str, named: Iterable[str], labels: Collection[str]) -> None:
    """Refuse a class that the option `key` names and that is not among the `labels`."""
    known = set(map(name_key, labels))
    for name in named:
        if name_key(name) not in known:
            raise SedbenchError(f"{key}: there is no class '{name}'.{suggestion(name, labels)}")
