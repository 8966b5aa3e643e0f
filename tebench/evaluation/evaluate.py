"""Score methods on datasets under scenarios, keeping each result as it is finished."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tebench.core.dataset import Dataset
from tebench.core.metrics import DEFAULT_BETA
from tebench.data import load_dataset
from tebench.errors import InputError, notify
from tebench.evaluation.identity import Identity, MethodSpec, identify
from tebench.evaluation.isolation import Isolated
from tebench.evaluation.jobs import Job
from tebench.evaluation.plan import Plan
from tebench.evaluation.reference import Scoring
from tebench.evaluation.results import SPLITS, SUFFIX, Result, dataset_folder, saved_dataset
from tebench.evaluation.workers import Workers
from tebench.options import choice
from tebench.scenarios.composition import split_level
from tebench.scenarios.families import FAMILIES
from tebench.scenarios.protocol import Scenario
from tebench.scenarios.task import Task, build_tasks
from tebench.solver.flow import report_open_gap
from tebench.solver.series import default_tolerance
from tebench.storage.digests import digest

Datasets = str | Dataset | Iterable[str | Dataset]
TrainOn = Datasets | Mapping[str, Datasets]
Methods = MethodSpec | Iterable[MethodSpec] | Mapping[str, MethodSpec]
# What to train on for each scored dataset, by name. The key None stands for them all.
_Sources = dict[str | None, list[Dataset]]


def evaluate(
    methods: Methods,
    datasets: Datasets,
    scenarios: str | Scenario | Iterable[str | Scenario] = "clean",
    *,
    out: str | Path | None = None,
    seeds: int | Sequence[int] = 0,
    split: str = "test",
    train_on: TrainOn = (),
    candidates: str | None = None,
    scenario_seed: int = 0,
    beta: float = DEFAULT_BETA,
    change_from: str = "newest",
    load: float = 1.0,
    optimum_over: str = "any",
    fresh: bool = False,
    resume: bool = False,
    workers: int | str = 1,
) -> list[Result]:
    """Return a result for every method, dataset, scenario and seed.

    A method is a name, a class or an instance; a mapping gives each its label. Only a `seeded` method runs
    more than the first seed. With `out`, results are saved there, and those already there are reused if they
    are certainly the same, unless `fresh` is set. `resume` also keeps those of a method whose inputs
    cannot all be seen, on your word that they are unchanged.

    `split="validation"` scores the validation span, for tuning, and uses nothing from the test span.
    `train_on` names other datasets to fit on, instead of the scored ones, or maps each scored dataset's name
    to those for it. `candidates` replaces the candidate paths by a rule and a count, such as `"disjoint:4"`.
    `workers` is a number of processes, `all` for one a core, or the address of a Dask scheduler.

    `datasets` and `scenarios` are names or objects, one or several. `scenario_seed`, `beta`, `change_from`,
    `load` and `optimum_over` are the command's options of the same names.
    """
    scoring, where = Scoring(beta, change_from, load, optimum_over), Workers.parse(workers)
    choice("split", split, SPLITS)
    seeds, scenarios = [int(seed) for seed in dict.fromkeys(_many(seeds))], _many(scenarios)
    if not seeds or min(seeds) < 0:
        raise InputError(f"the seeds are {seeds}; give one or more, none negative")
    # Now, and not after the training or after a method has changed the working folder.
    folder = None if out is None else Path(out).resolve()
    entrants = [identify(label, spec) for label, spec in labelled_methods(methods).items()]
    sources = _sources(train_on, split, candidates)
    entrants = [(method, _trained_on(sources, method, identity)) for method, identity in entrants]
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    runs = [(own, seed) for method, own in entrants for seed in seeds[: None if method.method.seeded else 1]]
    with where.started(len(runs) * len(datasets := _many(datasets))) as runner:
        scored = _datasets(datasets, split, candidates)
        elsewhere = [_sources_of(dataset, sources) for dataset in scored]
        scored = [_apart_from_saved(dataset, folder) for dataset in scored]
        # Datasets that are trained on the same others share one fit.
        fits: dict[tuple[str, ...], tuple[list[Task], list[Dataset]]] = {}
        for dataset, own in zip(scored, elsewhere, strict=True):
            tasks, _ = fits.setdefault(tuple(each.name for each in own or [dataset]), ([], own))
            tasks += build_tasks(dataset, scenarios, scenario_seed)
        jobs = [Job(identity, seed, scoring, *fit) for fit in fits.values() for identity, seed in runs]
        plan = Plan(
            jobs, {identity.label: method for method, identity in entrants}, runner, folder, fresh, resume
        )
        if reused := len(plan.results):
            notify(f"reused {reused} of {len(plan)} results from {out}; --fresh computes them again")
        results = plan.execute()
    for method, _ in entrants:
        method.close()
    for dataset in scored:
        gaps = np.concatenate([result.steps["gap"] for result in results if result.dataset == dataset.name])
        report_open_gap(gaps, default_tolerance(dataset.network))
    return results


def labelled_methods(methods: Methods) -> dict[str, MethodSpec]:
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
    return specs


def _datasets(specs: Datasets, split: str, candidates: str | None) -> list[Dataset]:
    datasets = [load_dataset(item) if isinstance(item, str | Path) else item for item in _many(specs)]
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise InputError("two datasets have the same name; give each its own")
    if candidates:
        datasets = [_with_candidates(dataset, candidates) for dataset in datasets]
    return [dataset.scored_on(split) for dataset in datasets]


def _with_candidates(dataset: Dataset, rule: str) -> Dataset:
    changed = dataset.with_candidates(rule)
    is_same = changed.fingerprint == dataset.fingerprint
    return dataset if is_same else replace(changed, name=f"{dataset.name}+{rule}")


def _sources(train_on: TrainOn, split: str, candidates: str | None) -> _Sources:
    if not isinstance(train_on, Mapping):
        common = _datasets(train_on, split, candidates)
        return {None: common} if common else {}
    load = cache(lambda spec: _datasets(spec, split, candidates)[0])
    return {name: list(map(load, _many(specs))) for name, specs in train_on.items()}


def _sources_of(dataset: Dataset, sources: _Sources) -> list[Dataset]:
    own = sources.get(dataset.name, sources.get(None, []))
    if sources and not own:
        raise InputError(f"train_on does not say what to train on for {dataset.name}")
    if any(dataset.fingerprint == source.fingerprint for source in own):
        raise InputError(f"{dataset.name} is both trained on and scored; leave it out of one of them")
    return own


def _trained_on(sources: _Sources, method: Isolated, identity: Identity) -> Identity:
    """Trained elsewhere, it is another method, under another label."""
    if not sources:
        return identity
    if not method.method.transfers:
        raise InputError(
            f"{identity.label} is tied to the network that it is fitted on, so it cannot be trained on "
            "another; drop --train-on, or use a method whose `transfers` is true, such as harp or teal"
        )
    names = ", ".join(source.name for source in sources.get(None, [])) or "the others"
    return replace(
        identity,
        label=f"{identity.label} (trained on {names})",
        digest=digest(
            identity.digest, *([source.fingerprint for source in each] for each in sources.values())
        ),
    )


def _apart_from_saved(dataset: Dataset, out: Path | None) -> Dataset:
    """The dataset, under a longer name if `out` has results on other data under its own."""
    if out is None or not _name_is_taken(dataset, out):
        return dataset
    name = f"{dataset.name}-{dataset.fingerprint[:8]}"
    notify(f"{out} has results on other data named {dataset.name}, so this dataset is called {name}")
    return replace(dataset, name=name)


def _name_is_taken(dataset: Dataset, out: Path) -> bool:
    files = sorted(dataset_folder(out, dataset.name, dataset.split).glob(f"*/*{SUFFIX}"))
    if recorded := next(filter(None, map(saved_dataset, files)), None):
        return recorded != dataset.fingerprint
    # Early results record only their task's fingerprint, so that task is built again on this data.
    for file in files:
        with suppress(InputError):
            saved = Result.load(file)
            if split_level(saved.scenario)[0] not in FAMILIES:
                continue  # It may name a file of code, which a saved result must not cause to run.
            settings: Any = saved.settings
            (task,) = build_tasks(dataset, [saved.scenario], settings["scenario_seed"])
            scoring = Scoring(*(settings[name] for name in ("beta", "change_from", "load", "optimum_over")))
            return scoring.fingerprint(task) != saved.fingerprint
    return False


def _many(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
