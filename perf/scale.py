"""Memory and rate on inputs of the largest sizes that we expect."""

import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from timing import SEDBENCH, watched


def many_clips(options, count):
    """Short clips at a low rate, so that they fit on any disk. The bookkeeping is the same."""
    with tempfile.TemporaryDirectory() as name:
        split = Path(name, "scenes", "train")
        staged, looks = Path(name, ".sedbench", "staged", "scenes", "train"), []

        def look(megabytes):
            table = next(staged.glob(".scenes.csv*"), None) if staged.exists() else None
            if table and table.exists():
                looks.append((time.perf_counter(), table.stat().st_size, megabytes))

        sets = f"replications={count}", "duration=4", "sample_rate=4000", "max_length=0.5"
        command = SEDBENCH, "simulate", "clips", "-o", name, *options
        usage = watched(*command, *(w for each in sets for w in ("--set", each)), each_look=look)
        yield f"`simulate`, {count:,} clips", usage
        # The table of scenes grows with each clip, and so shows the progress.
        moments, sizes, memory = np.transpose(looks)
        for part, (low, high) in {"first": (0.02, 0.27), "last": (0.73, 0.98)}.items():
            rows = (sizes >= low * sizes.max()) & (sizes <= high * sizes.max())
            rate = (high - low) * count / np.ptp(moments[rows])
            print(f"  {part} quarter: {rate:,.0f} clips a second, {memory[rows].max():.0f} MB")
        score = SEDBENCH, "score", split / "annotation", split / "ground_truth.tsv"
        yield "`score` of those", watched(*score)
        yield "`score -o` of those", watched(*score, "-o", Path(name, "scores"))
        yield (
            "`analyze` of that",
            watched(SEDBENCH, "analyze", f"{name}/scores", "-o", f"{name}/report"),
        )


def run_of_many_clips(options, count):
    """The detectors do next to nothing, so this is the cost of sedbench itself."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "quick.py").write_text(
            "class Quick:\n"
            "    def __init__(self, label): self.label = label\n"
            "    def detect(self, audio, rate):\n"
            "        peak = abs(audio).argmax() / rate\n"
            "        return [(peak, peak + 0.3, self.label)]\n"
        )
        Path(name, "recipe.toml").write_text(
            'extends = "clips"\nduration = 4\nsample_rate = 4000\nmax_length = 0.5\nrepeats = 1\n'
            f"replications = {{ test = {count} }}\n"
            + "".join(
                f'[[detectors]]\nname = "{label}"\nspec = "quick.py:Quick"\n'
                f'settings.label = "{label}"\n'
                for label in ("knock", "cough")
            )
        )
        command = SEDBENCH, "run", f"{name}/recipe.toml", "-o", f"{name}/run"
        yield f"`run`, {count:,} clips", watched(*command, *options)


def scene_classification():
    """As large as TUT Acoustic Scenes 2016: 15 classes of 78 binaural segments of 30 s."""
    with tempfile.TemporaryDirectory() as name:
        folder, random, meta = Path(name), np.random.default_rng(0), []
        (folder / "audio").mkdir()
        for label in range(15):
            noise = np.convolve(random.normal(0, 0.02, 60 * 44100), random.normal(size=8), "same")
            for number in range(78):
                file = f"audio/{label}x{number // 6}_{number * 30}_{number * 30 + 30}.wav"
                left, right = (
                    noise[start:][: 30 * 44100] for start in random.integers(30 * 44100, size=2)
                )
                soundfile.write(folder / file, np.column_stack([left, right]), 44100, "PCM_24")
                meta.append(f"{file}\tclass {label}\n")
        (folder / "meta.txt").write_text("".join(meta))
        command = (
            SEDBENCH,
            "crossval",
            folder,
            "--detector",
            "gmm-scene",
            "--set",
            "repeats=1",
            "-o",
            folder / ".out",
        )
        yield "`crossval` with `gmm-scene`, 1,170 segments of 30 s", watched(*command)


def long_recording(options, hours=3):
    with tempfile.TemporaryDirectory() as name:
        folder, (office, rate) = Path(name), soundfile.read(options[-1], dtype="int16")
        soundfile.write(folder / "short.wav", office, rate)
        with soundfile.SoundFile(folder / "long.wav", "w", rate, 1) as file:
            for _ in range(round(hours * 3600 * rate / len(office))):
                file.write(office)
        watched(
            SEDBENCH,
            "detect",
            folder / "short.wav",
            "-o",
            folder / "a",
            "--detector",
            "gmm",
            *options,
        )
        command = SEDBENCH, "detect", folder / "long.wav", "-o", folder / "b"
        yield (
            f"`detect` with a saved `gmm`, {hours} hours",
            watched(*command, "--detector", f"model:{folder}/a/models/gmm"),
        )
