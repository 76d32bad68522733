"""Nothing is lost: not to a kill, a full disk, a second run or a hostile name."""

import json
import shutil
import signal
import socket
import socketserver
import sqlite3
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Thread

import psutil
import pytest
from support import ROOT, SEDBENCH, digests, rows, save_recipe, sedbench

from sedbench.common import SedbenchError
from sedbench.common.runtime.output import OutputFolder
from sedbench.study import analyze, detect, run, score, simulate

VARYING = "costs.csv", "report/", "logs/", "run.json", "provenance.csv"
"""These hold times, the path of the detector's folder, or what its process had imported."""


@pytest.fixture(scope="module")
def study(recipe):
    slow = {"name": "slow", "spec": "mine.py:Bands", "settings": {"pause": 0.1}}
    return recipe | {"detectors": [slow, "mine.py:Learner"]}


@pytest.fixture(scope="module")
def undisturbed(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    shutil.copy(ROOT / "tests" / "plugins.py", folder / "mine.py")
    run(save_recipe(folder / "r.toml", study), folder / "out", jobs=1)
    return folder / "out"


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def heed_ctrl_c():
    """A shell starts its background jobs with this signal ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_a_run_survives_being_stopped_again_and_again(workspace, study, undisturbed):
    command = [
        SEDBENCH,
        "run",
        save_recipe(workspace / "r.toml", study),
        "-o",
        "out",
        "--jobs",
        "2",
    ]
    expected = digests(undisturbed, *VARYING)
    for sign, moment in [
        (signal.SIGKILL, "scenes/dev/sound/*"),
        (signal.SIGINT, "../calls.txt"),
        (signal.SIGKILL, ".sedbench/fits/*/answers/*.json"),
    ]:
        process = psutil.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c)
        wait_until(lambda moment=moment: any(Path("out").glob(moment)))
        workers = process.children(recursive=True)
        process.send_signal(sign)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode != 0
        wait_until(lambda workers=workers: all(map(is_gone, workers)))
        assert digests(Path("out"), ".sedbench-part", *VARYING).items() <= expected.items()
    subprocess.run(command, check=True, capture_output=True)
    assert digests(Path("out"), *VARYING) == expected


@pytest.mark.parametrize(
    ("format", "room"), [("wav16", 100_000), ("flac16", 60_000), ("wav16", 9000)]
)
def test_a_full_disk_leaves_no_half_written_file(recipe, tmp_path, format, room):
    resource = pytest.importorskip("resource")

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    path = save_recipe(tmp_path / "r.toml", recipe | {"format": format})
    finished = sedbench("simulate", path, "-o", tmp_path / "out", preexec_fn=fill_up)
    assert "Error: Cannot write" in finished.stderr
    assert "Traceback" not in finished.stderr
    assert not list((tmp_path / "out").glob("scenes/*/sound/*"))
    for folder in "out", "clean":
        simulate(path, tmp_path / folder, jobs=1)
    assert digests(tmp_path / "out") == digests(tmp_path / "clean")


def test_files_of_others_are_neither_overwritten_nor_deleted(recipe, tmp_path):
    split = simulate(recipe, tmp_path, jobs=1)["test"]
    theirs = [split / "sound" / name for name in ("notes.wav", "test_1_ebr_9_nec_2_poly_0.wav")]
    for path in theirs:
        path.write_text("mine")
    simulate(recipe, tmp_path, jobs=1, ebr=3)
    with pytest.raises(SedbenchError, match=r"ebr_9.*did not write it"):
        simulate(recipe, tmp_path, jobs=1, ebr=9)
    assert [path.read_text() for path in theirs] == ["mine", "mine"]


def test_two_commands_cannot_share_a_folder(recipe, tmp_path):
    path = save_recipe(tmp_path / "r.toml", recipe)
    with OutputFolder(tmp_path / "out", "simulate"):
        assert (
            "Another sedbench command" in sedbench("simulate", path, "-o", tmp_path / "out").stderr
        )
    assert sedbench("simulate", path, "-o", tmp_path / "out").returncode == 0


def test_no_name_leads_out_of_the_folder_or_into_a_formula(workspace, recipe):
    table = recipe | {"rename": {"hiss": "../../../../../up", "chirp": "=1+1"}, "stems": True}
    run(table, "deep/out", detectors={"../../gone": "mine.py:Fixed", "=2+2": "mine.py:Fixed"})
    assert {path.name for path in workspace.iterdir()} == {"mine.py", "calls.txt", "deep"}
    assert [path.name for path in Path("deep").iterdir()] == ["out"]
    assert {row["system"] for row in rows(Path("deep/out/scores.csv"))} == {"../../gone", "'=2+2"}
    assert "'=1+1" in {row["label"] for row in rows(Path("deep/out/class_scores.csv"))}


def test_a_run_can_be_moved_unless_its_format_is_newer(undisturbed, recipe, tmp_path):
    moved = shutil.copytree(undisturbed, tmp_path / "moved")
    page = analyze(moved / "scores.csv", moved / "report").path.read_text()
    assert "<audio" in page
    manifest = json.loads((moved / "run.json").read_text()) | {"format_version": 2}
    (moved / "run.json").write_text(json.dumps(manifest))
    for attempt in lambda: analyze(moved, tmp_path / "r"), lambda: simulate(recipe, moved):
        with pytest.raises(SedbenchError, match="Upgrade sedbench"):
            attempt()


@pytest.fixture
def cluster(workspace):
    """A real scheduler and two workers. Gives the address, the workers and the bytes carried."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    dask = str(Path(sys.executable).with_name("dask"))
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    (workspace / "nodes").mkdir()
    options = {"cwd": "nodes", "stderr": subprocess.DEVNULL}
    processes = [psutil.Popen([dask, "scheduler", "--port", str(port), *local], **options)]
    try:
        wait_until(lambda: any(each.laddr.port == port for each in processes[0].net_connections()))
        with counting_relay(port) as (relay, carried):
            address = f"tcp://127.0.0.1:{relay}"
            worker = [dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
            processes += [psutil.Popen(worker, **options) for _ in range(2)]
            wait_until(lambda: all(len(each.net_connections()) > 1 for each in processes))
            yield address, processes[1:], carried
    finally:
        for each in processes:
            each.kill()
            each.wait()


@contextmanager
def counting_relay(port):
    """Passes connections on to a port on loopback, and notes the size of all that they carry."""
    carried = []

    def pass_on(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                carried.append(len(data))
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as onward:
                Thread(target=pass_on, args=(onward, self.request), daemon=True).start()
                pass_on(self.request, onward)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1], carried
        server.shutdown()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_bytes_over_repeats(workspace, cluster, study):
    address, workers, _ = cluster
    recipe = save_recipe(workspace / "r.toml", study | {"repeats": 2})
    undisturbed = run(recipe, "undisturbed", jobs=1).folder
    Path("calls.txt").unlink()
    command = [SEDBENCH, "run", recipe, "-o", "out"]
    process = subprocess.Popen(
        [*command, "--scheduler", address], stderr=subprocess.PIPE, text=True
    )
    wait_until(lambda: process.poll() is not None or Path("calls.txt").exists())
    victim = next((each for each in workers if each.children()), workers[0])
    orphans = victim.children(recursive=True)
    victim.kill()
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    assert all(map(is_gone, orphans))
    assert digests(Path("out"), *VARYING) == digests(undisturbed, *VARYING)


@pytest.mark.slow
def test_each_step_runs_on_the_cluster_and_no_audio_passes_its_scheduler(cluster, recipe):
    address, _, carried = cluster
    scenes = simulate(recipe, "out", duration=300, scheduler=address)["test"]
    found = detect(scenes, "found", detectors=["mine.py:Bands"], scheduler=address)
    assert sum(carried) < sum(path.stat().st_size for path in (scenes / "sound").iterdir()) / 30
    # The reference is a relative path here, and the workers stand in another folder.
    score("out/scenes/test", found, "there", scheduler=address)
    score("out/scenes/test", found, "here", jobs=1)
    assert digests(Path("there")) == digests(Path("here"))


def test_a_scheduler_that_lacks_sedbench_is_named(monkeypatch):
    class Client:
        def __init__(self, *_, **__):
            self.close = self.nthreads = dict

        def run_on_scheduler(self, find, package):
            return find(f"{package}_is_not_here")

        def run(self, find, package):
            return {"tcp://127.0.0.1:1": find(package)}

    monkeypatch.setattr("distributed.Client", Client)
    with pytest.raises(SedbenchError, match=r"The scheduler of .* cannot import sedbench"):
        simulate("demo", "out", scheduler="tcp://127.0.0.1:9")


def test_a_file_system_without_locks_is_named(recipe, tmp_path, monkeypatch):
    class Unlockable(sqlite3.Connection):
        def executescript(self, _):
            error = sqlite3.OperationalError("disk I/O error")
            error.sqlite_errorcode = sqlite3.SQLITE_IOERR_LOCK  # what ENOSYS from fcntl becomes
            raise error

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Unlockable))
    with pytest.raises(SedbenchError, match="its file system has no locks"):
        simulate(recipe, tmp_path / "out")
