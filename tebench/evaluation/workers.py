"""Where work runs: in this process, in local processes or on a Dask cluster."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from tebench.errors import InputError, TEBenchError, notify, require_extra
from tebench.progress import hide_progress, progress

if TYPE_CHECKING:
    from distributed import Client

Call = Callable[[], Any]
Runner = Callable[[Sequence[Call], str], Iterable[tuple[int, Any]]]

_ATTEMPTS = 3
_DEATHS = "workers died again and again, from a crash or a lack of memory; try --workers 1"
# A Dask worker may run several threads, which would share torch's random generator.
_ONE_CALL_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Workers:
    """`count` local processes, where 1 means this one, or the cluster of the scheduler at `address`."""

    count: int = 1
    address: str | None = None

    @classmethod
    def parse(cls, spec: int | str) -> "Workers":
        if spec == "all":
            from joblib import cpu_count

            return cls(cpu_count())
        if isinstance(spec, str) and ":" in spec:
            require_extra("dask", "Running on a cluster")
            # The count only says into how many parts to cut divisible work.
            return cls(8, spec)
        if not str(spec).isdecimal() or int(spec) < 1:
            raise InputError(f"workers is {spec!r}; give a number from 1, all, or tcp://HOST:PORT for Dask")
        return cls(int(spec))

    @property
    def in_process(self) -> bool:
        return self.count == 1 and not self.address

    @contextmanager
    def standing_by(self, jobs: int) -> Iterator[None]:
        """Let local workers start up while this process prepares at most so many jobs. Stop them after."""
        if self.address or min(self.count, jobs) < 2:
            yield
            return
        from joblib.externals.loky import get_reusable_executor

        starting = _pool(self.count)([(_start_up, (), {})] * self.count)
        try:
            yield
        finally:
            with suppress(BrokenExecutor):
                list(starting)
            # Idle workers would keep their memory, and the folder and modules that they started with.
            get_reusable_executor(reuse=True).shutdown()

    @contextmanager
    def running(self) -> Iterator[Runner]:
        """The runner yields each call's index and answer, as it finishes."""
        if self.address:
            from distributed import Client

            with Client(self.address, timeout=10, set_as_default=False) as client:
                if not client.nthreads():
                    notify(f"waiting for workers to join {self.address}")
                yield lambda calls, label: progress(_on_cluster(client, calls), label, len(calls), "job")
        elif self.count > 1:
            yield lambda calls, label: progress(_locally(self.count, calls), label, len(calls), "job")
        else:
            yield lambda calls, label: enumerate(call() for call in calls)


def _pool(count: int) -> Any:
    from joblib import Parallel, parallel_config

    # Large arrays are shared between the workers, copy on write.
    with parallel_config("loky", inner_max_num_threads=1, max_nbytes="200K", mmap_mode="c"):
        return Parallel(count, return_as="generator_unordered", batch_size=1)


def _start_up() -> None:
    import_module("tebench.evaluation.plan")


def _locally(count: int, calls: Sequence[Call]) -> Iterator[tuple[int, Any]]:
    waiting = dict(enumerate(calls))
    for attempt in range(_ATTEMPTS):
        if attempt:
            notify("a worker died; the unfinished jobs start again")
        with suppress(BrokenExecutor):
            for index, answer in _pool(count)([(_call, item, {}) for item in waiting.items()]):
                del waiting[index]
                yield index, answer
            return
    raise TEBenchError(_DEATHS)


def _on_cluster(client: "Client", calls: Sequence[Call]) -> Iterator[tuple[int, Any]]:
    """Each call carries its data, so that it needs no shared disk and outlives any worker."""
    from distributed import KilledWorker, as_completed

    waiting, running = enumerate(calls), as_completed(loop=client.loop)
    while True:
        # The scheduler holds the data of every call that it has been given.
        room = 2 * max(len(client.nthreads()), 1) - running.count()
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            running.update(
                [client.submit(_call, *item, pure=False) for item in islice(waiting, max(room, 0))]
            )
        if running.is_empty():
            return
        try:
            yield next(running).result()
        except KilledWorker:
            raise TEBenchError(_DEATHS) from None


def _call(index: int, call: Call) -> tuple[int, Any]:
    hide_progress()
    with _ONE_CALL_AT_A_TIME, redirect_stdout(sys.stderr):
        return index, call()


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums round differently with the number of threads, and scores must not depend on the workers."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        yield
