"""`analyze`: from a score table to a report."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...common.errors import SedbenchError, counted
from ...common.files import PathLike
from ...common.runtime.output import OutputFolder
from ..comparison import Comparison, compare
from ..inputs.matches import Matches
from ..inputs.run_folder import RunFolder
from ..inputs.sources import Opened, Source
from ..statistics.anova import Effect
from ..statistics.estimates import Pair
from ..verdict import Check, check_system, verdict
from . import export, results, totals
from .advice import advice_on_size
from .cautions import caveats, warnings
from .classes import classes
from .delays import delays
from .distractors import distractors
from .document import Blocks, Heading, Section
from .false_alarms import false_alarms
from .glossary import with_explanations
from .latex import latex_paragraph
from .listening import listening
from .methods import methods
from .paper import paper_analysis
from .plotting import house_style
from .real_recordings import agreement_sentences, real_recordings
from .result_tables import (
    effect_rows,
    estimate_families,
    level_pair_rows,
    mean_rows,
    pair_rows,
    ranking_table,
)
from .summary import summary
from .sweeps import sweeps


@dataclass(frozen=True)
class Report:
    path: Path
    """Of index.html."""
    comparison: Comparison
    check: Check | None = None

    def verdict(self) -> dict[str, Any]:
        """The content of verdict.json."""
        return verdict(self.comparison, self.check)

    def ranking_text(self) -> str:
        """The ranking for a terminal, with any warnings."""
        table = ranking_table(self.comparison)
        rows = [list(table.shown), *table.cells]
        widths = [max(map(len, column)) for column in zip(*rows)]
        aligns = [str.rjust if numeric else str.ljust for numeric in table.numeric]
        lines = [
            "  ".join(align(cell, width) for cell, width, align in zip(row, widths, aligns))
            for row in rows
        ]
        remarks = *warnings(self.comparison), *caveats(self.comparison)
        notes = [f"Note: {remark}" for remark in remarks]
        title, _, legend = table.caption.partition(". ")
        checked = [self.check.sentence(self.comparison)] if self.check else []
        real = list(agreement_sentences(self.comparison))
        return "\n".join([f"{title}:", *map(str.rstrip, lines), legend, *real, *notes, *checked])


def analyze(
    scores: Source,
    output: PathLike,
    *,
    metric: str | None = None,
    better: str | None = None,
    baseline: str | None = None,
    exclude: Sequence[str] = (),
    factors: Sequence[str] | None = None,
    difference: float | None = None,
    criterion: float | None = None,
    check: str | None = None,
    margin: float = 0,
    columns: Mapping[str, str] | None = None,
    audio: PathLike | None = None,
) -> Report:
    """Compare the systems of a table, a data frame or one or more runs, and write the report.

    `better` is "higher" or "lower", for a metric whose name does not tell. `check` names a system
    that must not be worse than the baseline by more than `margin`. That, the `difference` at which
    the advice on study size aims, and the `criterion` of EBR thresholds are in the table's units.
    `columns` names the column for `system` or `scene`, where it has no usual name. `audio` is a
    folder of the scored recordings, for examples to listen to.
    """
    comparison = compare(
        scores,
        metric=metric,
        better=better,
        baseline=baseline,
        exclude=exclude,
        factors=factors,
        criterion=criterion,
        columns=columns,
    )
    units = comparison.metric
    for name, value in ("difference to detect", difference), ("criterion", criterion):
        if value is not None and not (value > 0 and units.admits(value)):
            raise SedbenchError(f"The {name} is {value:g}. {units.advice_on_units}")
    if margin and check is None:
        raise SedbenchError("A margin needs a system to check. Name it with --check.")
    checked = None if check is None else check_system(comparison, check, margin)
    files = _files(comparison, difference, checked, audio)
    with OutputFolder(output, "analyze") as folder:
        export.write_files(folder, files)
    return Report(folder.path / "index.html", comparison, checked)


def publish_with_report(repeats: Sequence[OutputFolder]) -> Report:
    """Report on the results that a run's repeats have staged, and publish them all."""
    root = repeats[0].path
    run = RunFolder.open(root, {repeat.path: repeat.locate for repeat in repeats})
    table = run.folders[0].table("scores.csv", as_written=True)
    assert table is not None
    comparison = compare(Opened(table, run))
    files = _files(comparison)
    with OutputFolder(root / "report", "analyze") as folder:
        export.write_files(folder, files)
        for repeat in reversed(repeats):  # the first one's run.json lists the others
            repeat.publish()
    for published in run.folders:
        published.locate = None
    return Report(folder.path / "index.html", comparison)


