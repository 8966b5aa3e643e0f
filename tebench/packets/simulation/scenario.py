"""The three networks of the NTT thesis, as settings that can be changed."""

import math
import re
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from tebench.errors import InputError
from tebench.plugins import split_options, unknown_name

FIRST_SWITCH = "A"
MOST_CONNECTIONS = 10_000


@dataclass(frozen=True)
class Scenario:
    """Senders hang off switch A. Each receiver hangs off the last switch of its route."""

    name: str
    routes: tuple[str, ...] = ("AB",)
    """The switches on the way to each receiver, a letter a switch. Together they form a tree."""
    long_queues: tuple[str, ...] = ("AB",)
    """The hops that hold `long_queue` packets: `AB` leads from A to B, and `B0` from B to receiver 0."""
    duration: float = 60.0
    """Seconds."""
    start_window: tuple[float, float] = (1.0, 51.0)
    """Each connection and each source of cross-traffic starts at a uniform time between these seconds."""
    workloads: tuple[str, ...] = ("facebook-web", "dctcp", "facebook-hadoop")
    """Message-size distributions: these names, or files in the same layout."""
    senders_per_workload: int = 20
    connection_mbps: float = 1.0
    """What each sender offers to each receiver, on average."""
    link_mbps: float = 30.0
    link_delay_ms: float = 5.0
    queue: int = 100
    """Packets."""
    long_queue: int = 1000
    cross_traffic_mbps: float = 0.0
    """Unrecorded traffic to each receiver, which joins at its last switch."""
    cross_traffic_protocol: Literal["tcp", "udp"] = "tcp"
    congestion_control: str = "NewReno"
    """An ns-3 TCP variant, without its `Tcp` prefix: NewReno, Cubic, Bbr, Vegas and so on."""
    segment_bytes: int = 1380
    socket_buffer_bytes: int = 4_000_000

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,60}", self.name if isinstance(self.name, str) else "", re.ASCII):
            self._refuse("name", "letters, digits and hyphens, since it names the runs' files")
        for setting in fields(self)[1:]:
            self._check_type(setting.name, setting.default)
        first, last = self.start_window if len(self.start_window) == 2 else (-1, -1)
        if not 0 <= first <= last < self.duration:
            self._refuse("start_window", f"two rising times before the end, at {self.duration} s")
        if self.cross_traffic_protocol not in ("tcp", "udp"):
            self._refuse("cross_traffic_protocol", "'tcp' or 'udp'")
        if self.segment_bytes > 1448:
            self._refuse("segment_bytes", "at most 1448, to fit the links' MTU")
        if not self.workloads:
            self._refuse("workloads", "at least one distribution")
        entered = [hop[1] for hop in self.hops]
        is_tree = len(set(entered)) == len(entered) and FIRST_SWITCH not in entered
        starts_right = all(route[:1] == FIRST_SWITCH and route.isalpha() for route in self.routes)
        if not (0 < len(self.routes) <= 10 and starts_right and is_tree):
            self._refuse("routes", f"1 to 10 strings of letters that form a tree from {FIRST_SWITCH}")
        if self.senders * len(self.routes) > MOST_CONNECTIONS:
            self._refuse("senders_per_workload", f"few enough for {MOST_CONNECTIONS:,} connections in all")
        if not set(self.long_queues) <= set(self.hops):
            self._refuse("long_queues", f"some of the hops {', '.join(self.hops)}")

    @property
    def senders(self) -> int:
        return self.senders_per_workload * len(self.workloads)

    @property
    def hops(self) -> list[str]:
        """Every link after switch A, away from the senders."""
        ways = [f"{route}{receiver}" for receiver, route in enumerate(self.routes)]
        return list(dict.fromkeys(way[at : at + 2] for way in ways for at in range(len(way) - 1)))

    def _check_type(self, name: str, default: Any) -> None:
        value = getattr(self, name)
        if isinstance(default, tuple):
            kind = str if isinstance(default[0], str) else int | float
            if not isinstance(value, tuple | list) or not all(isinstance(item, kind) for item in value):
                self._refuse(name, f"a list like {list(default)}")
            object.__setattr__(self, name, tuple(map(type(default[0]), value)))
        elif not isinstance(default, str):
            kind = int if isinstance(default, int) else int | float
            if not isinstance(value, kind) or not 0 <= value < math.inf or (default and not value):
                self._refuse(name, f"a positive {'whole ' * (kind is int)}number")
            # 30 and 30.0 are one setting, and one entry in the cache.
            object.__setattr__(self, name, type(default)(value))

    def _refuse(self, name: str, wanted: str) -> None:
        raise InputError(f"scenario {self.name}: {name} must be {wanted}, not {getattr(self, name)!r}")


SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("pretrain"),
        Scenario("cross-traffic", cross_traffic_mbps=20),
        Scenario(
            "multi-receiver",
            routes=("AB", "ACD", "ACEFG"),
            long_queues=("AB", "B0"),
            link_delay_ms=15,
            cross_traffic_mbps=20,
            cross_traffic_protocol="udp",
        ),
    )
}


def load_scenario(spec: str) -> Scenario:
    """A scenario from its name, with any changes as in `pretrain(link_mbps=50)`."""
    name, changes = split_options(spec)
    if name not in SCENARIOS:
        raise unknown_name(name, list(SCENARIOS), "scenario", "one with changes, as in pretrain(queue=50)")
    settings = [setting.name for setting in fields(Scenario)]
    if unknown := sorted(changes.keys() - settings):
        raise unknown_name(unknown[0], settings, "scenario setting", "none")
    return replace(SCENARIOS[name], **changes)
