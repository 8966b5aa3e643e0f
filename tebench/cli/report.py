import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="+", metavar="RESULTS", help="folders or files from tebench evaluate"
    )
    parser.add_argument("--out", default="report", metavar="DIR", help="where it goes (default: report)")
    for option in ("method", "dataset"):
        parser.add_argument(
            f"--{option}", action="append", default=[], metavar="NAME", help=f"only this {option}; may repeat"
        )


def run(arguments: argparse.Namespace) -> None:
    from tebench.evaluation.results import load_results
    from tebench.plugins import unknown_name
    from tebench.report.page import write_report

    results = load_results(*arguments.results)
    for option in ("method", "dataset"):
        wanted, present = getattr(arguments, option), sorted({getattr(result, option) for result in results})
        for name in set(wanted).difference(present):
            raise unknown_name(name, present, option, "evaluate it first")
        results = [result for result in results if getattr(result, option) in (wanted or present)]
    page = write_report(results, arguments.out)
    print(f"Open {page}. Figures are in {page.parent / 'figures'} and tables in {page.parent / 'tables'}.")
