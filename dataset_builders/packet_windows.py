"""The packet repository: ten runs of each scenario, and a sample that is quick to download."""

from collections.abc import Iterator
from pathlib import Path

from tebench.data.parts import Part
from tebench.packets import SCENARIOS
from tebench.release.packets import add_packets

SETS = (*SCENARIOS, "sample")


def build(out: Path) -> Iterator[Part]:
    for name in SETS:
        yield add_packets(out, name)
