"""Reproduces the measured figures of the docs. Nothing else should run meanwhile.

python perf/run.py --peers PYTHON --data FOLDER [PART ...]
"""

import argparse
from pathlib import Path

import analysis_speed
import channels
import commands
import scale
import scoring
import simulation
import studies
import twins
import viewer
import whole_studies
from timing import real_sounds


def side_by_side(rows):
    for what, peer, ours, target in rows:
        ratio = (f"{peer / ours:,.1f}x", f"target {target}x") if target else ()
        yield what, peer if target else None, ours, *ratio


def usages(*groups):
    for what, usage in (row for group in groups for row in group):
        yield (
            what,
            usage.seconds,
            f"largest {usage.largest_mb:.0f} MB",
            f"all {usage.total_mb:.0f} MB",
        )


PARTS = {
    "simulation": lambda peers, data: side_by_side(simulation.beside_scaper(peers, data)),
    "channels": lambda peers, data: [
        *channels.measure(peers),
        *channels.paired_versions(*real_sounds(data)[1::2]),
    ],
    "scoring": lambda peers, data: side_by_side(scoring.measure(peers, data)),
    "statistics": lambda peers, data: analysis_speed.measure(),
    "commands": lambda peers, data: commands.measure(data),
    "growth": lambda peers, data: usages(simulation.growth(real_sounds(data))),
    "scale": lambda peers, data: usages(
        *(scale.many_clips(real_sounds(data), count) for count in (10_000, 100_000)),
        *(scale.run_of_many_clips(real_sounds(data), count) for count in (10_000, 100_000)),
        scale.scene_classification(),
        scale.long_recording(real_sounds(data)),
    ),
    "studies": lambda peers, data: studies.measure(data),
    "runs": lambda peers, data: whole_studies.measure(data),
    "viewer": lambda peers, data: viewer.measure(data),
    "twins": lambda peers, data: twins.measure(data),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python that has Scaper and sed_eval")
    parser.add_argument("--data", required=True, type=Path, help="the folder of real data")
    parser.add_argument(
        "parts", nargs="*", default=[p for p in PARTS if p != "channels"], help=", ".join(PARTS)
    )
    arguments = parser.parse_args()
    for part in arguments.parts:
        print(f"\n{part}")
        for row in PARTS[part](arguments.peers, arguments.data.absolute()):
            cells = (f"{cell:.4g}" if isinstance(cell, float) else cell or "" for cell in row)
            print("|", " | ".join(cells), "|", flush=True)
