"""What limits a verdict: warnings about the input, and what the tests cover."""

import math
from collections.abc import Iterator

from ...common.errors import as_sentence, counted
from ..comparison import Comparison
from .coverage import partial_systems
from .false_alarms import rate_warnings
from .study_sentences import backgrounds, scored_classes, seen_in_training, what_is_drawn
from .wording import joined


def warnings(comparison: Comparison) -> list[str]:
    """What must be read before the results."""
    scores, info = comparison.scores, comparison.run.info
    found = [
        f"{system} failed and is not ranked: {as_sentence(failure.error.strip())}"
        + (f" See {failure.log}." if failure.log else "")
        for system, failure in info.failures.items()
    ]
    found += [
        f"The training material of {system} is unknown, since sedbench 0.1.0 saved it. If it "
        "learnt from sounds of this test, its score is too high."
        for system in info.unknown_material
        if system in scores.systems
    ]
    found += partial_systems(comparison)
    found += rate_warnings(comparison)
    if not comparison.overall.has_errors:
        found.append(
            f"Too few subjects: there is only one {scores.subject.name}, so nothing can be tested "
            "and no score has an interval."
        )
    elif comparison.is_pooled and not scores.repeat and len(scores.subject) < 10:
        found.append(
            f"With only {counted(len(scores.subject), scores.subject.name)} to resample, the "
            "intervals and p values are rough."
        )
    found += _on_repeats(comparison)
    if comparison.pooling and (gap := _disagreement(comparison)):
        found.append(gap)
    designs = comparison.designs
    return (
        found + scores.notes + (designs.notes if designs and comparison.overall.has_errors else [])
    )


def _on_repeats(comparison: Comparison) -> Iterator[str]:
    info = comparison.run.info
    if info.repeats and len(info.repeats) < info.planned_repeats:
        yield (
            f"Only {len(info.repeats)} of {info.planned_repeats} repeats are finished. Give the "
            "command again to do the rest."
        )
    single = [name for name in comparison.ranked if len(comparison.repeats_of(name)) == 1]
    if comparison.is_repeated and single:
        yield f"For {joined(single)}, which was trained once, only that one model is judged."


def _disagreement(comparison: Comparison) -> str:
    metric = comparison.metric
    for standing in comparison.ranking:
        stated = comparison.run.mean_summary(standing.system).get(metric.name, math.nan)
        if not math.isnan(stated) and not math.isclose(stated, standing.mean, abs_tol=1e-6):
            return (
                f"summary.json gives {standing.system} {metric.score(stated)}, but its counts pool "
                f"to {metric.score(standing.mean)}, which is used here. They differ under "
                "sed_eval's convention, and once scenes have been removed."
            )
    return ""


def caveats(comparison: Comparison) -> Iterator[str]:
    """What about a run's material bears most on its scores."""
    yield from backgrounds(comparison)
    yield from scored_classes(comparison)
    yield from seen_in_training(comparison)
    if parts := comparison.run.info.synthetic:
        yield f"The {joined(parts)} are synthetic, so the ranking may differ on recorded audio."


def scope(comparison: Comparison) -> str:
    scores = comparison.scores
    if scores.repeat:
        return (
            f"The intervals and tests speak about doing the study again{what_is_drawn(comparison)}."
            " They do not cover other collections of sounds."
        )
    drawn = (
        f"more {scores.subject.name}s like these"
        if comparison.is_pooled
        else "new scenes drawn from these same sounds and backgrounds"
    )
    if scores.has_seeds:
        also = f", and about {drawn}" if comparison.overall.df else ""
        return (
            f"The intervals and tests speak about training again from another seed{also}. They do "
            "not cover other training material."
        )
    return (
        f"The intervals and tests speak about {drawn}, and about one training run of each system. "
        "They do not say which method is better: for that, the study must be repeated."
    )
