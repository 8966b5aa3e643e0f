"""Turning a finished run into an entry."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from tebench.errors import InputError
from tebench.evaluation.results import Result, check_one_version, of_split
from tebench.evaluation.suite import Suite
from tebench.leaderboard.entry import METADATA, SCORES, STEPS, Metadata
from tebench.leaderboard.marks import read_marks
from tebench.leaderboard.packing import Code, entry_draft, folder_for, pack, this_machine
from tebench.leaderboard.routing.entry import RoutingEntry, load_entry
from tebench.leaderboard.routing.reference import (
    HEADER,
    MAIN_SUITE,
    SuiteReference,
    built_in_suite,
    load_reference,
    suite_settings,
    suites_within,
    write_reference,
)
from tebench.leaderboard.routing.rescoring import Rescorer
from tebench.leaderboard.routing.standings import Standings
from tebench.leaderboard.routing.steps import FORMAT, RoutingScores, write_steps
from tebench.plugins import unknown_name
from tebench.typed import checked, read_typed

_DEFAULT_TRAINING = "The suite's training and validation spans only"


def suites_entered(results: Iterable[Result], method: str | None = None) -> list[str]:
    """The main suite and those within it, or only the latter if the results have no task beyond them."""
    main = built_in_suite(MAIN_SUITE)
    tasks = {
        (run.dataset, run.scenario) for run in results if run.split == "test" and method in (None, run.method)
    }
    within = suites_within(main)
    is_smaller = any(each.tasks >= tasks & main.tasks for each in within)
    return [each.name for each in (within if is_smaller else [main, *within])]


def add_to_suites(
    results: Sequence[Result],
    suites: Sequence[str],
    *,
    name: str,
    root: str | Path = "leaderboard",
    overwrite: bool = False,
    **options: Any,
) -> Iterator[tuple[Path, bool]]:
    """`add_entry` for each suite as it is iterated. Yield the entry's folder, and whether it was written.

    On the suites after the first, an earlier entry stays as it is. `overwrite` replaces one that has no rank.
    """
    for suite in suites:
        earlier = folder_for(name, Path(root, suite))
        is_kept = earlier.name in read_marks(earlier.parent) if overwrite else earlier.exists()
        if suite != suites[0] and is_kept:
            yield earlier, False
        else:
            entry = add_entry(results, root=root, suite=suite, overwrite=overwrite, name=name, **options)
            yield entry.folder, True


def add_entry(
    results: Iterable[Result],
    *,
    root: str | Path = "leaderboard",
    suite: str,
    files: Iterable[str | Path] = (),
    overwrite: bool = False,
    **stated: Any,
) -> RoutingEntry:
    """Write one method's results as an entry. `stated` holds the fields of its `entry.yaml`.

    The files that the method used are copied in with `files`, and must not have changed since the run. The
    first entry of a suite also writes the suite's reference. With `overwrite`, it takes the place of the
    entry of that name, and keeps whatever that stated unless it is stated anew.
    """
    definition, home = built_in_suite(suite), Path(root, suite)
    runs = method_results(list(results), stated.get("method"), definition)
    used = {path: content for run in runs for path, content in run.method_files.items()}
    code = pack(runs[0].method_spec or runs[0].method, files, used)
    folder = folder_for(str(stated.get("name", "")), home)
    if folder.exists() and not overwrite:
        raise InputError(f"{folder} already has that name; choose another --name, or give --replace")
    earlier = read_typed(folder / METADATA, Metadata).model_dump() if folder.exists() else {}
    fields = {"training_data": _DEFAULT_TRAINING, "hardware": this_machine(), **earlier, **stated}
    fields |= {"method": code.spec, "mode": mode_of(runs)}
    if not (missing := [name for name in definition.datasets if all(run.dataset != name for run in runs)]):
        fields["incomplete"] = None
    elif not fields.get("incomplete") or not (home / HEADER).exists():
        alternative = ", or give the reason with --incomplete" if (home / HEADER).exists() else ""
        raise InputError(f"{runs[0].method} has no results on {missing[0]}; run the whole suite{alternative}")
    metadata = checked(fields, Metadata, "the entry")
    if not (home / HEADER).exists():
        home.mkdir(parents=True, exist_ok=True)
        write_reference(home, definition, {(run.dataset, run.scenario): run for run in runs})
    return write_entry(folder, metadata, code, runs, load_reference(home))


def write_entry(
    folder: Path,
    metadata: Metadata,
    code: Code,
    runs: list[Result],
    reference: SuiteReference,
    rescorers: Iterable[Rescorer] = (),
) -> RoutingEntry:
    """The folder changes only if the new entry reads back, and passes `rescorers`."""
    scores = RoutingScores(
        format=FORMAT,
        suite=reference.suite.name,
        suite_fingerprint=reference.suite.fingerprint,
        datasets=list(dict.fromkeys(run.dataset for run in runs)),
        seeds=list(dict.fromkeys(run.seed for run in runs)),
        versions=runs[0].versions,
        aggregates={},
    )
    with entry_draft(folder, metadata, code) as draft:
        write_steps(draft / STEPS, runs, reference)
        (draft / SCORES).write_text(scores.model_dump_json(), encoding="utf-8")
        entry = load_entry(draft, reference)
        for rescorer in rescorers:
            rescorer.check(entry)
        scores = scores.model_copy(update={"aggregates": Standings([entry]).aggregates(entry.name)})
        (draft / SCORES).write_text(scores.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return replace(entry, folder=folder, scores=scores)


def mode_of(runs: Sequence[Result]) -> str:
    """A method may be found to keep learning in only some of its runs."""
    return max(runs, key=lambda run: (run.clairvoyant, run.online)).mode


def method_results(results: Sequence[Result], method: str | None, suite: Suite) -> list[Result]:
    """One method's results on the suite, in its order. On each of its datasets, none may be missing."""
    evaluate = f"tebench evaluate --suite {suite.name}"
    results = of_split(
        run for run in results if run.dataset in suite.datasets and run.scenario in suite.scenarios
    )
    labels = sorted({run.method for run in results})
    if not labels:
        raise InputError(
            f"none of these results are of suite {suite.name}; run {evaluate}, or give another --suite"
        )
    if method is None and len(labels) > 1:
        raise InputError(f"these are the results of {', '.join(labels)}; choose one with --method")
    if method is not None and method not in labels:
        raise unknown_name(method, labels, "method", "evaluate it first")
    label = method or labels[0]
    found = {(run.dataset, run.scenario, run.seed): run for run in results if run.method == label}
    for run in found.values():
        if run.split != "test":
            raise InputError(
                f"{label} was scored on the {run.split} span, and cannot be entered; run {evaluate}"
            )
        if run.trained_on:
            raise InputError(
                f"{label} cannot be entered: an entry is trained on each dataset; drop --train-on"
            )
    datasets = [name for name in suite.datasets if any(key[0] == name for key in found)]
    seeds = suite.seeds if any(key[2] in suite.seeds[1:] for key in found) else suite.seeds[:1]
    runs = []
    for key in product(datasets, suite.scenarios, seeds):
        place = "{} on {}, scenario {}, seed {}".format(label, *key)
        if key not in found:
            raise InputError(f"there is no result of {place}; {evaluate} computes what is missing")
        runs.append(found[key])
        if not suite_settings(suite).items() <= runs[-1].settings.items():
            raise InputError(f"{place} was scored with other settings than the suite's; run {evaluate}")
    check_one_version(runs)
    return runs
