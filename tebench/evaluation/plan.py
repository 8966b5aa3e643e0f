"""What a run still has to compute, and its execution."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil

from tebench.errors import InputError, TEBenchError
from tebench.evaluation.decisions import blaming
from tebench.evaluation.identity import pickled
from tebench.evaluation.jobs import Job
from tebench.evaluation.reference import Reference, Scoring, solve_reference
from tebench.evaluation.results import Result, result_path
from tebench.evaluation.workers import Runner, Workers, one_thread
from tebench.methods.protocol import Method
from tebench.progress import progress
from tebench.scenarios.task import Task

# A job's finished results, and the error that stopped the rest.
Outcome = tuple[list[Result], TEBenchError | None]


class Plan:
    """`results` has every result of the run, in order: the saved one, or None until it is computed."""

    def __init__(self, jobs: Sequence[Job], out: str | Path | None, fresh: bool) -> None:
        self.results: dict[tuple[str, str, int, str], Result | None] = {}
        self._out = None if out is None else Path(out).resolve()
        self._jobs = []
        for job in jobs:
            saved = {task: None if fresh else self._saved(job, task) for task in job.tasks}
            self.results |= {(t.dataset.name, job.label, job.seed, t.scenario): r for t, r in saved.items()}
            if missing := [task for task, result in saved.items() if result is None]:
                self._jobs.append(replace(job, tasks=missing))

    def _saved(self, job: Job, task: Task) -> Result | None:
        if self._out is None or job.method_digest is None:
            return None
        try:
            saved = Result.load(result_path(self._out, job.label, task.dataset.name, task.scenario, job.seed))
        except InputError:
            return None
        same = (saved.fingerprint, saved.method_digest) == (job.scoring.fingerprint(task), job.method_digest)
        return saved if same else None

    def execute(self, workers: Workers) -> None:
        if not self._jobs:
            return
        jobs = self._jobs
        if not workers.address:
            most_memory = max(job.check_memory() for job in jobs)
            room = psutil.virtual_memory().available // max(most_memory, 1)
            workers = Workers(max(min(workers.count, room), 1) if len(jobs) > 1 else 1)
        if not workers.in_process:
            # The longest first, so that no worker is left with a long job at the end.
            jobs = sorted(jobs, key=lambda job: (not job.method.seeded, -_size(job.tasks)))
        # A cluster's workers may not share this disk. Local ones save each result as they finish it.
        saved_by_worker = None if workers.address else self._out
        with workers.running() as run:
            references = _references(jobs, run, workers.count)
            calls = [
                _call(job, [references[task] for task in job.tasks], saved_by_worker, workers) for job in jobs
            ]
            for _, (results, error) in run(calls, "scoring"):
                for result in results:
                    if self._out and not saved_by_worker:
                        result.save(self._out)
                    self.results[result.dataset, result.method, result.seed, result.scenario] = result
                if error:
                    raise error


def _references(jobs: Sequence[Job], run: Runner, parts: int) -> dict[Task, Reference]:
    shares = list(_shares(list(dict.fromkeys(task for job in jobs for task in job.tasks)), parts))
    calls = [partial(_solve_references, share, jobs[0].scoring) for share in shares]
    return {
        task: reference
        for index, solved in run(calls, "optima")
        for task, reference in zip(shares[index], solved, strict=True)
    }


def _shares(tasks: list[Task], count: int) -> Iterator[list[Task]]:
    """Each dataset's tasks in `count` parts, so that the dataset is not sent once for every task."""
    for dataset in dict.fromkeys(task.dataset for task in tasks):
        own = [task for task in tasks if task.dataset is dataset]
        yield from (own[part::count] for part in range(min(count, len(own))))


def _solve_references(tasks: list[Task], scoring: Scoring) -> list[Reference]:
    label = f"optima of {tasks[0].dataset.name}"
    return [solve_reference(task, scoring) for task in progress(tasks, label, unit="task")]


def _call(job: Job, references: list[Reference], out: Path | None, workers: Workers) -> Callable[[], Outcome]:
    if workers.in_process:
        return partial(_run, job, references, out)
    # As bytes, since Dask's scheduler would unpickle the method and send it on without the user's code.
    return partial(
        _run_pickled, pickled(job.method, job.label), replace(job, method=Method()), references, out
    )


def _run_pickled(method: bytes, job: Job, references: list[Reference], out: Path | None) -> Outcome:
    with blaming(f"{job.label}, while a worker loaded it"):
        job = replace(job, method=pickle.loads(method))
    return _run(job, references, out)


def _run(job: Job, references: list[Reference], out: Path | None) -> Outcome:
    results = []
    try:
        with one_thread():
            for result in job.run(references):
                if out:
                    result.save(out)
                results.append(result)
    except TEBenchError as error:
        return results, error
    return results, None


def _size(tasks: list[Task]) -> int:
    return sum(len(task.steps) for task in tasks) * len(tasks[0].dataset.paths)
