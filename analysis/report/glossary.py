"""The report's terms, each explained where it first appears."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .document import Block, Bullets, Note, Picture, Section, Table

_TERMS = {
    r"\brepeats?\b": "A repeat is the study done once, with its own training of each system.",
    r"\blayouts?\b": "A layout says which sound starts when. One layout is mixed at every level of "
    "a factor such as EBR, and its scenes count as one observation.",
    r"\bEBR\b": "EBR is the event-to-background ratio: how many decibels an event is louder than "
    "the background under it.",
    r"\bnec\b": "nec is the number of events of each class in a scene.",
    r"\b(mono|poly)\b": "In a mono scene no events overlap, and in a poly scene they may.",
    r"\bp_gg\b": "p_gg is the p value after the Greenhouse-Geisser correction, which allows for "
    "some differences varying more than others. Below .05, an effect is called significant.",
    r"\bcollar\b": "The collar is how far a detection's onset may lie from the event's, for it to "
    "count as a hit.",
    r"\bPSDS\b": "PSDS is the polyphonic sound detection score: the share of events that are "
    "found, averaged over rates of up to 100 false alarms an hour.",
    r"Kendall's τ": "Kendall's τ is 1 if two rankings have the same order, and -1 for the reverse.",
    r"\bTukey": "Tukey-Kramer's method and Holm's allow for many pairs being tested at once.",
}


def with_explanations(
    warnings: Sequence[str], sections: Sequence[Section]
) -> tuple[list[Block], list[Section]]:
    """Add a note after each warning or block that is the first to use a term."""
    unexplained = dict(_TERMS)

    def explained(blocks: Sequence[Block]) -> Iterator[Block]:
        for block in blocks:
            yield block
            text = _text_of(block)
            if found := [term for term in unexplained if re.search(term, text)]:
                yield Note(" ".join(map(unexplained.pop, found)))

    first = list(explained(warnings))
    return first, [replace(each, blocks=list(explained(each.blocks))) for each in sections]


def _text_of(block: Block) -> str:
    if isinstance(block, Bullets):
        return " ".join([*block.topics, *block.items])
    if isinstance(block, Table):
        return " ".join([block.caption, *block.shown])
    if isinstance(block, Picture):
        return block.caption
    return block if isinstance(block, str) else ""
