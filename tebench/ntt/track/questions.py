"""The questions that a task asks of some runs. Windows are cut on demand, and never cross runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tebench.core.arrays import Floats, Integers
from tebench.errors import InputError
from tebench.ntt.columns import Columns
from tebench.ntt.estimator.estimates import Estimates, estimate
from tebench.ntt.estimator.stream import Stream
from tebench.ntt.track.batch import Batch, Messages
from tebench.ntt.track.connections import NEVER, Connections
from tebench.ntt.track.tasks import PacketTask, load_task
from tebench.options import number
from tebench.packets.run import Run, groups
from tebench.packets.windows import WINDOW
from tebench.storage.digests import digest

_STRETCHES = 4


@dataclass(frozen=True, eq=False)
class _Rows(Columns):
    """Packets in a task's order, or the stand-ins of messages."""

    time: Integers
    size: Floats
    sender: Integers
    receiver: Integers
    delay: Floats
    newest_delay: Floats
    known_at: Integers


class Questions:
    """A question for each delivered packet or finished message, after a run's first 1,023 packets.

    `share` keeps that part of each run, in four stretches that `seed` places. Scattered windows would
    overlap, and so show nearly all the data. With `unanswered`, what never arrived is asked about too, and
    its answer is NaN.
    """

    def __init__(
        self, runs: Sequence[Run], task: str, share: float = 1.0, seed: int = 0, *, unanswered: bool = False
    ) -> None:
        self.runs, self.task = tuple(runs), load_task(task)
        self.share, self.seed = number("share", share, 0, 1), seed
        parts = [_rows_of(run, self.task) for run in self.runs]
        self._packets = _Rows.joined([packets for packets, _, _ in parts])
        self._subjects = (
            _Rows.joined([part[1] for part in parts]) if self.task.asks_messages else self._packets
        )
        self._first_packet = np.cumsum([0, *(len(packets.time) for packets, _, _ in parts)])
        self._first_subject = np.cumsum([0, *(len(subjects.time) for _, subjects, _ in parts)])
        self._before = np.concatenate([before for _, _, before in parts])
        phases = np.random.default_rng(seed).random(len(parts))
        position = np.concatenate(
            [
                before / max(len(packets.time), 1) * _STRETCHES + phase
                for (packets, _, before), phase in zip(parts, phases, strict=True)
            ]
        )
        eligible = (
            (self._before >= WINDOW - 1) & ~np.isnan(self._subjects.newest_delay) & (position % 1 < share)
        )
        self._rows = np.flatnonzero(eligible & (unanswered | ~np.isnan(self._subjects.delay)))
        if not len(self._rows):
            kind = "finished message" if self.task.asks_messages else "delivered packet"
            names = ", ".join(run.name for run in self.runs[:3]) + ", ..." * (len(self.runs) > 3)
            is_long_enough = (self._before >= WINDOW - 1).any()
            part = f" in a share of {share:g}" * (share < 1)
            raise InputError(
                f"{names}: {task} needs a {kind} after the first {WINDOW - 1:,} packets; none is there{part}"
                + (" that follows a known delay to its receiver" if is_long_enough else "")
            )
        self._estimates: tuple[int | None, Estimates] | None = None
        self.answers: Floats = self._subjects.delay[self._rows]
        """Seconds."""
        self.left_out = 1 - len(self._rows) / int(eligible.sum())
        """The share of packets that were not delivered, or of messages that did not finish."""

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def receivers(self) -> Integers:
        return np.unique(self._packets.receiver)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.task.name, [run.fingerprint for run in self.runs], self._rows)

    def estimates(self, buffer: int | None = None) -> Estimates:
        """What the estimator makes of each question's past. `buffer` is its guess at a queue's limit."""
        if self._estimates is None or self._estimates[0] != buffer:
            self._estimates = buffer, self._estimate(buffer)
        return self._estimates[1]

    def _estimate(self, buffer: int | None) -> Estimates:
        if self.task.comparison_only:
            raise InputError(f"the task {self.task.name} hides the send times, which the estimator needs")
        asked = np.split(self._rows, np.searchsorted(self._rows, self._first_subject[1:-1]))
        parts = zip(self.runs, asked, self._first_subject, strict=False)
        return Estimates.joined(
            [_estimates_of(run, self.task, buffer, rows - at) for run, rows, at in parts if len(rows)]
        )

    @cached_property
    def last_observed(self) -> Floats:
        """The newest delay that each question knows."""
        return self._subjects.newest_delay[self._rows]

    @cached_property
    def run_numbers(self) -> Integers:
        """The number of each question's run."""
        return self._run_of(self._rows)

    def about_packets(self) -> "Questions":
        """These questions or, if they are about messages, those about packets that know as much."""
        if self.task.asks_messages:
            return Questions(self.runs, "delayed-feedback", self.share, self.seed)
        return self

    def fingerprint_of(self, which: Integers) -> str:
        return digest(self.fingerprint, which.astype(np.int64))

    def spread(self, count: int) -> Integers:
        """The numbers of at most `count` questions, evenly spaced."""
        count = min(count, len(self))
        return (2 * np.arange(count) + 1) * len(self) // (2 * count)

    def batch(self, which: ArrayLike, history: int = WINDOW) -> Batch:
        """Where `history` reaches back past the start of a run, its first packet is repeated.

        A sender's own packets often run out, so under `own-flow` the repeats have no size and no delay.
        """
        which = np.asarray(which)
        rows, packets = self._rows[which], self._packets
        picks, padding = self._picks(rows, history)
        columns: dict[str, Any] = {}
        for name in ("time", "size", "sender", "receiver", "delay", "newest_delay"):
            columns[name] = getattr(packets, name).take(picks, mode="clip")
            columns[name][:, -1] = getattr(self._subjects, name)[rows]
        if padding is not None:
            columns["size"][padding], columns["delay"][padding] = 0, np.nan
        now = self._subjects.time[rows, None]
        # Integer nanoseconds until here: late in a run, float32 seconds would blur neighbouring packets.
        columns["time"] = (columns["time"] - now) * 1e-9
        if self.task.waits_for_delivery:
            np.putmask(columns["delay"], packets.known_at.take(picks, mode="clip") > now, np.nan)
        columns["delay"][:, -1] = np.nan
        messages = self._messages(rows) if self.task.asks_messages else None
        return Batch(
            self.task, **columns, messages=messages, estimates=lambda buffer: self.estimates(buffer)[which]
        )

    def batches(self, which: Integers, history: int = WINDOW, size: int = 128) -> Iterator[Batch]:
        return (self.batch(which[at : at + size], history) for at in range(0, len(which), size))

    def delays(self, which: ArrayLike, history: int = WINDOW) -> Floats:
        """The true delays of a batch's packets, for training under other masks. NaN unless delivered."""
        picks, padding = self._picks(self._rows[np.asarray(which)], history)
        delays = self._packets.delay.take(picks, mode="clip")
        return delays if padding is None else np.where(padding, np.nan, delays)

    def subjects(self, which: ArrayLike) -> dict[str, NDArray[Any]]:
        """The `run`, `time_ns`, `sender` and `receiver` of the packets or messages in question."""
        rows, subjects = self._rows[np.asarray(which)], self._subjects
        return {
            "run": np.array([run.name for run in self.runs], object)[self._run_of(rows)],
            "time_ns": subjects.time[rows],
            "sender": subjects.sender[rows],
            "receiver": subjects.receiver[rows],
        }

    def _run_of(self, rows: Integers) -> Integers:
        return np.searchsorted(self._first_subject, rows, side="right") - 1

    def _picks(self, rows: Integers, history: int) -> tuple[Integers, NDArray[np.bool_] | None]:
        """The packets of each row's window, and those among them that are to be blank."""
        steps = np.arange(1 - history, 1)
        if self.task.own_packets_only:
            order, place, first = self._by_sender
            places = place[rows, None] + steps
            return order[np.maximum(places, first[rows, None])], places < first[rows, None]
        first = self._first_packet[self._run_of(rows)]
        picks = (first + self._before[rows])[:, None] + steps
        return picks if history <= WINDOW else np.maximum(picks, first[:, None]), None

    @cached_property
    def _by_sender(self) -> tuple[Integers, Integers, Integers]:
        """The packets by run and sender, each packet's place among them, and that of its sender's first."""
        numbers = np.arange(len(self._packets.time))
        senders = list(groups(self._packets.sender, self._run_of(numbers)).values())
        order, counts = np.concatenate(senders), np.array(list(map(len, senders)))
        place, first = np.empty((2, len(order)), np.int64)
        place[order], first[order] = numbers, np.repeat(counts.cumsum() - counts, counts)
        return order, place, first

    @cached_property
    def _connections(self) -> list[Connections]:
        return [_connections_of(run) for run in self.runs]

    def _messages(self, rows: Integers) -> Messages:
        parts, places = [], []
        for (run,), at in groups(self._run_of(rows)).items():
            state, own = self._connections[run], rows[at] - self._first_subject[run]
            parts.append(
                [
                    state.size[own],
                    state.backlog[own],
                    state.waiting[own],
                    state.throughput[own],
                    state.previous(own),
                ]
            )
            places.append(at)
        order = np.argsort(np.concatenate(places))
        return Messages(*(np.concatenate(column)[order] for column in zip(*parts, strict=True)))


