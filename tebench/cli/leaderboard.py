import argparse
import json
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tebench.cli.tables import print_standings, print_table
from tebench.errors import InputError

if TYPE_CHECKING:
    from tebench.leaderboard.board import Board
    from tebench.leaderboard.built_in import Regenerated
    from tebench.leaderboard.packets.track import Track

_STATED = {
    "name": "its name on the leaderboard",
    "description": "a sentence or two on how it works",
    "paper": "a title, an address, or a title and then its address",
    "code": "where its code is published",
    "training_data": "all that it learned from (default: the suite's training and validation spans only)",
    "hardware": "what it ran on (default: this machine's system and cores)",
    "incomplete": "why it has no results on some datasets; it is then shown unranked",
    "method": "whose results, if the folder holds several methods",
}
_SELF_REPORTED = "Self-reported, and so without a rank until a maintainer reproduces them:"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add, validate, table, site, reproduce, regenerate = (
        _action(actions, function) for function in (_add, _validate, _table, _site, _reproduce, _regenerate)
    )
    add.add_argument(
        "results", nargs="+", metavar="RESULTS", help="the folder that tebench evaluate --suite wrote"
    )
    add.add_argument("--author", **repeated, metavar="NAME", help="may repeat")
    for field, meaning in _STATED.items():
        add.add_argument(f"--{field.replace('_', '-')}", metavar="TEXT", help=meaning)
    add.add_argument("--reimplementation", action="store_true", help="it follows other authors' paper")
    add.add_argument("--file", **repeated, help="another file that the method needs; may repeat")
    add.add_argument("--replace", action="store_true", help="update the entry of that name")

    validate.add_argument("path", nargs="?", metavar="PATH", help="a leaderboard, a suite in it, or an entry")
    validate.add_argument("--base", metavar="DIR", help="a trusted copy, from which only entries may differ")
    validate.add_argument("--build", action="store_true", help="build the datasets that rescoring needs")

    table.add_argument("--beta", type=float, help="the weight of change (default: the suite's)")
    table.add_argument("--dataset", metavar="NAME", help="rank on this dataset alone")
    table.add_argument("--json", action="store_true", help="print a record for each entry")

    site.add_argument("--out", default="site", metavar="DIR", help="where it goes (default: site)")
    site.add_argument(
        "--manual", metavar="FILE", help="the manual's mkdocs.yml (default: that of the clone here)"
    )

    site.add_argument(
        "--repository", metavar="URL", help="the repository's address (default: that of the GitHub workflow)"
    )

    reproduce.add_argument("entry", metavar="ENTRY", help="its folder, such as leaderboard/v2/ecmp")

    regenerate.add_argument(
        "--suite", **repeated, metavar="NAME", help="only this suite, transfer or packets; may repeat"
    )
    regenerate.add_argument("--method", **repeated, metavar="NAME", help="only this method; may repeat")
    regenerate.add_argument("--missing", action="store_true", help="keep the entries that are reproduced")
    regenerate.add_argument(
        "--work", default="results", metavar="DIR", help="results to reuse (default: results)"
    )

    add.add_argument("--suite", metavar="NAME", help="default: v2 and v1, or v1 for a run of v1")
    table.add_argument("--suite", metavar="NAME", help="or packets (default: the main one, v2)")
    for action in (reproduce, regenerate):
        action.add_argument("--workers", default="all", metavar="N", help="as for tebench evaluate")
    for action in (add, validate, table, site, regenerate):
        action.add_argument("--board", default="leaderboard", metavar="DIR", help="default: leaderboard")


def _action(actions: Any, function: Any) -> argparse.ArgumentParser:
    summary = function.__doc__
    action = actions.add_parser(
        function.__name__[1:], help=summary[0].lower() + summary[1:-1], description=summary
    )
    action.set_defaults(action=function)
    return action


def run(arguments: argparse.Namespace) -> int | None:
    return arguments.action(arguments)


def _add(arguments: argparse.Namespace) -> None:
    """Turn a finished run into an entry."""
    from tebench.evaluation.results import load_results
    from tebench.leaderboard.built_in import CATALOG, built_in_entries
    from tebench.leaderboard.routing.adding import add_to_suites, suites_entered

    results = load_results(*arguments.results)
    suites = [arguments.suite] if arguments.suite else suites_entered(results, arguments.method)
    given = {field: getattr(arguments, field) for field in (*_STATED, "reimplementation")}
    stated = {field: value for field, value in {**given, "authors": arguments.author}.items() if value}
    if not arguments.name and Path(arguments.board, CATALOG).exists():
        listed = built_in_entries(arguments.board).get(suites[0], {}).get(arguments.method, {})
        stated = {field: value for field, value in listed.items() if field != "datasets"} | stated
    if "name" not in stated or not (arguments.replace or {"authors", "description"} <= set(stated)):
        raise InputError("an entry needs --name, --author and --description")
    options = {"root": arguments.board, "files": arguments.file, "overwrite": arguments.replace}
    for folder, is_written in add_to_suites(results, suites, **options, **stated):
        if is_written:
            print(f"Wrote {folder}. Read its entry.yaml, then check it and see its rank with:")
            print(f"  tebench leaderboard validate {shlex.quote(str(folder))}")
        else:
            print(f"{folder} already has that name, and stays as it is.")


def _validate(arguments: argparse.Namespace) -> int:
    """Check entries as data, and preview the ranking."""
    from tebench.leaderboard.validation import validate

    path = arguments.path or arguments.board
    validation = validate(path, root=arguments.board, base=arguments.base, build=arguments.build)
    for problem in validation.problems:
        print("tebench: error:", *problem.splitlines(), file=sys.stderr)
    if validation.problems:
        return 1
    for board in validation.boards:
        _print_board(board, board.records(), validation.changes)
        print()
    if validation.track:
        print_track(validation.track)
        print()
    for entry, change in validation.changes.items():
        print(f"{change.capitalize()} entry: {entry!r}")
    for note in validation.notes:
        print(f"{note[0].upper()}{note[1:]}.")
    print("Every entry is valid.")
    return 0


