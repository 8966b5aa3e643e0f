"""What a file, folder or archive holds: a network, traffic, paths, or all three."""

from dataclasses import dataclass, field
from pathlib import Path

from tebench.core.network import Network
from tebench.core.paths import Paths
from tebench.core.series import Series
from tebench.errors import InputError
from tebench.formats import catalog, sndlib
from tebench.formats.assembly import join, to_series
from tebench.formats.catalog import Format, identify
from tebench.formats.files import File, is_collection, members, reading
from tebench.formats.graph import Graph
from tebench.formats.hints import Hints
from tebench.formats.traffic import Traffic
from tebench.progress import progress


@dataclass
class Contents:
    source: Path
    hints: Hints
    networks: list[File] = field(default_factory=list)
    paths: list[File] = field(default_factory=list)
    traffic: dict[str, File | Traffic] = field(default_factory=dict)
    traffic_formats: dict[Format, str] = field(default_factory=dict)

    def read_series(self, network: Network | None) -> Series:
        with reading(self.source):
            if not self.traffic:
                raise InputError("it holds no traffic")
            pieces = {}
            for name, piece in self.traffic.items():
                if isinstance(piece, File):
                    with reading(name):
                        piece = identify(piece).reader("traffic")(piece, network, self.hints)
                pieces[name] = piece
            return to_series(join(pieces), network, self.hints)


def read_graph(file: File, hints: Hints) -> Graph:
    with reading(file.name):
        return identify(file).reader("network")(file, hints)


def read_path_file(file: File, network: Network, hints: Hints) -> Paths:
    with reading(file.name):
        return identify(file).reader("paths")(file, network, hints)


def open_contents(source: Path, hints: Hints) -> Contents:
    contents = Contents(source, hints)
    if not is_collection(source):
        contents.traffic[str(source)] = File(str(source))
        return contents
    for file in progress(members(source), "reading", unit="file"):
        if file.suffix in (".opt", ".md"):
            continue
        with reading(file.name):
            kind = identify(file)
            if kind in (catalog.SNDLIB_NATIVE, catalog.SNDLIB_XML) and not sndlib.has_links(file):
                contents.traffic[file.name] = kind.reader("traffic")(file, None, hints)
            elif kind is catalog.CAPACITY_MATRIX:
                pass
            elif kind.network:
                contents.networks.append(file)
            elif kind.traffic:
                contents.traffic[file.name] = file
            else:
                contents.paths.append(file)
    return contents
