"""The options with which every command names its input files."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tebench.errors import InputError

if TYPE_CHECKING:
    from tebench.core.network import Network
    from tebench.core.paths import Paths
    from tebench.core.series import Series

_HINTS: dict[str, dict[str, Any]] = {
    "traffic_unit": {"metavar": "UNIT", "help": "the unit of traffic that states none, such as Mbit/s"},
    "capacity_unit": {"metavar": "UNIT", "help": "the unit of capacities that state none"},
    "date_order": {"metavar": "dmy|mdy|ymd", "help": "how to read a date like 01/02/2024"},
    "decimal": {"metavar": ".|,", "help": "the decimal mark of a number like 1,234"},
    "duplicates": {"metavar": "sum|mean", "help": "how to combine rows with the same time and pair"},
    "blanks": {"metavar": "zero", "help": "read blank cells as no traffic"},
    "links": {"metavar": "directed|undirected", "help": "whether a listed link is one direction or both"},
    "rate_column": {"metavar": "NAME", "help": "the column of a long table that holds the traffic"},
    "by_position": {"action": "store_true", "help": "match nodes by their order and not their names"},
    "as_demands": {"action": "store_true", "help": "take traffic that looks like link loads as demands"},
}


def add_file_options(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("input files")
    files.add_argument("--topology", metavar="FILE", help="a network file, or a TopoHub name")
    files.add_argument(
        "--traffic", metavar="PATH", help="a file, an archive, or a whole DOTE, FIGRET, Teal or HARP folder"
    )
    files.add_argument("--paths", metavar="FILE", help="candidate paths, such as tunnels.txt")
    files.add_argument(
        "--default-capacity",
        metavar="RATE",
        help="for links with no capacity: a number in the network's unit, or with its own, as in 10Gbit/s",
    )
    hints = parser.add_argument_group("ambiguous files")
    for name, settings in _HINTS.items():
        hints.add_argument(f"--{name.replace('_', '-')}", **settings)


def file_hints(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in _HINTS}


def is_built_dataset(path: str) -> bool:
    """Whether `tebench data build` or `tebench generate` wrote this folder."""
    if not Path(path).is_dir():
        return False
    from tebench.data.tables import NETWORK_FILE, PATHS_FILE

    folders = (file.parent for pattern in ("", "*/") for file in Path(path).glob(pattern + NETWORK_FILE))
    return any((folder / PATHS_FILE).exists() for folder in folders)


def read_files(arguments: argparse.Namespace) -> tuple["Network | None", "Series", "Paths | None"]:
    """The network and the paths are None unless they are given, or lie in the traffic's folder."""
    from tebench import formats

    if arguments.traffic is None:
        raise InputError("give the traffic with --traffic")
    if is_built_dataset(arguments.traffic) and not (arguments.topology or arguments.paths):
        from tebench.conversion import dataset_series
        from tebench.data import load_dataset

        dataset = load_dataset(Path(arguments.traffic))
        return dataset.network, dataset_series(dataset), dataset.paths
    return formats.read_files(
        arguments.traffic,
        arguments.topology,
        arguments.paths,
        arguments.default_capacity,
        **file_hints(arguments),
    )
