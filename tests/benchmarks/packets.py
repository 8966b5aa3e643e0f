"""Simulating the pre-training set, serving its windows, and importing packets."""

import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

from tebench.packets import Windows, load_runs, table_of
from tests.benchmarks.harness import Figure, command, duration, seconds, side_by_side

BATCH = 64
_MEMORY = """
import os, sys, pandas
from tebench.packets import Windows, load_runs
def megabytes():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
next(Windows(load_runs("sample")).shuffled())
before = megabytes()
runs = load_runs(sys.argv[1])
batches = Windows(runs).shuffled()
next(batches)
print(before, megabytes())
"""


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        simulate = ("data", "simulate", "pretrain", "--jobs", 2, "--out", folder / "runs")
        elapsed, megabytes = command(*simulate, TEBENCH_CACHE=folder / "cache")
        runs = load_runs(folder / "runs")
        yield Figure(
            f"simulate the pre-training set: 10 runs, {sum(map(len, runs)):,} packets, in 2 processes",
            f"{duration(elapsed)}, {megabytes:.0f} MB a process",
            target="180 s",
            met=elapsed <= 180,
        )
        yield from _windows(runs)
        yield _memory(folder / "runs", len(Windows(runs)))
        for some in (runs[:1], runs):
            path = folder / "trace.csv"
            pyarrow.csv.write_csv(table := table_of(some, "packets"), path)
            ours, theirs = (
                seconds(lambda read=read, path=path: read(path), 2) for read in (load_runs, pd.read_csv)
            )
            yield side_by_side(
                f"import a CSV of {len(table):,} packets", ours, theirs, "pandas, to a data frame only"
            )


def _windows(runs):
    for label, some in (("one run", runs[:1]), ("the pre-training set", runs)):
        windows = Windows(some)
        ours = len(windows) / seconds(lambda windows=windows: sum(1 for _ in windows.shuffled(BATCH)))
        rival = _sliced(some)
        theirs = 500 * BATCH / seconds(lambda rival=rival: sum(1 for _ in islice(rival, 500)))
        yield Figure(
            f"shuffled batches of {BATCH} windows of 1,024 packets, from {label}",
            f"{ours:,.0f} windows a second, {ours / theirs:.3g}× the speed",
            f"slicing and stacking NumPy columns: {theirs:,.0f}",
            "500,000",
            ours >= 500_000,
        )


def _sliced(runs):
    """What a map-style dataset and its collator do."""
    columns = [np.concatenate([run.column(name) for run in runs]) for name in ("send_ns", "size", "receiver")]
    columns.append(np.concatenate([run.delay for run in runs]).astype(np.float32))
    random = np.random.default_rng(0)
    while True:
        starts = random.integers(len(columns[0]) - 1024, size=BATCH).tolist()
        yield [np.stack([column[start : start + 1024] for start in starts]) for column in columns]


def _memory(folder, windows):
    before, after = map(float, subprocess.check_output([sys.executable, "-c", _MEMORY, folder]).split())
    return Figure(
        "memory for the pre-training set's packets, messages and shuffled windows",
        f"{after - before:.0f} MB, beyond {before:.0f} MB for Python and its libraries",
        f"a copy of each window: {windows * 1024 * 17 / 1e9:.0f} GB",
        "200 MB",
        after - before < 200,
    )
