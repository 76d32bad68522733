"""Writing Raven's selection tables."""

from collections.abc import Iterable

from ..events import Event
from ..units import Hertz

RAVEN_SUFFIX = ".Table.1.selections.txt"
_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Annotation", "Score"),
)


def format_selections(scored: Iterable[tuple[Event, str]], highest: Hertz) -> str:
    """Raven quotes nothing, so a label must hold no tab. Each box spans all frequencies."""
    rows = (
        (number, "Spectrogram 1", 1, onset, offset, 0, highest, " ".join(label.split()), score)
        for number, ((onset, offset, label), score) in enumerate(scored, 1)
    )
    return "".join("\t".join(map(str, row)) + "\n" for row in (_COLUMNS, *rows))
