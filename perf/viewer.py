"""How soon the viewer shows something, and its memory, on long audio and on many clips."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile
from playwright.sync_api import sync_playwright

from sedbench.study import score

RATE = 32_000


def scored(folder, clips, events_per_clip):
    """A folder of scores for two systems, with an event every two seconds."""
    random = np.random.default_rng(0)
    for name, error in {"truth": 0, "a": 0.1, "b": 0.3}.items():
        onsets = 2 * np.arange(events_per_clip) + abs(random.normal(0, error, (clips, 1)))
        lines = (
            f"clip{clip}.wav,{onset:.3f},{onset + 1:.3f},class{(clip + number) % 10}\n"
            for clip in range(clips)
            for number, onset in enumerate(onsets[clip])
        )
        (folder / f"{name}.csv").write_text("filename,onset,offset,label\n" + "".join(lines))
    score(folder / "truth.csv", [folder / "a.csv", folder / "b.csv"], folder / "scores")
    return folder / "scores"


def record(path, minutes):
    minute = np.random.default_rng(0).normal(0, 0.01, 60 * RATE)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for _ in range(minutes):
            file.write(minute)


def first_view(browser, folder, place, awaited):
    """Seconds from the command to the view and to all results being read, and megabytes."""
    page, started = browser.new_page(), time.perf_counter()
    command = [Path(sys.executable).with_name("sedbench"), "view", folder, "--audio", folder.parent]
    with subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().strip()
        page.goto(address + place)
        page.wait_for_selector(awaited)
        shown = time.perf_counter() - started
        while not page.request.get(f"{address}api/folder").json()["is_whole"]:
            pass
        whole = time.perf_counter() - started
        megabytes = psutil.Process(server.pid).memory_info().rss / 1e6
        server.terminate()
    return shown, whole, megabytes


def measure(_data):
    """Rows of (what, seconds to the first view, seconds until all is read, megabytes)."""
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for minutes in 10, 180:
            (folder := Path(name, str(minutes))).mkdir()
            record(folder / "clip0.wav", minutes)
            scores, picture = scored(folder, 1, 30 * minutes), ".spectrogram img:visible"
            yield f"{minutes} minutes", *first_view(browser, scores, "#scene?scene=clip0", picture)
        (folder := Path(name, "clips")).mkdir()
        yield "100,000 clips", *first_view(browser, scored(folder, 100_000, 3), "", "tbody tr")
