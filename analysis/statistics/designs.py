"""The designs that follow from a table's factors: the headline's, and the paper's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices, mean_by
from ..factors import Factor, cells, crossed, describe, first_rows
from ..inputs.scores import Scores
from .anova import RepeatedMeasures
from .estimates import Estimates
from .seeded_anova import SeededMeasures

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
        """[subject, model, each within factor]."""
        axes = [self.subject, *self.within]
        means = mean_by(cells(axes, len(self.scores.scene)), self.scores.models.values)
        return np.moveaxis(means.reshape(*map(len, axes), -1), -1, 1)

    @cached_property
    def group(self) -> Indices:
        """Each subject's combination of between levels."""
        return cells(self.between, len(self.scores.scene))[first_rows(self.subject.codes)]

    @cached_property
    def model(self) -> RepeatedMeasures:
        within = {"system": self.scores.systems} | {f.name: f.levels for f in self.within}
        between = {factor.name: factor.levels for factor in self.between}
        if self.scores.has_seeds:
            return SeededMeasures(self.cube, self.scores.models.system, within, between, self.group)
        return RepeatedMeasures(self.cube, within, between, self.group)

    @property
    def subject_means(self) -> Floats:
        """[subject, model]"""
        return self.cube.reshape(*self.cube.shape[:2], -1).mean(axis=2)

    @property
    def observed(self) -> Floats:
        """[repeat, model]: each trained model's score."""
        if self.subject.name == "repeat":
            return self.subject_means
        return mean_by(self.group, self.subject_means).mean(axis=0, keepdims=True)

    @property
    def weights_scenes_equally(self) -> bool:
        """If not, its groups or cells count equally, and hold different numbers of scenes."""
        axes = [self.subject, *self.within]
        sizes = np.bincount(cells(axes, len(self.scores.scene))), np.bincount(self.group)
        return all(each.min() == each.max() for each in sizes)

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
    scores: Scores
    layout: Design
    """The headline's design. Its subjects are the repeats, or else the layouts."""
    nested: dict[str, str]
    """For each factor that does not cross with the rest, the one within which it is analysed."""
    claims: list[tuple[str, Design]] = field(default_factory=list)
    """Each factor with a design on which the headline may speak about it."""
    paper: list[Design] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def headline(self) -> list[Design]:
        return [self.layout, *(design for _, design in self.claims if design is not self.layout)]

    def panels(self, factor: str) -> list[Design]:
        """The paper's panels for a factor, with the headline's subjects for honest intervals."""
        scores = self.layout.scores
        each = (d for d in _by_one_factor(scores, self) if d.about == factor)
        panels = [replace(design, subject=design.scores.subject) for design in each]
        panels = [design for design in panels if design.overall.has_errors]
        covered = [design.where for design in panels]
        claimed = [design for name, design in self.claims if name == factor]
        return panels + [d for d in claimed if not panels or (d.where and d.where not in covered)]

    def nested_in(self, factor: str) -> list[str]:
        return [inner for inner, outer in self.nested.items() if outer == factor]

    def __iter__(self) -> Iterator[Design]:
        return iter([*self.paper, *self.headline])


def find_designs(scores: Scores) -> Designs:
    """The designs that suit the scores. In a repeated study, the subjects are the repeats."""
    scores.check_defined()
    whole, scores = scores, replace(scores, subject=scores.repeat or scores.subject)
    layout = layout_design(scores)
    left_out = [factor for name, factor in scores.factors.items() if name not in layout.factors]
    outers = {factor.name: _outer(factor, layout) for factor in left_out}
    designs = Designs(whole, layout, {name: outer.name for name, outer in outers.items() if outer})
    for name in scores.factors:
        _add_claims(designs, name)
    _add_paper(designs)
    return designs


def layout_design(scores: Scores) -> Design:
    return _on_layouts("", scores, {}, "system")


def _on_layouts(
    name: str, scores: Scores, where: Mapping[str, Sequence[str]], about: str
) -> Design:
    """The table's subjects, with as many factors as cross, starting from the one in question."""
    name = "_".join(filter(None, ["repeat" if scores.repeat else "layout", name]))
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
            _on_layouts(label, scores, where, name)
            for label, where in _splits(scores, name, designs.nested[name])
        ]
    elif shared or name not in designs.layout.factors:
        label = "_shared_".join([name, *shared])
        candidates = [_on_layouts(label, scores, shared, name)]
    else:
        candidates = [designs.layout]
    for design in candidates:
        if name in design.factors and design.overall.has_errors:
            designs.claims.append((name, design))
        else:
            designs.notes.append(_too_few(design, name))


def _add_paper(designs: Designs) -> None:
    """Lafay et al. had one repeat: systems alone, and then with each factor."""
    scores = designs.scores.of_repeat(0)
    for design in [Design("global", scores, scores.scene), *_by_one_factor(scores, designs)]:
        if design.model.df:
            designs.paper.append(design)
        elif design.about != "system" and not designs.scores.repeat:
            designs.notes.append(_too_few(design, design.about))


def _by_one_factor(scores: Scores, designs: Designs) -> list[Design]:
    """Polyphony over all scenes, and each other factor within each mode."""
    mode = "polyphony" if "polyphony" in designs.layout.factors else None
    candidates = []
    for name in scores.factors:
        outer = designs.nested.get(name, None if name == mode else mode)
        for label, where in _splits(scores, name, outer):
            part = scores.where(where)
            factor = part.factors[name]
            if not part.is_paired(factor):
                candidates.append(Design(label, part, part.scene, (), [factor], where, name))
            elif crossed(part.subject, factor):
                candidates.append(Design(label, part, part.subject, [factor], (), where, name))
    return candidates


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
    if design.subject.name == "repeat":
        return f"The repeats have different levels of {factor}{scope}, so it is not tested."
    return (
        f"Too few subjects to test {factor}{scope}: the number of {design.subject.name}s is "
        f"{len(design.subject)}. It needs more replications."
    )
