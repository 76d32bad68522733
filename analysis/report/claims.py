"""The summary's sentences on factors and on thresholds."""

import math
from collections.abc import Iterator

import numpy as np

from ..comparison import Comparison
from ..factors import describe
from ..statistics.designs import Design
from .document import Bullets
from .wording import f_test, factor_gloss, joined, lead


def factor_claims(claims: list[tuple[str, Design]]) -> Bullets:
    """The factors that matter come first."""
    claims = sorted(claims, key=lambda claim: not claim[1].model.effect(claim[0]).is_significant)
    return Bullets(
        [" ".join(_claim(factor, design)) for factor, design in claims],
        [factor_gloss(name) + (f", {d.scope} only" if d.scope else "") for name, d in claims],
    )


def _claim(factor: str, design: Design) -> Iterator[str]:
    model, metric = design.model, design.scores.metric
    levels, effect = model.estimates(factor), model.effect(factor)
    by_score = np.argsort(levels.values)
    first, last = (levels.means[at] for at in sorted(by_score[[0, -1]]))
    start, end = describe(factor, first.name), describe(factor, last.name)
    gap = lead(levels.pair(last.name, first.name), metric)
    if effect.is_significant:
        yield f"the score goes from {metric.score(first.mean)} at {start} to"
        yield f"{metric.score(last.mean)} at {end}, a difference of {gap}; {f_test(effect)}."
        if factor == "nec" and metric.measure == "f_macro" and last.mean > first.mean:
            yield "Class-wise F of a single scene tends to rise with nec for any detector."
    else:
        yield f"no overall effect was found. The levels lie within {gap}; {f_test(effect)}."
    if len(design.scores.systems) > 1 and model.effect(factor, "system").is_significant:
        changes = sorted(
            (model.estimates(factor, {"system": name}).pair(last.name, first.name).difference, name)
            for name in design.scores.systems
        )
        least, most = (f"{metric.change(d)} for {name}" for d, name in (changes[0], changes[-1]))
        yield f"Systems react differently: from {start} to {end}, the change ranges from {least}"
        yield f"to {most}; {f_test(model.effect(factor, 'system'))}."


def thresholds(comparison: Comparison) -> str:
    assert comparison.criterion is not None
    score, curves = comparison.metric.score(comparison.criterion), comparison.curves.values()
    reached = sorted((c.threshold, c.system) for c in curves if math.isfinite(c.threshold))
    sentences = []
    if reached:
        ends = (f"{level:z.1f} dB for {system}" for level, system in (reached[0], reached[-1]))
        span = f"{'runs from' if len(reached) > 1 else 'is'} {' to '.join(dict.fromkeys(ends))}"
        sentences.append(f"The EBR at which a system reaches {score} {span}.")
    for end, how_often in (-math.inf, "every"), (math.inf, "no"):
        if names := [curve.system for curve in curves if curve.threshold == end]:
            sentences.append(
                f"{score} is reached at {how_often} EBR of the sweep by {joined(names)}."
            )
    return " ".join(sentences)
