"""Where tasks run: in local processes, or on a Dask cluster.

A task is a module-level function of one small, picklable value. Audio stays in files.
"""

import os
import sys
import threading
import uuid
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any, Self, TypeAlias, TypeVar

from ..errors import SedbenchError
from .progress import log
from .worker import Worker

Item = TypeVar("Item")
Result = TypeVar("Result")
Waiting: TypeAlias = Callable[[], Any]
"""Waits for a task, and gives its result."""

_STARTED_EARLY = 4


class Executor(ABC):
    jobs: int
    isolates_detectors = True

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    @abstractmethod
    def _submit(self, task: Callable[[Any], Any], item: Any, supervises: bool) -> Waiting:
        """Start a task."""

    def expect(self, task: Callable[..., Any]) -> None:  # noqa: B027
        """Say which task will come, so that processes can import it in the meantime."""

    def map(
        self,
        task: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        supervises: bool = False,
        ahead: int | None = None,
    ) -> Iterator[Result]:
        """The task's results in the order of the items, with at most `ahead` tasks under way.

        A task that only `supervises` a Worker of its own needs no further process.
        """
        under_way: deque[Waiting] = deque()
        for item in items:
            under_way.append(self._submit(task, item, supervises))
            if len(under_way) >= (ahead or 4 * self.jobs):
                yield under_way.popleft()()
        while under_way:
            yield under_way.popleft()()

    def map_on_gpus(
        self, task: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """As `map` with `supervises`, for tasks that each need a GPU to themselves."""
        return map(task, items)


class LocalExecutor(Executor):
    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._own = threading.local()
        self._idents: set[int] = set()
        self._threads = ThreadPoolExecutor(
            jobs, initializer=lambda: self._idents.add(threading.get_ident())
        )

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        # A task that is just starting may bring up its worker after the first round.
        while alive := [thread for thread in threading.enumerate() if thread.ident in self._idents]:
            Worker.stop_all_of(self._idents)
            alive[0].join(0.05)
        Worker.stop_all_of(self._idents)

    def expect(self, task: Callable[..., Any]) -> None:
        for _ in range(min(self.jobs, _STARTED_EARLY) if self.jobs > 1 else 0):
            self._submit(callable, task, supervises=False)

    def map(
        self,
        task: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        supervises: bool = False,
        ahead: int | None = None,
    ) -> Iterator[Result]:
        items = iter(items)
        first = list(islice(items, 2))
        if self.jobs == 1 or len(first) < 2:
            return map(task, chain(first, items))
        return super().map(task, chain(first, items), supervises=supervises, ahead=ahead)

    def _submit(self, task: Callable[[Any], Any], item: Any, supervises: bool) -> Waiting:
        call = task if supervises else partial(self._call_worker, task)
        future = self._threads.submit(call, item)

        def result() -> Any:
            while wait([future], timeout=0.2).not_done:  # on Windows, Ctrl-C cannot end a wait
                pass
            return future.result()

        return result

    def _call_worker(self, task: Callable[[Any], Any], item: Any) -> Any:
        if not hasattr(self._own, "worker"):
            self._own.worker = Worker()
        return self._own.worker.call(task, item)


class DaskExecutor(Executor):
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise SedbenchError(
                "--scheduler needs Dask. Install sedbench with its 'cluster' extra, or run: "
                "pip install 'dask[distributed]'"
            ) from None
        try:
            self._client: Any = Client(address, set_as_default=False, timeout="10s")
        except (OSError, ValueError) as error:
            raise SedbenchError(f"Cannot reach the Dask scheduler at {address}: {error}") from None
        self._check_installed(address)
        if not self._client.nthreads():
            log.info("Waiting for workers to join %s", address)

    def _check_installed(self, address: str) -> None:
        """The scheduler unpickles each task, so it needs sedbench as much as the workers do."""
        package = __name__.partition(".")[0]
        found = {"The scheduler": self._client.run_on_scheduler(find_spec, package)}
        found |= {
            f"The worker {name}": own for name, own in self._client.run(find_spec, package).items()
        }
        if lacking := [machine for machine, spec in found.items() if spec is None]:
            self._client.close()
            raise SedbenchError(
                f"{lacking[0]} of the Dask cluster at {address} cannot import sedbench. Install it "
                "in the environment of the scheduler and of every worker."
            )

    @property
    def jobs(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        """Asked anew each time, because a cluster grows and shrinks."""
        return max(1, sum(self._client.nthreads().values()))

    def __exit__(self, *failure: object) -> None:
        self._client.close()
        if type(failure[1]).__module__.startswith("distributed"):
            raise SedbenchError(f"The cluster failed: {failure[1]}") from None

    def _submit(self, task: Callable[[Any], Any], item: Any, supervises: bool) -> Waiting:
        return self._future(task, item).result

    def map_on_gpus(
        self, task: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Dask knows of a GPU only where a worker was started with `--resources GPU=1`."""
        if not (items := list(items)):
            return iter(())
        self._client.wait_for_workers(1)
        resources = self._client.run(lambda dask_worker: dask_worker.state.total_resources)
        if not any(own.get("GPU") for own in resources.values()):
            log.warning("No Dask worker was started with --resources GPU=1, so any will be used.")
            return self.map(task, items, ahead=1)
        futures = [self._future(task, item, resources={"GPU": 1}) for item in items]
        return (future.result() for future in futures)

    def _future(self, task: Callable[[Any], Any], item: Any, **options: Any) -> Any:
        # Bound into a partial, the item is not searched for Dask keys and collections.
        return self._client.submit(
            partial(task, item), key=f"sedbench-{uuid.uuid4().hex}", **options
        )


class InProcessExecutor(LocalExecutor):
    """Runs everything in the calling process, detectors too, for debuggers and quick tests."""

    isolates_detectors = False

    def __init__(self) -> None:
        super().__init__(jobs=1)


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def open_executor(jobs: int | None = None, scheduler: str | None = None) -> Executor:
    """An executor on the cluster at `scheduler`, or else on `jobs` cores (default: all)."""
    if jobs is not None and jobs < 1:
        raise SedbenchError(f"--jobs must be at least 1, not {jobs}.")
    if scheduler:
        return DaskExecutor(scheduler)
    if os.environ.get("SEDBENCH_IN_PROCESS") == "1" and jobs in (None, 1):
        return InProcessExecutor()
    return LocalExecutor(jobs or available_cores())


def available_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
