"""Our runs beside traces from another ns-3 program: `python -m tests.packets.reference`.

The traces are in TEBENCH_SOURCES/packets.
"""

import numpy as np

from tebench.packets import SCENARIOS, Run, load_runs, run_statistics
from tebench.packets.simulation.network import run_in_ns3
from tebench.packets.simulation.workloads import Offered
from tests.benchmarks.harness import sources

# Each scenario's trace, and the seconds at which its cross-traffic starts.
TRACES = {
    "pretrain": ("pretrain_run1", [0]),
    "cross-traffic": ("cross_traffic_run2", [25.1]),
    "multi-receiver": ("multi_receiver_run3", [37.8, 44.7, 7.7]),
}
COLUMNS = {
    "Packets (thousands)": lambda run: round(run["sent"] / 1e3),
    "Dropped (%)": lambda run: round(100 * run["drop_rate"], 1),
    "Mbit/s": lambda run: round(run["throughput_mbps"], 1),
    "Delay p10 (ms)": lambda run: round(run["delay_ms"]["p10"]),
    **{name: lambda run, name=name: round(run["delay_ms"][name]) for name in ("p50", "p90", "p99")},
    "Messages finished (%)": lambda run: round(100 * run["finished_share"]),
}


def replay(scenario, trace, cross_traffic_starts):
    """The trace does not say when a connection opened, so each opens at its first message."""
    receivers = len(scenario.routes)
    connection = trace.message_column("sender") * receivers + trace.message_column("receiver")
    order = np.argsort(connection, kind="stable")
    first = np.searchsorted(connection[order], np.arange(scenario.senders * receivers + 1))
    created, size = (trace.message_column(name)[order] for name in ("created_ns", "size"))
    starts = (np.array(cross_traffic_starts) * 1e9).astype(np.int64)
    return Run(
        "replay", *run_in_ns3(scenario, Offered(created[first[:-1]] - 1, starts, first, created, size))
    )


def print_row(scenario, label, runs):
    records = list(map(run_statistics, runs))
    ranges = (sorted(map(figure, records)) for figure in COLUMNS.values())
    cells = (f"{values[0]}–{values[-1]}" if len(values) > 1 else values[0] for values in ranges)
    print("|", scenario, "|", label, "|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    print(f"| Scenario | Runs | {' | '.join(COLUMNS)} |\n|---|---|{'--:|' * len(COLUMNS)}")
    for name, (file, starts) in TRACES.items():
        (trace,) = load_runs(sources() / f"packets/{file}_packets.parquet")
        print_row(f"`{name}`", "reference", [trace])
        print_row("", "replay", [replay(SCENARIOS[name], trace, starts)])
        print_row("", "seeds 0–9", load_runs(name))
