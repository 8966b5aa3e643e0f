"""A leaderboard: a folder for each suite, which holds its reference and a folder for each entry."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import RootModel

from tebench.errors import InputError
from tebench.evaluation.ranking import rank
from tebench.evaluation.suite import BUILT_IN_SUITES, Suite
from tebench.leaderboard.entry import Entry, load_entry
from tebench.leaderboard.reference import SuiteReference, load_reference
from tebench.leaderboard.standings import OVERALL, Standings, complete_results
from tebench.progress import progress
from tebench.typed import read_typed

MAIN_SUITE = "v1"
PACKETS = "packets"
MARKS = "reproduced.json"

_UNRANKED = dict.fromkeys(
    (
        *("rank", "robustness", "robustness_low", "robustness_high", "efficiency", "efficiency_worst_5"),
        *("worst_family", "worst_family_efficiency", "win_rate", "decision_ms", "tied_with"),
    )
)


@dataclass(frozen=True, eq=False)
class Board:
    """One suite's valid entries by name, and a line for each that is not valid."""

    folder: Path
    reference: SuiteReference
    entries: dict[str, Entry]
    standings: Standings
    problems: list[str]

    @property
    def suite(self) -> Suite:
        return self.reference.suite

    @cached_property
    def reproduced(self) -> set[str]:
        """The entries that were rerun, and have not changed since."""
        marks = read_marks(self.folder)
        marked = [entry for entry in self.entries.values() if entry.folder.name in marks]
        return {entry.name for entry in marked if marks[entry.folder.name] == entry.digest}

    def records(self, beta: float | None = None) -> list[dict[str, Any]]:
        """A JSON-ready record an entry, best first. Those that lack a dataset come last, with no scores."""
        overall = self.standings.rankings.get(OVERALL)
        if overall and beta not in (None, overall.beta):
            overall = rank(complete_results(list(self.entries.values()), self.suite), beta)
        scored = {record["method"]: record for record in (overall.records if overall else ())}
        records = []
        for name in scored | self.entries:
            entry = self.entries[name]
            records.append(
                {"method": name}
                | {field: scored[name][field] if name in scored else None for field in _UNRANKED}
                | {
                    "suite": self.suite.name,
                    "optimum_over": self.suite.optimum_over,
                    "entry": entry.folder.name,
                }
                | {"datasets": entry.scores.datasets, "seeds": len(entry.scores.seeds)}
                | {"reproduced": name in self.reproduced}
                | entry.metadata.model_dump(exclude={"name", "method"})
            )
        return records


def load_board(folder: str | Path, strict: bool = True, outsider: Path | None = None) -> Board:
    """Read and check a suite's folder, such as `leaderboard/v1`. Unless `strict`, problems are only listed.

    `outsider` is an entry from elsewhere, which takes the place of any with the same folder name.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}; run this in a clone of TEBench, or give --board")
    reference = load_reference(folder)
    problems: list[str] = []
    folders = {path.name: path for path in [*entry_folders(folder), *filter(None, [outsider])]}
    by_name: dict[str, Entry] = {}
    for path in progress(folders.values(), f"suite {folder.name}", unit="entry"):
        with listed_in(problems):
            entry = load_entry(path, reference)
            if (first := by_name.setdefault(entry.name.casefold(), entry)) is not entry:
                raise InputError(f"{path}: its name, {entry.name}, is also that of {first.folder}")
    standings, entries = Standings(list(by_name.values()), reference.suite), {}
    for entry in by_name.values():
        with listed_in(problems):
            standings.check(entry)
            entries[entry.name] = entry
    if problems and strict:
        raise InputError(problems[0])
    if len(entries) < len(by_name):
        standings = Standings(list(entries.values()), reference.suite)
    return Board(folder, reference, entries, standings, problems)


def suite_folders(root: Path) -> list[Path]:
    """The main suite first."""
    folders = [
        root / name for name in dict.fromkeys((MAIN_SUITE, *BUILT_IN_SUITES)) if (root / name).is_dir()
    ]
    if not folders:
        raise InputError(f"{root} holds no leaderboard; run this in a clone of TEBench, or give its folder")
    return folders


def entry_folders(folder: Path) -> list[Path]:
    # An entry that is being added has a hidden name.
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())


def read_marks(folder: Path) -> dict[str, str]:
    """The digest that each reproduced entry had when it was rerun, by the name of its folder."""
    return (
        read_typed(folder / MARKS, RootModel[dict[str, str]], 1 << 20).root
        if (folder / MARKS).exists()
        else {}
    )


@contextmanager
def listed_in(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems.append(str(error))