# Predictors are fitted one after another on the same runs.
_connections_of = lru_cache(32)(Connections)


@lru_cache(32)
def _rows_of(run: Run, task: PacketTask) -> tuple[_Rows, _Rows, Integers]:
    """A run's packets, what is asked about, and how many packets come before each of those."""
    time, sender, receiver = run.column("send_ns"), run.column("sender"), run.column("receiver")
    size, delay = run.column("size").astype(float), run.delay
    known_at = np.where(np.isnan(delay), NEVER, run.column("recv_ns"))
    if task.comparison_only:
        order = np.argsort(known_at, kind="stable")[: np.isfinite(delay).sum()]
        time, size, receiver, delay = known_at[order], size[order], receiver[order], delay[order]
        sender = np.full(len(order), -1, np.int32)
    moments = time
    if not task.waits_for_delivery:
        # Counted in packets: a delay is known from the next packet on.
        moments = np.arange(len(time))
        known_at = np.where(np.isnan(delay), NEVER, moments + 1)
    ends = [sender, receiver] if task.own_packets_only else [receiver]
    newest = newest_known(delay, known_at, ends, moments, ends)
    packets = _Rows(time, size, sender, receiver, delay, newest, known_at)
    if not task.asks_messages:
        return packets, packets, np.arange(len(time))
    created, source, target, length = map(run.message_column, ("created_ns", "sender", "receiver", "size"))
    before = np.searchsorted(time, created)
    first_size = np.minimum(length, np.maximum.accumulate(np.append(0, size))[before])
    newest = newest_known(delay, known_at, ends, created, [target])
    return packets, _Rows(created, first_size, source, target, run.completion_time, newest, created), before


