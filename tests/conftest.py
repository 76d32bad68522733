import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from support import RATE, ROOT, call, write

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Starting processes would take most of their time. The `processes` fixture undoes this.
os.environ["SEDBENCH_IN_PROCESS"] = "1"


@pytest.fixture(scope="session")
def data():
    """The folder of real audio and annotations."""
    if not os.environ.get("SEDBENCH_TEST_DATA"):
        pytest.skip("SEDBENCH_TEST_DATA does not name the folder of real data")
    return Path(os.environ["SEDBENCH_TEST_DATA"]).absolute()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """No test writes to the user's cache, and a download that slips through stays on loopback."""
    os.environ["SEDBENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["SEDBENCH_MIRROR"] = "http://127.0.0.1:9"
    os.environ.pop("SEDBENCH_DATA", None)


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("sedbench.benchmark.recorded.transfer.PAUSES", (0, 0, 0, 0))


@pytest.fixture
def processes(monkeypatch):
    """Detectors run in processes of their own, as they do for users."""
    monkeypatch.delenv("SEDBENCH_IN_PROCESS")


@pytest.fixture
def no_report(monkeypatch):
    """The report has tests of its own, and takes most of the time of a small run."""
    monkeypatch.setattr("sedbench.analysis.report.contents.report_files", lambda *_: {})


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """sounds/ has eight each of three classes, and backgrounds/ has four noises."""
    folder, random = tmp_path_factory.mktemp("library"), np.random.default_rng(0)
    for label in "beep", "chirp", "hiss":
        for number in range(8):
            write(folder / "sounds" / label / f"{label}{number}.wav", call(label, random))
    for number in range(4):
        noise = np.convolve(random.normal(size=25 * RATE), np.ones(number + 1), "same")
        write(folder / "backgrounds" / f"room{number}.wav", 0.01 * noise / noise.std())
    return folder


@pytest.fixture(scope="session")
def recipe(library):
    """A small study: 4 test layouts at 2 EBRs, done once. Extend it with `|`."""
    return {
        "sounds": str(library / "sounds"),
        "backgrounds": str(library / "backgrounds"),
        "sample_rate": RATE,
        "duration": 12,
        "ebr": [0, 6],
        "polyphony": ["mono", "poly"],
        "nec": 2,
        "repeats": 1,
        "replications": {"dev": 1, "test": 2},
    }


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A user's working folder, with their detectors in mine.py."""
    shutil.copy(ROOT / "tests" / "plugins.py", tmp_path / "mine.py")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def _from_the_hub(model):
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.snapshot_download(model, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    except OSError as error:
        pytest.skip(f"{model} cannot be had: {error}")


@pytest.fixture(scope="session")
def whisper():
    return _from_the_hub("openai/whisper-tiny")


@pytest.fixture(scope="session")
def clap():
    return _from_the_hub("laion/clap-htsat-fused")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)
