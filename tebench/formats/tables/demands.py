"""Traffic as a table: long (a row a demand), wide (a column a pair) or square (a column a target)."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tebench.core.arrays import Floats, Integers
from tebench.core.network import Network
from tebench.errors import InputError, notify
from tebench.formats.files import File
from tebench.formats.graph import node_order
from tebench.formats.hints import Hints
from tebench.formats.limits import check_series_size
from tebench.formats.tables.pair_names import split_pairs
from tebench.formats.tables.reading import open_table
from tebench.formats.tables.steps import Steps, read_steps, time_columns
from tebench.formats.tables.table import Labels, Table
from tebench.formats.traffic import LINK_LOADS, Traffic, shaped
from tebench.formats.units import Unit


class Layout(NamedTuple):
    """`sources` and `targets` broadcast to the shape (rows, len(columns)) of the demands."""

    columns: list[int]
    sources: Labels
    targets: Labels
    times: list[int]


def read_traffic(file: File, network: Network | None, hints: Hints) -> Traffic:
    with open_table(file, hints) as table:
        if listed := [column for column in table.columns if pa.types.is_nested(column.type)]:
            return _listed(table, listed, network, hints)
        layout = _square(table) or _long(table, hints) or _wide(table, network)
        steps = read_steps(table, layout.times, hints)
        nodes = node_order(layout.sources.names + layout.targets.names)
        check_series_size(steps.count, len(nodes))
        position = {node: index for index, node in enumerate(nodes)}
        sources, targets = (
            np.array([position[name] for name in end.names], dtype=np.int32)[end.codes]
            for end in (layout.sources, layout.targets)
        )
        values, unit = table.amounts(layout.columns)
        values = _checked(table, layout.columns, values, sources == targets, steps, hints)
        cells = steps.codes[:, None] * len(nodes) ** 2 + (sources * len(nodes) + targets)
        flat = _gathered(table, cells, values, steps.count * len(nodes) ** 2, hints)
        if table.headings[layout.columns[0]].role == "bytes" and not (unit or hints.traffic_unit):
            unit = _volume_unit(steps)
    return Traffic(flat.reshape(steps.count, len(nodes), len(nodes)), steps.timestamps, nodes, unit)


def _square(table: Table) -> Layout | None:
    for corner in range(min(3, len(table.names) - 2)):
        headers = [entry.text for entry in table.headings[corner + 1 :]]
        spelling = {name.casefold(): name for name in headers}
        if str(table.columns[corner][0].as_py()).strip().lstrip("'").casefold() not in spelling:
            continue
        rows = table.labels(corner)
        if len(spelling) == len(headers) and all(name.casefold() in spelling for name in rows.names):
            if set(rows.names) != set(headers) and table.find("rate") is not None:
                continue
            # The rows keep their own spelling and give the order, since headers are often restyled.
            own = {name.casefold(): name for name in rows.names}
            ends = [
                Labels(rows.codes[:, None], rows.names),
                Labels(np.arange(len(headers)), [own.get(name.casefold(), name) for name in headers]),
            ]
            sources, targets = ends[::-1] if table.headings[corner].role == "target" else ends
            if len(rows.names) < len(headers):
                missing = next(name for name in headers if name.casefold() not in own)
                raise InputError(
                    f"column {missing!r} has no row of that name, so this is not a square matrix"
                )
            return Layout(list(range(corner + 1, len(table.names))), sources, targets, list(range(corner)))
    return None


def _long(table: Table, hints: Hints) -> Layout | None:
    if table.find("source") is None and table.find("target") is None:
        return None
    ends = [table.require(role) for role in ("source", "target")]
    times = time_columns(table)
    others = [column for column in range(len(table.names)) if column not in ends + times]
    headings = table.headings
    if hints.rate_column:
        tiers = [
            [column for column in others if table.names[column].casefold() == hints.rate_column.casefold()]
        ]
    else:
        tiers = [
            [column for column in others if headings[column].role in ("rate", "bandwidth")],
            [column for column in others if headings[column].unit and not headings[column].role],
            [column for column in others if headings[column].role == "bytes"],
            [column for column in others if headings[column].text and not headings[column].role],
        ]
    rates = next(filter(None, tiers), [])
    if table.find("link") is not None and not any(tiers[:3]):
        raise InputError(f"it has a row a link, and {LINK_LOADS}")
    if len(rates) != 1:
        raise InputError(f"say which column is the traffic with --rate-column; {table.header_text()}")
    sources, targets = (table.labels(end) for end in ends)
    columns = (Labels(end.codes[:, None], end.names) for end in (sources, targets))
    return Layout(rates, next(columns), next(columns), times)


def _wide(table: Table, network: Network | None) -> Layout:
    if table.find("link") is not None:
        raise InputError(f"it has a row a link, and {LINK_LOADS}")
    times = time_columns(table)
    columns = [
        column
        for column, entry in enumerate(table.headings)
        if column not in times and entry.role not in ("time", "date", "step", "unit") and table.names[column]
    ]
    pairs = split_pairs([table.headings[column].text for column in columns], network)
    if not times and (not table.names[0] or (pairs and pairs[0] is None)):
        times = [0]
        columns, pairs = (columns[1:], pairs[1:]) if table.names[0] else (columns, pairs)
    ends = [pair for pair in pairs if pair]
    if not ends:
        raise InputError(
            "expected a header with time, source, destination and rate, or with a column a pair such as "
            f"'A->B'; {table.header_text()}"
        )
    if None in pairs:
        name = table.names[columns[pairs.index(None)]]
        raise InputError(f"column {name[:40]!r} does not name one pair of nodes; write it as 'A->B'")
    sources, targets = (Labels(np.arange(len(ends)), list(names)) for names in zip(*ends, strict=True))
    return Layout(columns, sources, targets, times)


def _listed(table: Table, listed: list[pa.ChunkedArray], network: Network | None, hints: Hints) -> Traffic:
    """A Parquet column that holds each step's whole matrix as a list."""
    if len(listed) > 1:
        raise InputError(f"more than one column holds lists; {table.header_text()}")
    values, shape = listed[0].combine_chunks(), [len(table)]
    while (
        pa.types.is_list(kind := values.type)
        or pa.types.is_large_list(kind)
        or pa.types.is_fixed_size_list(kind)
    ):
        lengths = values.value_lengths().unique().to_pylist()
        if len(lengths) != 1 or not lengths[0]:
            raise InputError("its matrices differ in size")
        values, shape = values.flatten(), [*shape, lengths[0]]
    matrices = shaped(values.to_numpy(zero_copy_only=False).reshape(shape), network, flattened=True)
    steps = read_steps(table, time_columns(table), hints)
    return Traffic(matrices, None if steps.timestamps is None else steps.timestamps[steps.codes])


