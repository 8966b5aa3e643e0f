"""Sliding windows of packets, which take no memory of their own."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from tebench.errors import InputError
from tebench.packets.run import Run

WINDOW = 1024
Columns = dict[str, NDArray[Any]]


class Windows:
    """Every `stride`th stretch of `length` packets in send order. None crosses from one run to the next.

    `windows[i]` has read-only views of `send_ns`, `size`, `receiver` and `delay` (seconds, NaN unless
    delivered). `windows[indices]` copies those windows into (len(indices), length) arrays.
    """

    def __init__(self, runs: Sequence[Run], length: int = WINDOW, stride: int = 1) -> None:
        if min(length, stride) < 1:
            raise InputError(f"length and stride must be at least 1, not {length} and {stride}")
        longest = max(map(len, runs), default=0)
        if longest < length:
            raise InputError(f"a window has {length:,} packets, but the longest run has {longest:,}")
        self.length = length
        self.names = [run.name for run in runs]
        self._offsets = np.cumsum([0, *map(len, runs)])
        ranges = zip(self._offsets[:-1], self._offsets[1:] - length + 1, strict=True)
        self._starts = np.concatenate([np.arange(first, end, stride) for first, end in ranges])
        columns = {name: [run.column(name) for run in runs] for name in ("send_ns", "size", "receiver")}
        columns["delay"] = [run.delay for run in runs]
        self._views = {
            name: sliding_window_view(np.concatenate(parts), length) for name, parts in columns.items()
        }

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, which: ArrayLike | slice) -> Columns:
        starts = self._starts[which]  # type: ignore[index]
        return {name: view[starts] for name, view in self._views.items()}

    def shuffled(self, batch_size: int = 64, seed: int = 0) -> Iterator[Columns]:
        """Every window once, in batches."""
        order = np.random.default_rng(seed).permutation(len(self))
        return (self[order[at : at + batch_size]] for at in range(0, len(order), batch_size))

    @property
    def schema(self) -> pa.Schema:
        lists = [
            (name, pa.list_(pa.from_numpy_dtype(view.dtype), self.length))
            for name, view in self._views.items()
        ]
        return pa.schema([("run", pa.string()), ("start", pa.int64()), *lists])

    def record_batches(self, rows: int = 256) -> Iterator[pa.RecordBatch]:
        """A row a window, in order, with its run and the row of its first packet in that run."""
        names, schema = pa.array(self.names), self.schema
        for at in range(0, len(self), rows):
            starts = self._starts[at : at + rows]
            run = np.searchsorted(self._offsets, starts, side="right") - 1
            columns = self[at : at + rows].values()
            lists = [pa.FixedSizeListArray.from_arrays(column.reshape(-1), self.length) for column in columns]
            yield pa.record_batch(
                [names.take(run), pa.array(starts - self._offsets[run]), *lists], schema=schema
            )
