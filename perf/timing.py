"""Running a command while watching its time and memory."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

SEDBENCH = Path(sys.executable).with_name("sedbench")


class Usage(NamedTuple):
    seconds: float
    largest_mb: float
    """The highest resident memory of any one process."""
    total_mb: float
    """The highest sum over the command and its workers."""


def timed(*command, repeats=1):
    """The best wall-clock time of a command, start-up included."""

    def once():
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))


def watched(*command, each_look=lambda _megabytes: None):
    started, largest, total = time.perf_counter(), 0, 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(list(map(str, command)), **quiet)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            sizes = [
                p.memory_info().rss / 1e6 for p in (process, *process.children(recursive=True))
            ]
            largest, total = max(largest, *sizes), max(total, sum(sizes))
            each_look(sum(sizes))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(time.perf_counter() - started, largest, total)


def real_sounds(data):
    sounds = data / "dcase2016_task2" / "dcase2016_task2_train"
    return "--sounds", sounds, "--backgrounds", data / "backgrounds" / "office.flac"
