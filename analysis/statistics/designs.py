"""The designs that follow from a table's factors: the headline's, and the paper's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Floats, mean_by
from ..factors import Factor, cells, crossed, describe, first_rows
from ..inputs.scores import Scores
from .anova import RepeatedMeasures
from .estimates import Estimates

_MOST_GROUPS = 500


@dataclass(frozen=True)
class Design:
    """Systems are always a within factor. A subject's scenes in the same cell are averaged."""

    name: str
    scores: Scores
    subject: Factor
    within: Sequence[Factor] = ()
    between: Sequence[Factor] = ()
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The levels to which `scores` was narrowed."""
    about: str = "system"
    """The factor that the design is there to test."""

    @property
    def factors(self) -> list[str]:
        return [factor.name for factor in (*self.between, *self.within)]

    @property
    def scope(self) -> str:
        return "; ".join(describe(name, *levels) for name, levels in self.where.items())

    @cached_property
    def cube(self) -> Floats:
        """[subject, system, each within factor]."""
        axes = [self.subject, *self.within]
        means = mean_by(cells(axes, len(self.scores.scene)), self.scores.values)
        return np.moveaxis(means.reshape(*map(len, axes), -1), -1, 1)

    @cached_property
    def model(self) -> RepeatedMeasures:
        return RepeatedMeasures(
            self.cube,
            {"system": self.scores.systems} | {f.name: f.levels for f in self.within},
            {factor.name: factor.levels for factor in self.between},
            cells(self.between, len(self.scores.scene))[first_rows(self.subject.codes)],
        )

    @cached_property
    def overall(self) -> Estimates:
        return self.model.estimates("system")

    @cached_property
    def per_level(self) -> dict[tuple[str, str], Estimates]:
        """The systems at each level of each factor."""
        return {
            (name, level): self.model.estimates("system", {name: level})
            for name in self.factors
            for level in self.model.levels[name]
        }

    @cached_property
    def per_system(self) -> dict[str, Estimates]:
        """The levels of the factor in question, for each system."""
        systems = [] if self.about == "system" else self.scores.systems
        return {name: self.model.estimates(self.about, {"system": name}) for name in systems}


@dataclass
class Designs:
    layout: Design
    nested: dict[str, str]
    """For each factor that does not cross with the rest, the one within which it is analysed."""
    claims: list[tuple[str, Design]] = field(default_factory=list)
    """Each factor with a design on which the headline may speak about it."""
    paper: list[Design] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def headline(self) -> list[Design]:
        return [self.layout, *(design for _, design in self.claims if design is not self.layout)]

    def nested_in(self, factor: str) -> list[str]:
        return [inner for inner, outer in self.nested.items() if outer == factor]

    def __iter__(self) -> Iterator[Design]:
        return iter([*self.paper, *self.headline])


def find_designs(scores: Scores) -> Designs:
    scores.check_defined()
    layout = _on_layouts("layout", scores, {}, "system")
    left_out = [factor for name, factor in scores.factors.items() if name not in layout.factors]
    outers = {factor.name: _outer(factor, layout) for factor in left_out}
    designs = Designs(layout, {name: outer.name for name, outer in outers.items() if outer})
    for name in scores.factors:
        _add_claims(designs, name)
    _add_paper(designs)
    return designs


def _on_layouts(
    name: str, scores: Scores, where: Mapping[str, Sequence[str]], about: str
) -> Design:
    """Layouts as subjects, with as many factors as cross, starting from the one in question."""
    scores = scores.where(where)
    within: list[Factor] = []
    between: list[Factor] = []
    for factor in sorted(scores.factors.values(), key=lambda factor: factor.name != about):
        if scores.is_paired(factor):
            if crossed(scores.subject, *within, factor):
                within.append(factor)
            continue
        groups = math.prod(map(len, [*between, factor]))
        # Further factors must not use up the degrees of freedom that the first one needs.
        needed = 2 * groups if between else groups + 1
        if needed <= len(scores.subject) and groups <= _MOST_GROUPS and crossed(*between, factor):
            between.append(factor)
    return Design(name, scores, scores.subject, within, between, where, about)


def _outer(factor: Factor, layout: Design) -> Factor | None:
    """The factor within whose levels this one must be analysed, if there is one."""
    factors = layout.scores.factors
    earlier = list(factors)[: list(factors).index(factor.name)]
    for name in (*layout.factors, *earlier):
        if not crossed(factors[name], factor):
            return factors[name]
    alike = layout.within if layout.scores.is_paired(factor) else layout.between
    return None if crossed(*alike, factor) else alike[0]


def _add_claims(designs: Designs, name: str) -> None:
    scores = designs.layout.scores
    inner = designs.nested_in(name)
    shared = {other: _shared_levels(scores.factors[other], scores.factors[name]) for other in inner}
    if confounded := [other for other, levels in shared.items() if not levels]:
        designs.notes.append(
            f"The levels of {name} share no level of {confounded[0]}, so the effect of {name} "
            f"cannot be told from that of {confounded[0]}, and the summary makes no claim about it."
        )
        return
    if name in designs.nested:
        candidates = [
            _on_layouts(f"layout_{label}", scores, where, name)
            for label, where in _splits(scores, name, designs.nested[name])
        ]
    elif shared or name not in designs.layout.factors:
        label = "_shared_".join([name, *shared])
        candidates = [_on_layouts(f"layout_{label}", scores, shared, name)]
    else:
        candidates = [designs.layout]
    for design in candidates:
        if name in design.factors and design.model.df:
            designs.claims.append((name, design))
        else:
            designs.notes.append(_too_few(design, name))


def _add_paper(designs: Designs) -> None:
    """Lafay et al.: systems alone, then polyphony, then each other factor within each mode."""
    scores = designs.layout.scores
    mode = "polyphony" if "polyphony" in designs.layout.factors else None
    candidates = [Design("global", scores, scores.scene)]
    for name in scores.factors:
        outer = designs.nested.get(name, None if name == mode else mode)
        for label, where in _splits(scores, name, outer):
            part = scores.where(where)
            factor = part.factors[name]
            if not part.is_paired(factor):
                candidates.append(Design(label, part, part.scene, (), [factor], where, name))
            elif crossed(part.subject, factor):
                candidates.append(Design(label, part, part.subject, [factor], (), where, name))
    for design in candidates:
        if design.model.df:
            designs.paper.append(design)
        elif design.about != "system":
            designs.notes.append(_too_few(design, design.about))


def _splits(
    scores: Scores, name: str, outer: str | None
) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """A design's name and scenes for each level of `outer` within which the factor varies."""
    if outer is None:
        yield name, {}
        return
    factor = scores.factors[outer]
    prefix = f"{name}_{outer}" if factor.is_numeric else name
    for level in factor.levels:
        if len(scores.factors[name].at(factor.among([level]))) > 1:
            yield f"{prefix}_{level}", {outer: [level]}


def _shared_levels(inner: Factor, outer: Factor) -> list[str]:
    return [level for level in inner.levels if len(outer.at(inner.among([level]))) == len(outer)]


def _too_few(design: Design, factor: str) -> str:
    scope = f" ({design.scope})" if design.scope else ""
    return (
        f"Too few subjects to test {factor}{scope}: the number of {design.subject.name}s is "
        f"{len(design.subject)}. It needs more replications."
    )