def _checked(
    table: Table, columns: list[int], values: Floats, diagonal: NDArray[Any], steps: Steps, hints: Hints
) -> Floats:
    if values.min() >= 0 and values.max() < np.inf:
        return values
    blank = np.isnan(values)
    measured = np.zeros(steps.count, dtype=bool)
    measured[steps.codes[~(blank | diagonal).all(axis=1)]] = True
    excused = diagonal | (blank if hints.blanks else blank & ~measured[steps.codes, None])
    bad = ~((values >= 0) & (values < np.inf))
    if (bad & ~excused).any():
        row, column = np.argwhere(bad & ~excused)[0]
        cause = f"the demand is {values[row, column]:g}; it must be finite and not negative"
        if blank[row, column]:
            cause = "it is blank; if blanks mean no traffic, give --blanks zero"
        raise InputError(f"{table.cell(row, columns[column])}: {cause}")
    if unmeasured := np.count_nonzero(~measured[np.unique(steps.codes)]):
        notify(f"{unmeasured} of the steps are wholly blank, and are read as empty matrices")
    return np.where(bad, 0.0, values)


def _gathered(table: Table, cells: Integers, values: Floats, size: int, hints: Hints) -> Floats:
    """Put each value in its cell of the flat series."""
    flat, seen = np.zeros(size), np.zeros(size, dtype=bool)
    flat[cells], seen[cells] = values, True
    repeats = cells.size - np.count_nonzero(seen)
    if not repeats:
        return flat
    if hints.duplicates:
        totals = np.bincount(cells.ravel(), values.ravel(), size).astype(np.float64, copy=False)
        return (
            totals if hints.duplicates == "sum" else totals / np.bincount(cells.ravel(), None, size).clip(1)
        )
    if (differing := flat[cells] != values).any():
        rows = np.nonzero(cells == cells[differing][0])[0]
        raise InputError(
            f"{table.place(rows[0])} and {table.place(rows[-1])} give different demands for one time and "
            "pair; check that a 'time' column is there, with its zone, or give --duplicates sum or mean"
        )
    notify(f"dropped {repeats:,} of the demands, which repeat another with the same time, pair and value")
    return flat


def _volume_unit(steps: Steps) -> Unit:
    """What one byte an interval comes to."""
    if steps.timestamps is None or steps.count < 2:
        raise InputError("bytes make a rate only with two or more timestamps; give --traffic-unit")
    seconds = float(np.median(np.diff(steps.timestamps) / np.timedelta64(1, "s")))
    notify(f"read the bytes as each {seconds:g} s interval's volume; if they are a rate, give --traffic-unit")
    return Unit("bit/s", 8 / seconds)