def _table(arguments: argparse.Namespace) -> None:
    """Print the ranking."""
    from tebench.core.metrics import check_beta
    from tebench.leaderboard.board import PACKETS, load_board, suite_folders
    from tebench.leaderboard.packets.track import load_track
    from tebench.leaderboard.routing.reference import MAIN_SUITE, built_in_suite

    check_beta(arguments.beta or 0)
    if arguments.suite == PACKETS:
        track = load_track(Path(arguments.board, PACKETS))
        sets = list(dict.fromkeys(cell.data for cell in track.cells))
        if arguments.dataset not in (None, *sets):
            raise InputError(f"the packet track has no set {arguments.dataset}; it has {', '.join(sets)}")
        records: list[Any] = [each for each in track.records() if arguments.dataset in (None, each["data"])]
        show = partial(print_track, track, records)
    else:
        present = [] if arguments.suite else suite_folders(Path(arguments.board))
        name = arguments.suite or (present[0].name if present else MAIN_SUITE)
        board = load_board(Path(arguments.board, built_in_suite(name).name))
        records = board.records(arguments.beta, arguments.dataset)
        show = partial(_print_board, board, records, {}, arguments.dataset)
    if arguments.json:
        print(json.dumps(records, indent=2))
    else:
        show()


def _site(arguments: argparse.Namespace) -> None:
    """Render the leaderboard and the manual as a static site."""
    from tebench.leaderboard.site.build import build_site

    page = build_site(arguments.board, arguments.out, arguments.manual, arguments.repository)
    print(f"Open {page}, or serve it with: python -m http.server --directory {shlex.quote(arguments.out)}")


def _reproduce(arguments: argparse.Namespace) -> None:
    """Run an entry's code, and give it a rank if its scores hold."""
    from tebench.leaderboard.reproducing import reproduce
    from tebench.leaderboard.routing.unseen import BASELINE

    found = reproduce(arguments.entry, arguments.workers)
    rows = [{"part": part, "stated": old, "rerun": new} for part, (old, new) in found.scores.items()]
    print_table(rows, {found.figure: "part", "Stated": "stated", "Rerun": "rerun"})
    if found.leads:
        print(f"\nIts lead in efficiency over {BASELINE}, with unseen shifts from seed {found.seed}:\n")
        columns = {
            "Shifts": "group",
            "Published": "stated",
            "Unseen": "unseen",
            "May fall by": "allowed_fall",
        }
        print_table(map(vars, found.leads), columns)
    print()
    for folder in (arguments.entry, *found.others):
        print(f"{folder} now holds the figures of this run, and is marked as reproduced.")


def _regenerate(arguments: argparse.Namespace) -> None:
    """Run the built-in methods, and rewrite and mark their entries; it resumes."""
    from tebench.leaderboard.built_in import regenerate

    chosen = (arguments.suite, arguments.method, arguments.workers, arguments.missing)
    for entry in regenerate(arguments.board, arguments.work, *chosen):
        print(f"{entry.place}: {_movement(entry)}", flush=True)


def _movement(entry: "Regenerated") -> str:
    shared = [part for part in entry.after if part in entry.before]
    if not shared:
        return "new"
    moved = [
        f"{part} {entry.before[part]:.6g} -> {entry.after[part]:.6g}"
        for part in shared
        if abs(entry.after[part] - entry.before[part]) > 1e-5 * max(entry.before[part], 1)
    ]
    return f"{entry.figure} moved: {', '.join(moved)}" if moved else f"{entry.figure} is unchanged"


def _print_board(
    board: "Board", records: list[dict[str, Any]], changes: dict[str, str], dataset: str | None = None
) -> None:
    suite = board.suite
    restricted = ", with λ* restricted to the candidate paths" if suite.optimum_over == "candidates" else ""
    print(f"Suite {suite.name}{f', dataset {dataset}' if dataset else ''}{restricted}\n")
    for record in records:
        notes = [changes.get(f"{suite.name}/{record['entry']}"), record["incomplete"] and "incomplete"]
        record["note"] = ", ".join(filter(None, notes)) or None
    if ranked := [record for record in records if record["reproduced"]]:
        print_standings(ranked, more={"Note": "note"})
    if others := [record for record in records if not record["reproduced"]]:
        print("\n" * bool(ranked) + f"{_SELF_REPORTED}\n")
        print_standings(others, "would_rank", {"Note": "note"})
    if ranking := board.standings.rankings.get(dataset or "overall"):
        print(*(f"\n{note}\n" for note in ranking.notes), sep="", end="")


def print_track(track: "Track", records: "list[Any] | None" = None) -> None:
    """A row for each entry, with its rank and MSE on each packet set, in a table for each task."""
    tables: dict[str, dict[str, dict[str, Any]]] = {}
    for record in track.records() if records is None else records:
        row = tables.setdefault(record["task"], {}).setdefault(record["name"], {"name": record["name"]})
        place = record["rank"] or f"would be {record['would_rank']}"
        row[record["data"]] = f"{record['mse']:.4g} ({place})"
    print("Packet track: mean squared error, and rank")
    for task, rows in tables.items():
        sets = dict.fromkeys(data for row in rows.values() for data in row if data != "name")
        print()
        print_table((sets | row for row in rows.values()), {task: "name", **{data: data for data in sets}})
    if len(track.reproduced) < len(track.entries):
        print(
            "\nAn entry with 'would be' is self-reported, and has no rank until a maintainer reproduces it."
        )
