"""The answer, in plain sentences."""

from collections.abc import Iterator

from ..comparison import Comparison
from ..inputs.matches import Matches
from ..statistics.designs import Design
from ..statistics.estimates import Pair
from ..statistics.ranking import friedman
from ..verdict import Check
from .advice import Advice
from .agreement import agreement_sentences
from .cautions import caveats, scope
from .claims import factor_claims, thresholds
from .classes import weakest_class
from .conditions import losses_at_a_glance
from .document import Blocks, Heading
from .result_tables import ranking_table
from .thresholds import range_sentence
from .wording import f_test, joined, lead, p_value, statistic


def summary(
    comparison: Comparison, advice: Advice | None, check: Check | None, matches: Matches | None
) -> Blocks:
    has_errors = comparison.overall.has_errors
    yield from losses_at_a_glance(comparison)
    limit = ["The ranking is by the mean over all conditions."] if comparison.losses else []
    if not comparison.is_repeated:
        limit.append("For these trained models on these sounds:")
    yield " ".join([*limit, *_winner(comparison), *_against_baseline(comparison)])
    if check:
        yield check.sentence(comparison)
    yield ranking_table(comparison)
    yield from weakest_class(comparison, matches)
    if comparison.real:
        yield " ".join(agreement_sentences(comparison))
    if comparison.designs and has_errors:
        if comparison.overall.pairs:
            yield _omnibus(comparison, comparison.designs.layout)
        if claims := comparison.designs.claims:
            yield Heading(
                f"Which factors matter{'' if comparison.is_repeated else ' to these models'}"
            )
            yield factor_claims(claims)
        if comparison.curves:
            yield thresholds(comparison)
        if comparison.ranges:
            yield range_sentence(comparison)
    if advice:
        yield Heading("How large a study must be")
        yield advice.text
    if has_errors:
        yield Heading("What this covers")
        yield " ".join([scope(comparison), *caveats(comparison)])


def _winner(comparison: Comparison) -> Iterator[str]:
    metric, overall = comparison.metric, comparison.overall
    best, *others = comparison.ranking
    score = metric.score(best.mean)
    if not others:
        yield f"{best.system} scores {score}. There is no other system to compare it with."
        return
    if not any(pair.difference or pair.se for pair in overall.pairs):
        yield f"All {len(others) + 1} systems score the same, {score}."
        return
    pairs = [overall.pair(best.system, other.system) for other in others]
    tied = [pair.b for pair in pairs if not pair.differs]
    if not overall.has_errors:
        yield f"{best.system} has the best score, {score}, which may be chance."
    elif not tied:
        noun = "system" if comparison.is_repeated else "model"
        title = f"best of {len(others) + 1} {noun}s" if len(others) > 1 else f"better {noun}"
        yield f"{best.system} is the {title}, at {score}."
        yield f"It leads {pairs[0].b} by {lead(pairs[0], metric)}, which is significant."
        yield from _wins(comparison, pairs[0])
    elif any(pair.differs for pair in overall.pairs):
        yield f"{best.system} has the best score, {score}, but cannot be told from {joined(tied)}:"
        yield f"{'those leads are' if len(tied) > 1 else 'that lead is'} not significant."
        if beaten := len(others) - len(tied):
            yield f"It is significantly better than the other {beaten if beaten > 1 else 'system'}."
    else:
        yield f"No two systems differ significantly. {best.system} has the best score, {score},"
        yield f"and its lead over {pairs[0].b} is {lead(pairs[0], metric)}."
        yield from _wins(comparison, pairs[0])


def _wins(comparison: Comparison, pair: Pair) -> Iterator[str]:
    if comparison.is_repeated:
        wins, contests = comparison.wins(pair.a, pair.b)
        what = "pairings of their trained models" if comparison.scores.has_seeds else "repeats"
        yield f"It beat {pair.b} in {wins} of {contests} {what}."


def _against_baseline(comparison: Comparison) -> Iterator[str]:
    baseline, ranked = comparison.baseline, comparison.ranked
    if baseline is None or len(ranked) < 3 or not comparison.overall.has_errors:
        return
    place = ranked.index(baseline)
    better, worse = (
        [name for name in names if comparison.overall.pair(name, baseline).differs]
        for names in (ranked[:place], ranked[place + 1 :])
    )
    if len(better) == len(ranked) - 1:
        yield f"All the others beat the baseline, {baseline}."
        return
    beaters = f"{len(better)} systems" if len(better) > 3 else joined(better) or "no system"
    yield f"The baseline, {baseline}, is beaten by {beaters}"
    yield f"and beats {len(worse) if len(worse) > 3 else joined(worse) or 'none'}."


def _omnibus(comparison: Comparison, layout: Design) -> str:
    effect = layout.model.effect("system")
    verdict = "differ" if effect.is_significant else "do not differ significantly"
    noun = "systems" if comparison.is_repeated else "trained models"
    sentence = f"Taken together, the {noun} {verdict}: {f_test(effect)}."
    if not effect.is_significant and any(pair.differs for pair in layout.overall.pairs):
        sentence += " That test pools the spread of all, so it can miss a steady pair that differs."
    if comparison.scores.has_seeds:  # Friedman's test has no place for them
        return sentence
    ranks = friedman(layout.subject_means * comparison.metric.sign)
    if not ranks.chi2 >= 0:
        return sentence
    agrees = "agrees" if ranks.is_significant == effect.is_significant else "disagrees"
    if ranks.is_significant and comparison.order[0] not in ranks.best:
        agrees = f"favours {comparison.scores.systems[ranks.best[0]]} instead"
    return (
        f"{sentence} Friedman's test, which needs no normality, {agrees}: "
        f"χ²({ranks.df}) = {statistic(ranks.chi2)}, {p_value(ranks.p)}."
    )
