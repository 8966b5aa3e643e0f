"""A network as a table with a row a link."""

import math

from tebench.errors import InputError, notify
from tebench.formats.files import File
from tebench.formats.graph import Graph, build_graph, infer_directed, node_order
from tebench.formats.hints import Hints
from tebench.formats.tables.reading import open_table
from tebench.formats.tables.table import Table

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_graph(file: File, hints: Hints) -> Graph:
    with open_table(file, hints) as table:
        sources, targets = (table.labels(table.require(role)) for role in ("source", "target"))
        ends = [
            (sources.names[source], targets.names[target])
            for source, target in zip(sources.codes.tolist(), targets.codes.tolist(), strict=True)
        ]
        capacity, weight = table.find("capacity", "bandwidth"), table.find("weight")
        if capacity is None and table.find("rate", "time") is not None:
            raise InputError(f"it looks like traffic, and has no 'capacity' column; {table.header_text()}")
        attributes: list[dict[str, float | None]] = [{} for _ in ends]
        unit = None
        for name, column in (("capacity", capacity), ("weight", weight)):
            if column is None:
                continue
            if name == "capacity":
                values, unit = table.amounts([column])
            else:
                values, _ = table.numbers([column])
            for row, value in enumerate(values[:, 0].tolist()):
                if value <= 0 or value == math.inf:
                    raise InputError(
                        f"{table.cell(row, column)}: the {name} is {value:g}; it must be positive"
                    )
                attributes[row][name] = None if math.isnan(value) else value
        directed = _directed(table, ends, hints)
    nodes = node_order(node for link in ends for node in link)
    if len({node.casefold() for node in nodes}) < len(nodes):
        notify("some node names differ only in letter case; they are read as different nodes")
    links = ((*link, values) for link, values in zip(ends, attributes, strict=True))
    return build_graph(((node, None) for node in nodes), links, directed, unit)


def _directed(table: Table, ends: list[tuple[str, str]], hints: Hints) -> bool:
    if (column := table.find("directed")) is None:
        return infer_directed(ends, hints)
    answers = {_TRUTHS.get(name.lower()) for name in table.labels(column).names}
    if answers not in ({True}, {False}):
        raise InputError("the 'directed' column must be true in every row, or false in every row")
    return answers == {True}
