"""Scoring speed, side by side with sed_eval and sed_scores_eval, on one core each.

Functions are timed by CPU time from events in memory, and commands by the clock with start-up
included. Short runs are repeated and the best one counts. The two sides must agree on the values.
"""

import json
import math
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sedbench.benchmark.frame_scores import FrameScores
from sedbench.benchmark.metrics import SCENARIOS, evaluate, psds
from sedbench.benchmark.scoring.frame_files import read_frame_files
from sedbench.common.events import EventTable
from sedbench.common.formats.annotations import format_events, read_annotations

PEER_SCRIPT = Path(__file__).with_name("scoring_peers.py")
SEDBENCH = Path(sys.executable).with_name("sedbench")
LABELS = [f"class_{letter}" for letter in "abcdefghijk"]
THREE_KINDS = ("onset", "event", "segment")


def measure(peers: str, data: Path) -> list[tuple[str, float, float, float | None]]:
    """Rows of (what, peer seconds, our seconds, target ratio). The peer's are NaN where not run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        office = data / "dcase2013_office" / "office_snr0_high_v2"
        one_file = f"{office}.txt", f"{office}_detected.txt"
        many_files = write_folders(folder, *random_events(2000, 33))
        return [
            *in_memory("594 files of 33 events", peers, folder, 594, 33),
            *in_memory("one file of 2,000 events", peers, folder, 1, 2000),
            *psds_rows(peers, folder, data),
            ("`score` on 2,000 files", *commands(peers, folder, *many_files, 1), 60),
            ("`score` on one file", *commands(peers, folder, *one_file, 10), 2),
            ("`score` on one file of a million events", math.nan, million_events(folder), None),
        ]


def random_events(clips, events):
    """Scenes as dense as the challenge's, and a system that errs in every way."""
    rng = np.random.default_rng(clips)
    shape = 2, clips, events
    onset = rng.uniform(0, events * 120 / 33, shape)
    length = rng.uniform(0.2, 3, shape)
    label = rng.integers(len(LABELS), size=shape)
    found = rng.random(shape[1:]) < 0.8
    onset[1] = np.where(found, abs(onset[0] + rng.normal(0, 0.12, shape[1:])), onset[1])
    length[1] = np.where(found, length[0] * rng.uniform(0.4, 1.6, shape[1:]), length[1])
    label[1] = np.where(rng.random(shape[1:]) < 0.8, label[0], label[1])
    columns = (
        onset.round(3).tolist(),
        (onset + length).round(3).tolist(),
        np.take(LABELS, label).tolist(),
    )
    return [
        {f"clip{clip}": sorted(zip(*rows)) for clip, rows in enumerate(zip(*side))}
        for side in zip(*columns)
    ]


def write_folders(folder, reference, estimate):
    paths = folder / f"reference{len(reference)}", folder / f"estimate{len(reference)}"
    for path, side in zip(paths, (reference, estimate)):
        path.mkdir()
        for clip, events in side.items():
            (path / f"{clip}.txt").write_text(format_events(events))
    return paths


def in_memory(what, peers, folder, clips, events):
    """sed_eval starts from its own containers. We start from plain lists, and from ours."""
    sides = random_events(clips, events)
    (folder / "events").write_bytes(pickle.dumps(sides))
    peer = run([peers, PEER_SCRIPT, "events", folder / "events"], folder)
    agree(peer["values"], evaluate(*sides, convention="sed_eval").pooled(), 1e-9)
    forms = {"lists of tuples": sides, "event tables": list(map(EventTable.from_events, sides))}
    for form, given in forms.items():
        seconds, _ = best(
            lambda given=given: evaluate(*given, kinds=THREE_KINDS).pooled(), 5, time.process_time
        )
        yield f"Three kinds, {what}, from {form}", peer["seconds"], seconds, 400


def psds_rows(peers, folder, data):
    """A real system's scores on 20 clips, 50 times over, each time with a little noise."""
    rng = np.random.default_rng(0)
    truth = read_annotations(data / "frame_scores" / "ground_truth.tsv").events.by_file()
    real = read_frame_files([str(data / "frame_scores" / "scores" / f"{c}.tsv") for c in truth])
    hop, labels = float(real[0].edges[1]), real[0].labels
    reference, scores = {}, {}
    for copy in range(50):
        for (clip, events), frames in zip(truth.items(), real):
            reference[f"{clip}_{copy}"] = [tuple(event) for event in events]
            noise = rng.lognormal(0, 0.05, frames.values.shape)
            scores[f"{clip}_{copy}"] = FrameScores(frames.values * noise, hop, labels)
    durations = dict.fromkeys(reference, 10.0)
    rows = {clip: frames.values.tolist() for clip, frames in scores.items()}
    (folder / "frames").write_bytes(pickle.dumps((reference, rows, hop, labels, durations)))
    for number, target in ((1, 15), (2, 35)):
        name = f"psds{number}"
        peer = run([peers, PEER_SCRIPT, "psds", folder / "frames", name], folder)
        scenario = {name: SCENARIOS[name]}
        seconds, values = best(
            lambda only=scenario: psds(reference, scores, durations, only).pooled(),
            3,
            time.process_time,
        )
        agree(peer["values"], values, 1e-4)
        yield f"PSDS scenario {number}, 1,000 clips", peer["seconds"], seconds, target


def commands(peers, folder, reference, estimate, peer_repeats):
    ours = [SEDBENCH, "score", reference, estimate, "--json"]
    if Path(reference).is_dir():
        ours += ["--jobs", "1"]
    script = [peers, PEER_SCRIPT, "files", reference, estimate]
    peer_seconds, peer = best(lambda: run(script, folder), peer_repeats)
    agree(peer, *run([*ours, "--convention", "sed_eval"], folder).values(), 1e-9)
    return peer_seconds, best(lambda: run(ours, folder), max(3, peer_repeats))[0]


def million_events(folder):
    paths = write_folders(folder, *random_events(1, 1_000_000))
    return best(lambda: run([SEDBENCH, "score", *paths, "--json"], folder), 1)[0]


def run(command, folder):
    # Both sides get compiled modules, as after an installation.
    environment = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(folder / "compiled"),
    }
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def best(function, repeats, clock=time.perf_counter):
    seconds, result = math.inf, None
    for _ in range(repeats):
        started = clock()
        result = function()
        seconds = min(seconds, clock() - started)
    return seconds, result


def agree(theirs, ours, tolerance):
    for name, value in theirs.items():
        if not abs(value - ours[name]) <= tolerance:
            raise RuntimeError(f"{name}: the peer has {value}, and sedbench {ours[name]}")
