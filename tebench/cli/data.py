import argparse
import sys

from tebench.errors import InputError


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
    build.add_argument("--packets", action="store_true", help="NAME is a file or folder of your own packets")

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
    from tebench.packets import PACKET_SETS
    from tebench.plugins import split_options

    for name in dict.fromkeys(arguments.names):
        is_packets = arguments.packets or split_options(name)[0] in PACKET_SETS
        configs = (_build_packets if is_packets else _build_series)(name, arguments)
        print(f"Wrote {', '.join(configs)} to {arguments.out}.", file=sys.stderr)


def _build_series(name: str, arguments: argparse.Namespace) -> list[str]:
    from tebench.data import load_dataset
    from tebench.data.release.traffic import add_series, add_shifted
    from tebench.evaluation.suite import load_suite
    from tebench.scenarios.task import build_tasks

    if not arguments.suite:
        return [*add_series(arguments.out, name).configs]
    suite = load_suite(arguments.suite)
    dataset = suite.load_dataset(name) if name in suite.datasets else load_dataset(name)
    tasks = build_tasks(dataset, suite.scenarios, suite.scenario_seed)
    return [*add_series(arguments.out, name).configs, *add_shifted(arguments.out, suite.name, tasks).configs]


def _build_packets(name: str, arguments: argparse.Namespace) -> list[str]:
    from tebench.data.release.packets import add_packets

    if arguments.suite:
        raise InputError(f"{name} is a packet set, and --suite shifts traffic matrices")
    return [*add_packets(arguments.out, name).configs]


def _publish(arguments: argparse.Namespace) -> None:
    from tebench.data.hub import publish

    tag = publish(arguments.folder, arguments.repo_id, arguments.tag, arguments.public)
    access = "public" if arguments.public else "private"
    print(f"Published the {access} dataset {arguments.repo_id} as revision {tag}.")


def _list(arguments: argparse.Namespace) -> None:
    from tebench.cli.tables import print_table
    from tebench.data.release.repository import KINDS, card_texts

    records = [
        {"name": name, "repository": kind, "source": about["kind"]}
        for kind in KINDS
        for name, about in card_texts(kind)["parts"].items()
    ]
    print_table(records, {"Name": "name", "Repository": "repository", "Source": "source"})
