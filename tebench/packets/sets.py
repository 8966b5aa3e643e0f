"""Sets of runs, split by run into train, validation and test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tebench.errors import InputError, notify
from tebench.packets.run import Run
from tebench.packets.simulation.runner import simulate
from tebench.packets.simulation.scenario import SCENARIOS
from tebench.packets.store import PACKETS_SUFFIX, open_run, save_run
from tebench.plugins import split_options, unknown_name
from tebench.storage import digest

SPLITS = ("train", "validation", "test")
SAMPLES = {
    "sample": "pretrain",
    "sample-cross-traffic": "cross-traffic",
    "sample-multi-receiver": "multi-receiver",
}
PACKET_SETS = (*SCENARIOS, *SAMPLES)
RELEASE_RUNS = 10
_SAMPLE_FOLDER = Path(__file__).with_name("sample")


@dataclass(frozen=True, eq=False)
class PacketSet:
    name: str
    splits: Mapping[str, Sequence[Run]]

    @classmethod
    def of(cls, name: str, runs: Sequence[Run]) -> "PacketSet":
        """The first 70% of the runs train, the next 10% validate, and the rest test.

        Fewer than three runs are each cut in time at those shares, into runs of their own.
        """
        if len(runs) < len(SPLITS):
            notify(
                f"{name} has fewer than three runs, so each is cut in time: 70% train, 10% validation, 20% test"
            )
            pieces = zip(*map(_cut_in_time, runs), strict=True)
            return cls(name, dict(zip(SPLITS, pieces, strict=True)))
        test_start = len(runs) - max(1, len(runs) // 5)
        train_end = test_start - max(1, len(runs) // 10)
        parts = (runs[:train_end], runs[train_end:test_start], runs[test_start:])
        return cls(name, dict(zip(SPLITS, map(tuple, parts), strict=True)))

    @property
    def runs(self) -> list[Run]:
        return [run for split in SPLITS for run in self.splits[split]]

    @property
    def fingerprint(self) -> str:
        return digest({split: [run.fingerprint for run in runs] for split, runs in self.splits.items()})


def load_runs(source: str | Path) -> list[Run]:
    """The runs of one of `PACKET_SETS`, of a scenario with changes, or of a file or folder."""
    name = split_options(str(source))[0] if isinstance(source, str) and not Path(source).exists() else None
    if source in SAMPLES:
        return list(map(open_run, sorted(_SAMPLE_FOLDER.glob(f"{source}-?{PACKETS_SUFFIX}"))))
    if source in SCENARIOS or name in SCENARIOS:
        return simulate(str(source), range(RELEASE_RUNS))
    if Path(source).exists():
        from tebench.packets.importing import read_runs

        return read_runs(source)
    if Path(source).suffix or len(Path(source).parts) > 1:
        raise InputError(f"{source}: no such file or folder")
    raise unknown_name(str(source), list(PACKET_SETS), "packet set", "a file or folder of packets")


def load_packets(source: str | Path | PacketSet) -> PacketSet:
    """Like `load_runs`, with the runs split."""
    return source if isinstance(source, PacketSet) else PacketSet.of(Path(source).name, load_runs(source))


def rebuild_sample() -> None:
    """Simulate the runs that ship in the package: each scenario, in a fifth of the time or less."""
    for name, scenario in SAMPLES.items():
        seconds = 12 if name == "sample" else 8
        short = replace(SCENARIOS[scenario], name=name, duration=seconds, start_window=(0.2, seconds * 0.85))
        for run in simulate(short, range(len(SPLITS)), jobs=1):
            save_run(run, _SAMPLE_FOLDER)


def _cut_in_time(run: Run) -> list[Run]:
    cuts = [0, len(run) * 7 // 10, len(run) * 8 // 10, len(run)]
    return [run.between(cuts[at], cuts[at + 1], f"{run.name}-{split}") for at, split in enumerate(SPLITS)]