def _estimates_of(run: Run, task: PacketTask, buffer: int | None, asked: Integers) -> Estimates:
    rows, subjects, before = _rows_of(run, task)
    is_packet = np.ones(len(rows.time), bool)
    if task.asks_messages:
        # A message's stand-in comes before the packets that are sent as it is created. Unfinished ones
        # stand in too, since leaving them out would tell of the future.
        order = np.argsort(np.append(np.arange(len(rows.time)), before - 0.5), kind="stable")
        rows, is_packet = _Rows.joined([rows, subjects])[order], order < len(rows.time)
        asked = np.flatnonzero(~is_packet)[asked]
    is_asked = np.zeros(len(is_packet), bool)
    is_asked[asked] = True
    parts, places = [], []
    for own in groups(rows.sender * task.own_packets_only).values():
        if len(wanted := np.flatnonzero(is_asked[own])):
            seen = rows[own]
            stream = Stream.of(seen.time, seen.size, seen.sender, seen.receiver, seen.delay, is_packet[own])
            parts.append(estimate(stream, seen.newest_delay, task.waits_for_delivery, buffer, wanted))
            places.append(own[wanted])
    return parts[0] if len(parts) == 1 else Estimates.joined(parts)[np.argsort(np.concatenate(places))]


def newest_known(
    delay: Floats, known_at: Integers, keys: list[Integers], now: Integers, asked_keys: list[Integers]
) -> Floats:
    """At each moment of `now`, the delay that last became known among the packets with the same keys."""
    found, sources = np.full(len(now), np.nan), groups(*keys)
    for key, rows in groups(*asked_keys).items():
        own = sources.get(key, rows[:0])
        own = own[np.argsort(known_at[own], kind="stable")]
        found[rows] = np.append(np.nan, delay[own])[np.searchsorted(known_at[own], now[rows], side="right")]
    return found
