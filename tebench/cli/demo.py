import argparse

from tebench.cli.tables import print_ranking
from tebench.errors import MissingExtraError, require_extra


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", default="tebench-demo", metavar="DIR", help="default: tebench-demo")


def run(arguments: argparse.Namespace) -> None:
    print("Scoring methods on synthetic, drifting traffic over a real topology (SNDlib's nobel-us).")
    print("The first run also compiles the solver.\n", flush=True)
    from tebench.demo import run_demo
    from tebench.evaluation.ranking import rank

    results, plot = run_demo(arguments.out)
    print_ranking(rank(results))
    print(f"\nEfficiency over time is plotted in {plot}.")
    methods = "--method dote --method ecmp"
    try:
        require_extra("learn", "DOTE was left out. It")
    except MissingExtraError as error:
        print(error)
        methods = "--method last-matrix-lp --method ecmp"
    print("This traffic is synthetic. To download six measured months of Abilene and score on those:")
    print(f"  tebench evaluate --dataset abilene {methods}")
