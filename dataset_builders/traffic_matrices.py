"""The traffic-matrix repository: every series, and the shifted test sets of the main suite."""

from collections.abc import Iterator
from pathlib import Path

from tebench.data.parts import Part
from tebench.evaluation.suite import load_suite
from tebench.release.traffic import add_series, add_shifted

SUITE = "v1"
SYNTHETIC = ("synthetic-b4", "synthetic-germany50", "synthetic-uscarrier")


def build(out: Path) -> Iterator[Part]:
    suite = load_suite(SUITE)
    for name in suite.datasets:
        yield add_series(out, name)
        yield add_shifted(out, name, suite)
    for name in SYNTHETIC:
        yield add_series(out, name)
