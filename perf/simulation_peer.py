"""Scaper's side of simulation.py. It runs in the peers' environment, and prints its seconds.

python simulation_peer.py BANK OUT SECONDS EFFECTS JOBS COUNT...
"""

import multiprocessing
import sys
import time
import warnings

import scaper

bank, out, seconds, effects, jobs, *counts = sys.argv[1:]
warnings.simplefilter("ignore")


def generate(number):
    scene = scaper.Scaper(
        int(seconds), f"{bank}/sounds", f"{bank}/backgrounds", random_state=number
    )
    scene.ref_db = -45
    scene.add_background(("const", "office"), ("choose", []), ("uniform", 0, 60))
    for _ in range(int(counts[number])):
        scene.add_event(
            label=("choose", []),
            source_file=("choose", []),
            source_time=("const", 0),
            event_time=("uniform", 0, int(seconds) - 4),
            event_duration=("const", 4),  # Scaper shortens it to the whole sound
            snr=("uniform", -6, 6),
            pitch_shift=("uniform", -2, 2) if effects == "1" else None,
            time_stretch=("uniform", 0.85, 1.15) if effects == "1" else None,
        )
    scene.generate(f"{out}/{number}.wav", f"{out}/{number}.jams", txt_path=f"{out}/{number}.txt")


if __name__ == "__main__":
    started = time.perf_counter()
    if jobs == "1":
        list(map(generate, range(len(counts))))
    else:
        with multiprocessing.Pool(int(jobs)) as pool:
            pool.map(generate, range(len(counts)), chunksize=1)
    print(time.perf_counter() - started)
