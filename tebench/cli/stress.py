import argparse
import json
import sys
from contextlib import redirect_stdout

from tebench.cli.selection import METHOD_HELP, add_dataset_options, selected_datasets
from tebench.cli.tables import print_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method", action="append", required=True, metavar="NAME", help=f"{METHOD_HELP}; may repeat"
    )
    parser.add_argument(
        "--epsilon", type=float, default=0.3, help="how far each demand may move (default 0.3)"
    )
    parser.add_argument(
        "--steps", type=int, default=20, metavar="N", help="test steps to examine (default 20)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the training seed (default 0)")
    parser.add_argument(
        "--no-search", action="store_true", help="leave a differentiable method's history alone"
    )
    parser.add_argument(
        "--out", default="results", metavar="DIR", help="where witnesses go (default: results)"
    )
    parser.add_argument("--json", action="store_true", help="print a record for each step")
    add_dataset_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from tebench.stress.probe import stress

    records = []
    for dataset in selected_datasets(arguments):
        for method in arguments.method:
            with redirect_stdout(sys.stderr):
                options = {
                    "steps": arguments.steps,
                    "seed": arguments.seed,
                    "search": not arguments.no_search,
                }
                found = stress(method, dataset, arguments.epsilon, **options)
            path = found.save(arguments.out)
            records += found.records
            if not arguments.json:
                print(
                    f"Efficiency of {found.method} on {found.dataset}, demands within ±{found.epsilon:.0%}:\n"
                )
                columns = {
                    "Step": "step",
                    "As observed": "observed_efficiency",
                    "Worst case": "worst_efficiency",
                }
                columns["Overloaded link"] = "link"
                if "searched_efficiency" in found.records[0]:
                    columns["With a misleading history"] = "searched_efficiency"
                print_table(found.records, columns)
                print(f"\nThe matrices that cause these are in {path}.\n")
    if arguments.json:
        print(json.dumps(records, indent=2))
