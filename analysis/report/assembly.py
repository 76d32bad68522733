"""`analyze`: from a score table to a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...common.errors import SedbenchError
from ...common.files import PathLike, code_digest, digest, folder_digest, version, write_bytes
from ...common.runtime.output import OutputFolder
from ..comparison import Comparison, compare
from ..inputs.run_folder import RunFolder
from ..inputs.sources import Opened, Source
from ..verdict import Check, check_system, verdict
from .agreement import agreement_sentences
from .cautions import caveats, warnings
from .result_tables import ranking_table

_STEP = "report:"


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
    """Compare the systems of a score table, and write the report.

    `difference`, `criterion` and `margin` are in the units of the table.

    Args:
        scores: A score table, a data frame, the folder of a run, or a list of such folders.
        output: The folder to write to.
        metric: The column to compare. By default it is the recipe's metric.
        better: "higher" or "lower", for a metric whose name does not tell.
        baseline: The system to set the others against.
        exclude: Systems to leave out.
        factors: The columns that are factors. By default they are found in the table.
        difference: The difference between systems that the advice on study size aims at.
        criterion: The score at which an EBR threshold or a detection range lies.
        check: A system that must not be worse than the baseline.
        margin: How much worse than the baseline that system may be.
        columns: The name of the column for `system` or `scene`, if it is an unusual one.
        audio: A folder of the scored recordings, for examples to listen to.

    Returns:
        The path of the page, the statistics, and the result of the check.

    Example:
        analyze("runs/demo", "report", metric="segment_f").ranking_text()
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
    from .contents import report_files

    files = report_files(comparison, difference, checked, audio)
    with OutputFolder(output, "analyze") as folder:
        _write_files(folder, files)
    return Report(folder.path / "index.html", comparison, checked)


def publish_with_report(repeats: Sequence[OutputFolder]) -> Report:
    """Report on the results that a run's repeats have staged, and publish them all."""
    root = repeats[0].path
    run = RunFolder.open(root, {repeat.path: repeat.locate for repeat in repeats})
    table = run.folders[0].table("scores.csv", as_written=True)
    assert table is not None
    comparison = compare(Opened(table, run))
    software = folder_digest(Path(__file__).parent.parent), code_digest(), version("matplotlib")
    inputs = digest(software, [repeat.digest_of_tables() for repeat in repeats])
    with OutputFolder(root / "report", "analyze") as folder:
        names = folder.recall(f"{_STEP}index.html", inputs)
        if not (names and all(folder.recall(_STEP + name, inputs) for name in names)):
            from .contents import report_files  # matplotlib is slow to import

            _write_files(folder, report_files(comparison), inputs)
        for repeat in reversed(repeats):  # the first one's run.json lists the others
            repeat.publish()
    for published in run.folders:
        published.locate = None
    return Report(folder.path / "index.html", comparison)


def _write_files(output: OutputFolder, files: Mapping[str, bytes], inputs: str = "") -> None:
    """Replace the report in a folder, which may also be that of its run."""
    root = output.claim({_STEP + name: [name] for name in files})
    for name, content in files.items():
        write_bytes(root / name, content)
    output.record(
        (_STEP + name, inputs, list(files) if name == "index.html" else True) for name in files
    )
    output.remove(output.leftovers(_STEP))
