"""The analysis as Lafay et al. did it, in their sections 3.2 and 5."""

from operator import itemgetter

from ..comparison import Comparison
from ..factors import describe
from ..statistics.anova import Effect
from ..statistics.designs import Design
from ..statistics.distributions import ALPHA
from ..statistics.estimates import Estimates
from ..statistics.ranking import Standing, rank
from .document import Blocks, Bullets, Heading, Row, Table
from .result_tables import anova_table, pairs_table
from .results import describe_design
from .wording import f_test, factor_name, joined


def paper_analysis(comparison: Comparison) -> Blocks:
    designs = comparison.designs.paper if comparison.designs else []
    designs = [design for design in designs if design.model.effects]
    if not designs or not comparison.scores.factors:
        return
    scores = comparison.scores.of_repeat(0)
    yield (
        "This section follows Lafay, Benetos and Lagrange's analysis of DCASE 2016 task 2, so that "
        "its numbers can stand beside theirs: p_gg where Mauchly's test rejects sphericity or is "
        "undefined, and Tukey-Kramer alone for pairs."
    )
    if comparison.is_repeated:
        yield (
            f"Like theirs, it has one {comparison.repeat_word} only, the first. It speaks of those "
            "trained models, and the summary speaks of the systems."
        )
    if len(scores.subject) < len(scores.scene):
        yield (
            f"Its designs with scenes as subjects treat {len(scores.scene):,} scenes as "
            f"independent, although they are versions of only {len(scores.subject):,} "
            f"{scores.subject.name}s. They can find differences that are not there. Where they "
            "disagree with the summary, trust the summary."
        )
    baseline_rows: list[Row] = []
    level_rows: list[Row] = []
    for design in designs:
        title = "All scenes" if design.about == "system" else f"By {factor_name(design.about)}"
        yield Heading(f"{title}, {design.scope}" if design.scope else title)
        findings = list(map(_result, design.model.effects))
        if design.about == "system":
            findings += _groups(comparison, design.overall)
        elif design.within:
            findings += _against_baseline(comparison, design, baseline_rows)
        else:
            findings += _level_changes(comparison, design, level_rows)
        yield f"Design {design.name}: {describe_design(design)}."
        yield Bullets(findings)
    yield Heading("Tables")
    yield anova_table("anova_paper", "The paper's designs.", designs, folded=True)
    if len(scores.systems) > 1:
        yield _letters_table(comparison, designs)
    if baseline_rows:
        caption = "Each system against the baseline, at each level of the paired factors."
        yield pairs_table("against_baseline", caption, baseline_rows, scores.metric)
    if level_rows:
        caption = "The levels of the layout factors against each other, for each system."
        yield pairs_table("between_levels", caption, level_rows, scores.metric)


def _result(effect: Effect) -> str:
    name = " \N{MULTIPLICATION SIGN} ".join(map(factor_name, effect.effect.split(":")))
    undefined = effect.is_correctable and not effect.mauchly_p >= 0
    remark = " (Mauchly's test is undefined)" if undefined else ""
    return f"{name}: {f_test(effect, corrected=not effect.is_spherical)}{remark}."


def _by_tukey(comparison: Comparison, estimates: Estimates) -> list[Standing]:
    return rank(estimates, comparison.metric, lambda pair: pair.p < ALPHA)


def _groups(comparison: Comparison, estimates: Estimates) -> list[str]:
    groups: dict[str, list[Standing]] = {}
    for standing in _by_tukey(comparison, estimates):
        for letter in standing.letters:
            groups.setdefault(letter, []).append(standing)
    score = comparison.metric.score
    return [
        f"Group {letter}: {joined([member.system for member in members])} "
        f"({' to '.join(dict.fromkeys(score(members[end].mean) for end in (0, -1)))})."
        for letter, members in groups.items()
    ]


def _against_baseline(comparison: Comparison, design: Design, rows: list[Row]) -> list[str]:
    baseline = comparison.baseline
    others = [name for name in comparison.ranked if name != baseline]
    if baseline is None or not others:
        return []
    findings = []
    for (factor, level), estimates in design.per_level.items():
        pairs = [estimates.pair(name, baseline) for name in others]
        rows += [{"design": design.name, "level": level, **pair._asdict()} for pair in pairs]
        better = [p.a for p in pairs if p.p < ALPHA and p.difference * comparison.metric.sign > 0]
        findings.append(f"Better than the baseline at {describe(factor, level)}: ")
        findings[-1] += f"{joined(better) or 'none'}."
    return findings


def _level_changes(comparison: Comparison, design: Design, rows: list[Row]) -> list[str]:
    lower: dict[tuple[str, str], list[str]] = {}
    for system in comparison.ranked:
        for pair in design.per_system[system].pairs:
            rows.append({"design": design.name, "system": system, **pair._asdict()})
            if pair.p < ALPHA:
                falls = pair.difference * comparison.metric.sign < 0
                lower.setdefault((pair.a, pair.b) if falls else (pair.b, pair.a), []).append(system)
    return [
        f"Worse at {describe(design.about, worse)} than at {describe(design.about, better)}: "
        f"{joined(systems)}."
        for (worse, better), systems in sorted(lower.items())
    ] or [f"No single system differs between the levels of {factor_name(design.about)}."]


def _letters_table(comparison: Comparison, designs: list[Design]) -> Table:
    rows = [
        {"design": design.name, "level": level, **standing._asdict()}
        for design in designs
        for (_, level), estimates in {("", "all"): design.overall, **design.per_level}.items()
        for standing in _by_tukey(comparison, estimates)
    ]
    shown = {key.capitalize(): itemgetter(key) for key in ("design", "level", "system")} | {
        "Score": lambda row: comparison.metric.score(row["mean"]),
        "Group": itemgetter("group"),
    }
    caption = "Groups of systems that do not differ by Tukey-Kramer, overall and at each level."
    return Table("groups", caption, rows, shown, folded=True)