def _files(
    comparison: Comparison,
    difference: float | None = None,
    check: Check | None = None,
    audio: PathLike | None = None,
) -> dict[str, bytes]:
    with house_style():
        difference = difference or comparison.metric.usual_difference
        sections = _sections(comparison, difference, check, audio)
    table, paragraph = comparison.scores, methods(comparison)
    title = f"{counted(len(table.systems), 'system')} on {counted(len(table.scene), 'scene')}"
    files = _statistics(comparison) | dict(export.attachments(sections))
    files["methods.txt"] = f"{paragraph}\n".encode()
    files["methods.tex"] = latex_paragraph(paragraph).encode()
    files["verdict.json"] = f"{json.dumps(verdict(comparison, check), indent=2)}\n".encode()
    cautions, sections = with_explanations(warnings(comparison), sections)
    files["index.html"] = export.page(
        files,
        title=title,
        metric=table.metric,
        synthetic=comparison.run.info.synthetic,
        warnings=cautions,
        sections=sections,
    )
    return files


def _sections(
    comparison: Comparison, difference: float, check: Check | None, audio: PathLike | None
) -> list[Section]:
    scores, advice = comparison.scores, advice_on_size(comparison, difference)
    table = comparison.run.table("matches.csv", scores.systems, every_repeat=False)
    matches = Matches.read(table, scores) if table else None
    contents = [
        ("summary", "Summary", summary(comparison, advice, check, matches)),
        ("real", "Real recordings", _real(comparison)),
        ("scores", "Scores", results.means(comparison)),
        ("pairs", "Pairs", results.pairs(comparison, advice)),
        ("sweeps", "Swept settings", sweeps(comparison)),
        ("classes", "Classes", classes(comparison, matches)),
        ("alarms", "False alarms", false_alarms(comparison)),
        ("delay", "Delay", delays(comparison, matches)),
        ("distractors", "Distractors", distractors(comparison)),
        ("errors", "What went wrong", listening(comparison, matches, audio)),
        ("pooled", "Pooled metrics", totals.pooled(comparison)),
        ("cost", "Cost", totals.cost(comparison)),
        ("anova", "ANOVA", results.variance(comparison)),
        ("paper", "The analysis of Lafay et al.", paper_analysis(comparison)),
        ("methods", "Methods", [methods(comparison)]),
    ]
    sections = [Section(anchor, title, list(blocks)) for anchor, title, blocks in contents]
    return [section for section in sections if section.blocks]


def _real(comparison: Comparison) -> Blocks:
    yield from real_recordings(comparison)
    if comparison.real and (blocks := list(false_alarms(comparison.real, "real_"))):
        yield Heading("False alarms in the real recordings")
        yield from blocks


def _statistics(comparison: Comparison) -> dict[str, bytes]:
    """Every number of every design, for scripts. The first two files are always there."""
    designs = list(comparison.designs or ())
    families = estimate_families(comparison)
    pairs = [row for family in families for row in pair_rows(*family)]
    files = {
        "anova.csv": export.csv_file(effect_rows(designs), ("design", *Effect._fields)),
        "posthoc.csv": export.csv_file(pairs, ("design", "by", "level", *Pair._fields)),
    }
    optional = {"means.csv": mean_rows(families), "posthoc_levels.csv": level_pair_rows(designs)}
    return files | {name: export.csv_file(rows) for name, rows in optional.items() if rows}
