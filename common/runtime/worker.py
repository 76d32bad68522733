"""A Python process that runs calls for its parent, and that neither outlives it nor harms it."""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, ClassVar, Self, TypeVar

from ..errors import SedbenchError
from .capped_log import CappedLog

Result = TypeVar("Result")

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# Threads that spin while they wait take the cores that the threads they wait for need.
_SLEEPING_THREADS = {
    "OMP_WAIT_POLICY": "PASSIVE",
    "KMP_BLOCKTIME": "0",
    "OPENBLAS_THREAD_TIMEOUT": "4",
}
# Unlike multiprocessing, this neither forks nor imports the user's main script again.
_BOOTSTRAP = (
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
    f"from {__name__} import serve; serve()"
)


class WorkerError(SedbenchError):
    """A call raised, ran out of time or ended its process."""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        return cls(f"{type(error).__name__}: {error}")


class Worker:
    """One process. What it prints goes to `log`, and its libraries use `threads` threads."""

    _running: ClassVar[set["Worker"]] = set()

    def __init__(self, log: CappedLog | None = None, threads: int = 1) -> None:
        # A detector's process leaves the working folder. Other entries are not folders at all.
        search_path = [str(Path(e).absolute() if Path(e).is_dir() else e) for e in sys.path]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", _BOOTSTRAP, json.dumps(search_path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if log else None,
            env=_SLEEPING_THREADS | os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)),
            # In a group of its own it gets no Ctrl-C, which is for the parent to act on.
            start_new_session=True,
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP if sys.platform == "win32" else 0,
        )
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        self._replies = _receive(self._process.stdout, on_end=lambda: None)
        self._copying = log and _copy_output(self._process.stderr, log)
        self._owner = threading.get_ident()
        self._running.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def call(
        self, function: Callable[..., Result], *arguments: Any, time_limit: float | None = None
    ) -> Result:
        deadline = time.monotonic() + (time_limit or float("inf"))
        with suppress(OSError, ValueError):  # a dead process is reported below
            _send(self._requests, (function, arguments))
        while True:
            with suppress(queue.Empty):
                succeeded, value = pickle.loads(self._replies.get(timeout=0.1))
                if succeeded:
                    return value
                raise value
            if (code := self._process.poll()) is not None:
                cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
                raise WorkerError(f"the process ended unexpectedly ({cause})")
            if time.monotonic() > deadline:
                self.stop()
                raise WorkerError(f"no answer within the time limit of {time_limit:g} s")

    def stop(self) -> None:
        """End the process, and every process that it started."""
        try:
            self._running.remove(self)
        except KeyError:
            return
        _kill_tree(self._process.pid)
        self._process.wait()
        if self._copying:  # a process that left the group may hold the pipe open for ever
            self._copying.join(timeout=2)
        with suppress(OSError):
            self._requests.close()

    @classmethod
    def stop_all_of(cls, threads: set[int]) -> None:
        """End the workers that these threads started."""
        for worker in list(cls._running):
            if worker._owner in threads:
                worker.stop()


class InProcessWorker:
    """Stands in for a Worker, with no process, no time limit and no protection from a crash."""

    def __init__(self, log: CappedLog) -> None:
        self._log = log

    def call(
        self, function: Callable[..., Result], *arguments: Any, time_limit: float | None = None
    ) -> Result:
        try:
            return function(*arguments)
        except SedbenchError:
            raise
        except (Exception, SystemExit) as error:
            self._log.write(traceback.format_exc().encode())
            raise WorkerError.of(error) from None


def serve() -> None:
    """The worker's side: answer calls until the parent goes."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # The pipes are private from here on, so that called code can print and read freely.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls = _receive(requests, on_end=lambda: _kill_tree(os.getpid()))
    while True:
        try:
            function, arguments = pickle.loads(calls.get())
            _send(replies, (True, function(*arguments)))
        except SedbenchError as error:
            _send(replies, (False, error))
        except BaseException as error:
            traceback.print_exc()
            _send(replies, (False, WorkerError.of(error)))


def _send(pipe: IO[bytes], message: object) -> None:
    # Pickled twice, so that the listening thread imports nothing and cannot fail on the content.
    pickle.dump(pickle.dumps(message, pickle.HIGHEST_PROTOCOL), pipe)
    pipe.flush()


def _receive(pipe: IO[bytes], on_end: Callable[[], None]) -> "queue.SimpleQueue[bytes]":
    messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
        on_end()

    threading.Thread(target=listen, daemon=True).start()
    return messages


def _copy_output(pipe: Any, log: CappedLog) -> threading.Thread:
    def copy() -> None:
        with pipe:
            for text in iter(partial(pipe.read1, 1 << 16), b""):
                with suppress(OSError, ValueError):  # a full disk must not block the process
                    log.write(text)

    thread = threading.Thread(target=copy, daemon=True)
    thread.start()
    return thread


def _kill_tree(pid: int) -> None:
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(pid)
            for process in (*root.children(recursive=True), root):
                with suppress(psutil.Error):
                    process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
