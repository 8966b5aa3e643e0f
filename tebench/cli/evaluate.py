import argparse
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tebench.cli.selection import METHOD_HELP, add_dataset_options, selected_datasets
from tebench.cli.tables import print_ranking, print_table
from tebench.errors import InputError

if TYPE_CHECKING:
    from tebench.evaluation.results import Result

_SETTINGS = ("beta", "change_from", "load", "optimum_over", "scenario_seed")
_MOST_ROWS = 60


def configure(parser: argparse.ArgumentParser) -> None:
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--method", **repeated, metavar="NAME", help=f"{METHOD_HELP}; may repeat")
    parser.add_argument(
        "--routing", **repeated, metavar="FILE", help="routings computed elsewhere; may repeat"
    )
    parser.add_argument(
        "--scenario",
        **repeated,
        metavar="NAME",
        help="clean (the default), burst:5, burst (all levels), drift:0.1+link-failure:1, ...; may repeat",
    )
    parser.add_argument(
        "--suite", metavar="NAME", help="v1, quick or a YAML file, instead of data and scenarios"
    )
    add_dataset_options(parser)
    parser.add_argument("--out", default="results", metavar="DIR", help="where results go (default: results)")
    parser.add_argument("--fresh", action="store_true", help="compute again what is already in --out")
    parser.add_argument("--json", action="store_true", help="print a record for each result")
    parser.add_argument(
        "--seed", **repeated, type=int, metavar="N", help="the training seed (default 0); may repeat"
    )
    parser.add_argument(
        "--workers",
        metavar="N",
        help="a number of processes, all, or a Dask scheduler's address (default: all for a suite, else 1)",
    )
    scoring = parser.add_argument_group("scoring")
    scoring.add_argument("--beta", type=float, help="the weight of change in Robustness (default 0.2)")
    scoring.add_argument(
        "--change-from",
        choices=["newest", "first"],
        help="measure change from the newest matrix seen (the default) or from the block's first",
    )
    scoring.add_argument(
        "--load", type=float, help="the optimal MLU at which satisfied demand is taken (default 1)"
    )
    scoring.add_argument(
        "--optimum-over", choices=["any", "candidates"], help="the paths that λ* may use (default: any)"
    )
    scoring.add_argument("--scenario-seed", type=int, metavar="N", help="the seed of the shifts (default 0)")


def run(arguments: argparse.Namespace) -> None:
    from tebench.evaluation.ranking import rank
    from tebench.evaluation.summary import summarize

    # What a method prints must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        results = _evaluate(arguments)
    records = summarize(results)
    if arguments.json:
        print(json.dumps(records, indent=2))
        return
    if len(records) <= _MOST_ROWS:
        columns = {"Dataset": "dataset", "Scenario": "scenario", "Method": "method"}
        columns |= {"Seed": "seed"} if len({record["seed"] for record in records}) > 1 else {}
        columns |= {"Steps": "steps", "Robustness": "robustness", "Efficiency": "efficiency"}
        columns |= {"Norm. MLU": "normalized_mlu", "Satisfied": "satisfied_demand", "Churn": "churn"}
        print_table(records, columns)
    if len(records) > 1:
        print()
        print_ranking(rank(results))
    print(f"\nResults are in {arguments.out}. For figures and tables: tebench report {arguments.out}")


def _evaluate(arguments: argparse.Namespace) -> list["Result"]:
    from tebench.evaluation.evaluate import evaluate, labelled_methods
    from tebench.evaluation.suite import load_suite

    if not arguments.method and not arguments.routing:
        raise InputError("give a method with --method, such as --method ecmp")
    methods = labelled_methods(arguments.method) if arguments.method else {}
    for file in arguments.routing:
        from tebench.methods.routing_file import RoutingFile

        methods[file if Path(file).name in methods else Path(file).name] = RoutingFile(file)
    common: dict[str, Any] = {"out": arguments.out, "fresh": arguments.fresh}
    common |= {"workers": arguments.workers} if arguments.workers else {}
    settings = {name: value for name in _SETTINGS if (value := getattr(arguments, name)) is not None}
    if not arguments.suite:
        datasets, scenarios = selected_datasets(arguments), arguments.scenario or "clean"
        return evaluate(methods, datasets, scenarios, seeds=arguments.seed or 0, **common, **settings)
    given = [
        name for name in ("dataset", "topology", "traffic", "paths", "scenario") if getattr(arguments, name)
    ]
    for name in [*given, *settings]:
        raise InputError(
            f"a suite fixes its data, scenarios and scoring; drop --{name.replace('_', '-')} or --suite"
        )
    return load_suite(arguments.suite).run(methods, seeds=arguments.seed, **common)
