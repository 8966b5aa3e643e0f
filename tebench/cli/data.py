import argparse
import sys
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    summary = "write datasets into a folder that datasets.load_dataset(DIR, NAME) reads"
    build = actions.add_parser("build", help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    build.set_defaults(action=_build)
    build.add_argument(
        "names", nargs="+", metavar="NAME", help="a name from `tebench data list`, or a generated folder"
    )
    build.add_argument("--out", required=True, metavar="DIR", help="datasets that it has already are kept")
    build.add_argument(
        "--suite", metavar="NAME", help="also export the shifted test sets of a suite, like v1"
    )

    summary = "upload a built folder to the Hugging Face Hub and tag it"
    publish = actions.add_parser("publish", help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    publish.set_defaults(action=_publish)
    publish.add_argument("folder", nargs="?", default=".", metavar="DIR", help="(default: this folder)")
    publish.add_argument("--repo-id", required=True, metavar="OWNER/NAME")
    publish.add_argument("--tag", help="the revision's name (default: the next of v1, v2, ...)")
    publish.add_argument(
        "--public", action="store_true", help="let anyone read it; see the card's terms first"
    )

    actions.add_parser("list", help="list the datasets that have a name").set_defaults(action=_list)


def run(arguments: argparse.Namespace) -> None:
    arguments.action(arguments)


def _build(arguments: argparse.Namespace) -> None:
    from tebench.data import load_dataset
    from tebench.data.release.traffic import add_series, add_shifted
    from tebench.evaluation.suite import load_suite
    from tebench.scenarios.task import build_tasks

    suite = arguments.suite and load_suite(arguments.suite)
    for name in dict.fromkeys(arguments.names):
        configs = [*add_series(arguments.out, name).configs]
        if suite:
            dataset = suite.load_dataset(name) if name in suite.datasets else load_dataset(name)
            tasks = build_tasks(dataset, suite.scenarios, suite.scenario_seed)
            configs += add_shifted(arguments.out, suite.name, tasks).configs
        print(f"Wrote {', '.join(configs)} to {arguments.out}.", file=sys.stderr)


def _publish(arguments: argparse.Namespace) -> None:
    from tebench.data.hub import publish

    tag = publish(Path(arguments.folder), arguments.repo_id, arguments.tag, arguments.public)
    access = "public" if arguments.public else "private"
    print(f"Published the {access} dataset {arguments.repo_id} as revision {tag}.")


def _list(arguments: argparse.Namespace) -> None:
    pass
