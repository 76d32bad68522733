"""Categorical columns, and how they cross."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..common.formats.cells import parse_number
from ..common.scene_settings import SCENE_KEYS, SOUNDS_PER_CLASS
from .arrays import Flags, Indices

PAPER_FACTORS = ("polyphony", "ebr", "nec")

_UNITS = {key.name: key.unit for key in SCENE_KEYS if key.unit}
_DECIMAL = re.compile(r"[-+\N{MINUS SIGN}]?[0-9]{1,15}([.,][0-9]+)?")


@dataclass(frozen=True)
class Factor:
    """A level for each row, as its position in `levels`. Every level occurs."""

    name: str
    levels: list[str]
    codes: Indices

    @classmethod
    def of(cls, name: str, texts: Sequence[str]) -> Self:
        """Levels are sorted, so that the order of rows never shows in a result."""
        levels = sorted(set(texts), key=_order)
        positions = {level: position for position, level in enumerate(levels)}
        return cls(name, levels, np.array([positions[text] for text in texts], np.intp))

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def is_numeric(self) -> bool:
        return all(map(_DECIMAL.fullmatch, self.levels))

    def level(self, row: int) -> str:
        return self.levels[self.codes[row]]

    def at(self, rows: Indices | Flags) -> Self:
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return type(self)(self.name, [self.levels[code] for code in used], codes)

    def among(self, levels: Sequence[str]) -> Flags:
        return np.array([level in levels for level in self.levels])[self.codes]

    def varies_within(self, other: "Factor") -> bool:
        return cells([other, self], len(self.codes)).max() >= len(other)


def cells(factors: Sequence[Factor], rows: int) -> Indices:
    """Each row's rank among the combinations of levels that occur, the last factor fastest."""
    codes = np.zeros(rows, np.intp)
    for factor in factors:
        codes = np.unique(codes * len(factor) + factor.codes, return_inverse=True)[1]
    return codes


def crossed(*factors: Factor) -> bool:
    """Whether every combination of levels occurs."""
    return cells(factors, len(factors[0].codes)).max() + 1 == math.prod(map(len, factors))


def first_rows(codes: Indices) -> Indices:
    return np.unique(codes, return_index=True)[1]


def plain_levels(texts: Sequence[str]) -> list[str]:
    """The levels in one spelling, so that 6, +6, 6.0 and 6,00 are the same level."""
    numbers = {t: f"{parse_number(t) + 0:.15g}" for t in set(texts) if _DECIMAL.fullmatch(t)}
    return [numbers.get(text, text) for text in texts]


def describe(factor: str, *levels: str) -> str:
    """A level in the words of a sentence, such as "EBR -6 dB", "nec 3" or "mono"."""
    text = ", ".join(levels)
    if factor == "polyphony" and set(levels) <= {"mono", "poly"}:
        return text
    if factor == SOUNDS_PER_CLASS:
        return f"{text} per class"
    return f"{'EBR' if factor == 'ebr' else factor} {text}{unit(factor, levels)}"


def unit(factor: str, levels: Sequence[str]) -> str:
    """The unit of a numeric recipe key, with a space before it. Other factors have none."""
    has_unit = factor in _UNITS and (factor == "ebr" or all(map(_DECIMAL.fullmatch, levels)))
    return f" {_UNITS[factor]}" if has_unit else ""


def _order(level: str) -> tuple[float, str, str]:
    return parse_number(level) if _DECIMAL.fullmatch(level) else -math.inf, level.casefold(), level
