"""Texts of test entries, and ways to tamper with them."""

import json
from contextlib import contextmanager

import numpy as np

from tebench.leaderboard.arrays import read_columns, write_rows
from tebench.leaderboard.entry import load_entry
from tebench.leaderboard.reference import load_reference
from tebench.leaderboard.standings import Standings
from tebench.leaderboard.steps import SCHEMA

ABOUT = {"authors": ["A tester"], "description": "A test entry."}
HOSTILE = "=1+1 <img src=x onerror=alert(1)> [a](//b.c) **d** {{ 7*7 }} {% if %} |`'\"$x$"
SEEDED = """
import numpy as np
import tebench

class Random(tebench.Method):
    seeded = True

    def fit(self, training):
        rng = np.random.default_rng(training.seed)
        self.ratios = training.paths.normalize(rng.random(len(training.paths)))

    def route_batch(self, steps):
        return self.ratios
"""


@contextmanager
def editing_json(path):
    content = json.loads(path.read_text(encoding="utf-8"))
    yield content
    path.write_text(json.dumps(content), encoding="utf-8")


@contextmanager
def editing_steps(entry):
    columns = read_columns(entry / "steps.parquet", SCHEMA, 10**8)
    rows = [
        {
            name: cell.copy() if isinstance(cell, np.ndarray) else cell
            for name, cell in zip(columns, cells, strict=True)
        }
        for cells in zip(*columns.values(), strict=True)
    ]
    yield rows
    write_rows(entry / "steps.parquet", rows, SCHEMA)


def restate_aggregates(folder):
    """What a careful cheat would do after editing the per-step values."""
    reference = load_reference(folder.parent)
    entry = load_entry(folder, reference)
    with editing_json(folder / "scores.json") as scores:
        scores["aggregates"] = Standings([entry], reference.suite).aggregates(entry.name)
