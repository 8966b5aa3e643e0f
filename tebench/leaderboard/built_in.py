"""The project's own entries: what they state, and running them all again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tebench.leaderboard.adding import add_entry, this_machine
from tebench.leaderboard.entry import Entry
from tebench.leaderboard.reference import built_in_suite
from tebench.plugins import unknown_name
from tebench.typed import Typed, read_typed

CATALOG = "built-in.yaml"


class _Catalog(Typed):
    """Fields of `entry.yaml` for all entries, for each method, and for each method on a suite.

    On a suite, `datasets` lists those that a method runs on, if not all.
    """

    common: dict[str, Any]
    methods: dict[str, dict[str, Any]]
    suites: dict[str, dict[str, dict[str, Any] | None]]


def built_in_entries(root: str | Path) -> dict[str, dict[str, dict[str, Any]]]:
    """What each built-in entry states, by suite and by name."""
    catalog = read_typed(Path(root, CATALOG), _Catalog)
    return {
        suite: {
            name: {
                "name": name,
                "method": name,
                **catalog.common,
                **catalog.methods.get(name, {}),
                **(own or {}),
            }
            for name, own in methods.items()
        }
        for suite, methods in catalog.suites.items()
    }


def regenerate(
    root: str | Path,
    work: str | Path,
    suites: Sequence[str] = (),
    methods: Sequence[str] = (),
    workers: int | str = "all",
) -> Iterator[Entry]:
    """Run the built-in methods, or some, and yield their new entries. Results in `work` are reused."""
    catalog = built_in_entries(root)
    for name in set(suites) - set(catalog):
        raise unknown_name(name, list(catalog), "suite", "packets")
    catalog = {suite: catalog[suite] for suite in suites or catalog}
    known = list({name: None for entries in catalog.values() for name in entries})
    for name in set(methods) - set(known):
        raise unknown_name(name, known, "method", f"add it to {CATALOG}")
    for suite_name, entries in catalog.items():
        suite = built_in_suite(suite_name)
        for name in filter(lambda name: not methods or name in methods, entries):
            stated = {"hardware": this_machine(), **entries[name]}
            datasets = {each: suite.datasets[each] for each in stated.pop("datasets", suite.datasets)}
            results = replace(suite, datasets=datasets).run(stated["method"], out=work, workers=workers)
            yield add_entry(results, root=root, suite=suite_name, overwrite=True, **stated)
