"""Score methods on datasets under scenarios, keeping each result as it is finished."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tebench.core.dataset import Dataset
from tebench.core.metrics import DEFAULT_BETA
from tebench.data import load_dataset
from tebench.errors import InputError, notify
from tebench.evaluation.identity import method_digest
from tebench.evaluation.jobs import Job
from tebench.evaluation.reference import Reference, Scoring, solve_reference
from tebench.evaluation.results import Result, result_path
from tebench.methods.protocol import Method
from tebench.methods.registry import load_method
from tebench.progress import progress
from tebench.scenarios.protocol import Scenario
from tebench.scenarios.task import Task, build_tasks

MethodSpec = str | Method | type[Method]
Methods = MethodSpec | Iterable[MethodSpec] | Mapping[str, MethodSpec]


def evaluate(
    methods: Methods,
    datasets: str | Dataset | Iterable[str | Dataset],
    scenarios: str | Scenario | Iterable[str | Scenario] = "clean",
    *,
    out: str | Path | None = None,
    seeds: int | Sequence[int] = 0,
    scenario_seed: int = 0,
    beta: float = DEFAULT_BETA,
    change_from: str = "newest",
    load: float = 1.0,
    fresh: bool = False,
) -> list[Result]:
    """Return a result for every method, dataset, scenario and seed.

    A method is a name, a class or an instance; a mapping gives each its label. With `out`, results are
    saved there, and those already there are reused unless `fresh` is set or the task or the method has
    changed. Only a `seeded` method runs more than the first seed.
    """
    scoring, labelled = Scoring(beta, change_from, load), labelled_methods(methods)
    seeds, scenarios = list(dict.fromkeys(_many(seeds))), _many(scenarios)
    if not seeds or min(seeds) < 0:
        raise InputError(f"the seeds are {seeds}; give one or more, none negative")
    if out is not None:
        # Found out now, and not after the training.
        Path(out).mkdir(parents=True, exist_ok=True)
    loaded = [load_dataset(item) if isinstance(item, str | Path) else item for item in _many(datasets)]
    if len({dataset.name for dataset in loaded}) < len(loaded):
        raise InputError("two datasets have the same name; give each its own")

    templates = [
        Job(label, method, method_digest(method), int(seed), scoring, [])
        for label, method in labelled.items()
        for seed in (seeds if method.seeded else seeds[:1])
    ]
    plan = _Plan(templates, None if fresh else out, {})
    jobs = (job for item in loaded for job in plan.missing_jobs(build_tasks(item, scenarios, scenario_seed)))
    computed = 0
    for job in jobs:
        for result in job.run():
            if out is not None:
                result.save(out)
            plan.results[result.dataset, result.method, result.seed, result.scenario] = result
            computed += 1
    if reused := len(plan.results) - computed:
        notify(f"reused {reused} of {len(plan.results)} results from {out}; --fresh computes them again")
    return [result for result in plan.results.values() if result is not None]


@dataclass
class _Plan:
    """Every result that a call will return, in order; None until it is computed."""

    templates: list[Job]
    saved_in: str | Path | None
    results: dict[tuple[str, str, int, str], Result | None]

    def missing_jobs(self, tasks: list[Task]) -> Iterator[Job]:
        references: dict[Task, Reference] = {}
        for job in self.templates:
            missing = []
            for task in tasks:
                saved = self.results[task.dataset.name, job.label, job.seed, task.scenario] = self._saved(
                    job, task
                )
                if saved is None:
                    missing.append(task)
            for task in progress([task for task in missing if task not in references], "optima", unit="task"):
                references[task] = solve_reference(task, job.scoring)
            if missing:
                yield replace(job, tasks=[(task, references[task]) for task in missing])

    def _saved(self, job: Job, task: Task) -> Result | None:
        if self.saved_in is None or job.method_digest is None:
            return None
        try:
            saved = Result.load(
                result_path(self.saved_in, job.label, task.dataset.name, task.scenario, job.seed)
            )
        except InputError:
            return None
        same = (saved.fingerprint, saved.method_digest) == (job.scoring.fingerprint(task), job.method_digest)
        return saved if same else None


def labelled_methods(methods: Methods) -> dict[str, Method]:
    if isinstance(methods, Mapping):
        specs = dict(methods)
    else:
        specs = {}
        for spec in _many(methods):
            label = spec.strip() if isinstance(spec, str) else getattr(spec, "__name__", type(spec).__name__)
            if specs.setdefault(label, spec) != spec:
                raise InputError(f"two methods are called {label}; pass a dict that gives each a label")
    if not specs:
        raise InputError("there is no method to score")
    return {label: _instantiate(label, spec) for label, spec in specs.items()}


def _instantiate(label: str, spec: MethodSpec) -> Method:
    method = load_method(spec) if isinstance(spec, str) else spec() if isinstance(spec, type) else spec
    if not isinstance(method, Method):
        raise InputError(f"method {label} must be a subclass of tebench.Method")
    return method


def _many(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
