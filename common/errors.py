"""The one error that users see, and the words that go with it."""

import difflib
import re
from collections.abc import Iterable


class SedbenchError(Exception):
    """A fault in what the user gave. The message names the file or key and needs no traceback."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, led by a space, that offers the nearest known name or else lists them."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    wanted = name.casefold()
    for nearest in difflib.get_close_matches(wanted, spellings, n=10, cutoff=0.5):
        if _could_be_meant(wanted, nearest):
            return f" Did you mean '{spellings[nearest]}'?"
    return f" Known: {listing(sorted(spellings.values()), most=60)}." if spellings else ""


def _could_be_meant(given: str, known: str) -> bool:
    """A slip of the keys, or a part of the name. Another word that merely looks alike is not."""
    shorter, longer = sorted((given, known), key=len)
    alike = sum(
        block.size for block in difflib.SequenceMatcher(None, given, known).get_matching_blocks()
    )
    is_part = longer.startswith(shorter) or shorter in re.split(r"[\W_]+", longer)
    return len(longer) - alike <= 1 + len(longer) // 8 or (len(shorter) > 2 and is_part)


def as_sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def counted(count: int, noun: str) -> str:
    """A number with its noun: 1 class, 2,000 scenes."""
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def listing(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and a count of the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
