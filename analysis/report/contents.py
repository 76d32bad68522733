"""What a report holds: its sections in order, and the files beside its page."""

import json

from ...common.errors import counted
from ...common.files import PathLike
from ..comparison import Comparison
from ..inputs.matches import Matches
from ..statistics.anova import Effect
from ..statistics.estimates import Pair
from ..verdict import Check, verdict
from . import export, results, totals
from .advice import advice_on_size
from .cautions import warnings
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
from .real_recordings import real_recordings
from .result_tables import (
    effect_rows,
    estimate_families,
    level_pair_rows,
    mean_rows,
    pair_rows,
)
from .summary import summary
from .sweeps import sweeps


def report_files(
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
