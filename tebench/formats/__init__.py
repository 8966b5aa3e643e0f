"""Read networks, traffic and paths from the files that people have. docs/files.md lists the formats.

Keyword `hints` settle an ambiguous file. They are the fields of `Hints`.
"""

import os
from pathlib import Path
from typing import Any

from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.core.series import Series
from tebench.errors import InputError
from tebench.formats import node_link
from tebench.formats.contents import open_contents, read_graph, read_path_file
from tebench.formats.files import File, reading
from tebench.formats.hints import Hints

__all__ = ["Hints", "read_files", "read_paths", "read_topology", "read_traffic"]

Source = str | os.PathLike[str]


def read_topology(source: Any, default_capacity: float | str | None = None, **hints: Any) -> Network:
    """Read a file, a TopoHub name such as `sndlib/abilene`, or a networkx graph.

    `default_capacity` goes to links that have none: a number in the file's unit, or text like "10 Gbit/s".
    """
    settings = Hints(**hints)
    if not isinstance(source, str | os.PathLike):
        return node_link.from_networkx(source).to_network(default_capacity, settings)
    name = os.fspath(source)
    with reading(name):
        if node_link.TOPOHUB_NAME.fullmatch(name) and not Path(name).exists():
            return node_link.read_topohub(name).to_network(default_capacity, settings)
        return read_graph(File(name), settings).to_network(default_capacity, settings)


def read_traffic(source: Source, network: Network | None = None, **hints: Any) -> Series:
    """Read a file, a folder or an archive. With a network, the series has its node order and its unit."""
    return open_contents(Path(source), Hints(**hints)).read_series(network)


def read_paths(path: Source, network: Network) -> Paths:
    """Read candidate paths: `tunnels.txt`, Teal's pickled dictionary, or a CSV with a `path` column."""
    return read_path_file(File(os.fspath(path)), network, Hints())


def read_files(
    traffic: Source,
    topology: Any = None,
    paths: Source | None = None,
    default_capacity: float | str | None = None,
    **hints: Any,
) -> tuple[Network | None, Series, Paths | None]:
    """Read traffic with its network and paths. A folder or archive supplies those that are not given."""
    contents = open_contents(Path(traffic), settings := Hints(**hints))
    network = None
    if topology is not None:
        network = read_topology(topology, default_capacity, **hints)
    elif len(contents.networks) == 1:
        network = read_graph(contents.networks[0], settings).to_network(default_capacity, settings)
    series = contents.read_series(network)
    files = contents.paths if paths is None else [File(os.fspath(paths))]
    if network is None and paths is not None:
        raise InputError("paths need a network: give --topology")
    return network, series, read_path_file(files[0], network, settings) if network and files else None
