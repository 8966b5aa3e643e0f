"""Pieces of traffic, joined into one series and fitted to a network."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from tebench.core.alignment import BITS_PER_SECOND, aligned_matrices
from tebench.core.arrays import Floats
from tebench.core.network import Network
from tebench.core.series import Series
from tebench.errors import InputError, notify
from tebench.formats.graph import is_number, node_order
from tebench.formats.hints import Hints
from tebench.formats.limits import check_series_size
from tebench.formats.traffic import LINK_LOADS, Traffic
from tebench.formats.units import settle_unit

_SPLITS = re.compile(r"(?<![a-z])(?:(train(?:ing)?)|(val(?:id(?:ation)?)?)|(test(?:ing)?))(?![a-z])")


def join(pieces: dict[str, Traffic]) -> Traffic:
    """Join files by their timestamps or, without any, by the numbers in their names, training first."""
    names = sorted(pieces, key=_file_order)
    first = pieces[names[0]]
    if len(names) == 1:
        return first
    for name in names:
        for field in ("timestamps", "nodes", "unit"):
            if (getattr(pieces[name], field) is None) != (getattr(first, field) is None):
                raise InputError(f"only one of {names[0]} and {name} gives its {field}")
        if first.nodes is None and pieces[name].matrices.shape[1] != first.matrices.shape[1]:
            raise InputError(f"{names[0]} and {name} have different numbers of nodes")
        if first.timestamps is None and _template(name) != _template(names[0]):
            raise InputError(f"{names[0]} and {name} do not look like parts of one series; give one of them")
    ordered = [pieces[name] for name in names]
    node_lists = dict.fromkeys(piece.nodes for piece in ordered)
    nodes = first.nodes if len(node_lists) == 1 else node_order(n for ns in node_lists for n in ns or ())
    check_series_size(sum(len(piece.matrices) for piece in ordered), len(nodes or first.matrices[0]))
    matrices = np.concatenate([_like(piece, nodes, first) for piece in ordered])
    stamps = [piece.timestamps for piece in ordered if piece.timestamps is not None]
    return Traffic(matrices, np.concatenate(stamps) if stamps else None, nodes, first.unit)


def to_series(traffic: Traffic, network: Network | None, hints: Hints) -> Series:
    matrices, timestamps, nodes, unit = traffic
    if nodes and (repeated := [node for node, count in Counter(nodes).items() if count > 1]):
        raise InputError(f"two nodes are named {repeated[0]!r}")
    if timestamps is not None:
        matrices, timestamps = _in_time_order(matrices, timestamps)
    unit = settle_unit(unit, hints.traffic_unit, "--traffic-unit")
    with np.errstate(over="ignore", invalid="ignore"):
        matrices = matrices * unit.factor if unit and unit.factor != 1 else matrices
        series = Series(matrices, timestamps, nodes, unit.name if unit else None)
        return series if network is None else _fitted(series, network, hints)


def _fitted(series: Series, network: Network, hints: Hints) -> Series:
    nodes = series.nodes and _matched(series.nodes, network)
    check_series_size(len(series), network.node_count)
    matrices = aligned_matrices(Series(series.matrices, None, nodes, series.unit), network)
    if nodes is None and not all(map(is_number, network.nodes)):
        notify(
            f"the traffic names no nodes, so it is taken in the network's order, from {network.nodes[0]!r}"
        )
    if bool(series.unit) != (network.unit in BITS_PER_SECOND):
        known, other = ("traffic", "capacity") if series.unit else ("capacity", "traffic")
        notify(
            f"{known} is in {series.unit or network.unit} and {other} has no stated unit, so it is taken to "
            f"be the same; if it is not, give --{other}-unit"
        )
    if not hints.as_demands and _follows_links(matrices, network):
        finding = "traffic flows on every link and between no other nodes, so these look like link loads"
        if nodes:
            raise InputError(f"{finding}; {LINK_LOADS}. If they are demands, give --as-demands")
        notify(finding)
    return Series(matrices, series.timestamps, network.nodes, network.unit or series.unit)


def _matched(nodes: tuple[str, ...], network: Network) -> tuple[str, ...] | None:
    """The network's names for these nodes, or None if they are only the numbers 0 to n - 1."""
    if nodes == tuple(map(str, range(network.node_count))) and not any(map(is_number, network.nodes)):
        return None
    names = network_names(nodes, network)
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise InputError(f"node {twice!r} is spelled in more than one way")
    return names


def network_names(nodes: Sequence[str], network: Network) -> tuple[str, ...]:
    """Each name as the network spells it, where the two differ only in letter case."""
    counts = Counter(node.casefold() for node in network.nodes)
    spelling = {node.casefold(): node for node in network.nodes if counts[node.casefold()] == 1}
    return tuple(spelling.get(node.casefold(), node) for node in nodes)


def _follows_links(matrices: Floats, network: Network) -> bool:
    linked = np.eye(network.node_count, dtype=bool)
    linked[network.sources, network.targets] = True
    if linked.all() or matrices[0][~linked].any():
        return False
    used = matrices.any(axis=0)
    covered = (used | used.T)[network.sources, network.targets].mean()
    return bool(network.node_count > 3 and covered >= 0.9 and not used[~linked].any())


def _in_time_order(matrices: Floats, timestamps: np.ndarray) -> tuple[Floats, np.ndarray]:
    if np.isnat(timestamps).any():
        raise InputError(f"matrix {np.isnat(timestamps).argmax()} has no timestamp")
    if (timestamps[1:] < timestamps[:-1]).any():
        notify("the matrices were not in time order, and are sorted")
        order = np.argsort(timestamps, kind="stable")
        matrices, timestamps = matrices[order], timestamps[order]
    repeats = np.flatnonzero(timestamps[1:] == timestamps[:-1]) + 1
    if not repeats.size:
        return matrices, timestamps
    differing = (matrices[repeats] != matrices[repeats - 1]).any(axis=(1, 2))
    if differing.any():
        raise InputError(f"two different matrices have the timestamp {timestamps[repeats[differing][0]]}")
    notify(f"dropped {len(repeats)} of the matrices, which repeat another with the same timestamp")
    return np.delete(matrices, repeats, axis=0), np.delete(timestamps, repeats)


def _like(piece: Traffic, nodes: tuple[str, ...] | None, first: Traffic) -> Floats:
    """A piece's matrices over `nodes`, in the unit of the first piece."""
    matrices = piece.matrices
    if piece.unit and first.unit and piece.unit != first.unit:
        matrices = matrices * piece.unit.per(first.unit)
    if nodes is None or piece.nodes is None or piece.nodes == nodes:
        return matrices
    position = {node: index for index, node in enumerate(nodes)}
    order = np.array([position[node] for node in piece.nodes], dtype=np.int64)
    widened = np.zeros((len(matrices), len(nodes), len(nodes)))
    widened[:, order[:, None], order] = matrices
    return widened


def _file_order(name: str) -> list[str | int]:
    ranked = _SPLITS.sub(lambda split: f"\0{split.lastindex}\0", name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,30})", ranked))]


def _template(name: str) -> str:
    """The name without its numbers, its split and its compression."""
    return re.sub(r"[0-9]+|\.(gz|bz2|xz)$", "", _SPLITS.sub("", name.lower()))
