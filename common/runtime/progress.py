"""Progress of long steps: a bar on a terminal, log lines elsewhere.

Nothing shows unless the `sedbench` logger is set to INFO, as the commands do.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

log = logging.getLogger("sedbench")

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_DETAILS = 20


@contextmanager
def progress(
    description: str, total: int, details: Callable[[], str] | None = None
) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the amount of work just done.

    `details` is asked now and then what is going on within the work that is under way.
    """
    started = last_line = time.monotonic()
    done = 0.0

    def log_line(amount: float) -> None:
        nonlocal done, last_line
        done += amount
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES and done < total:
            last_line = time.monotonic()
            left = rough_time((last_line - started) * (total - done) / max(done, 1))
            log.info("%s: %d of %d, with about %s to go", description, done, total, left)

    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        def describe(text: str) -> None:
            bar.update(task, description=escape(f"{description}: {text}"))

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(escape(description), total=total)
            with _showing(details, describe, every=1):
                yield lambda amount: bar.advance(task, amount)
    else:
        with _showing(details, partial(log.info, "%s: %s", description), _SECONDS_BETWEEN_DETAILS):
            yield log_line
    if total:
        log.info("%s: %d in %.1f s", description, total, time.monotonic() - started)


@contextmanager
def _showing(
    details: Callable[[], str] | None, show: Callable[[str], None], every: float
) -> Iterator[None]:
    has_ended = threading.Event()

    def repeat(ask: Callable[[], str]) -> None:
        while not has_ended.wait(every):
            if text := ask():
                show(text)

    if details:
        threading.Thread(target=repeat, args=[details], daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


def rough_time(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
