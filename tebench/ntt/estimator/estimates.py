"""Candidate delays for each sending, their blend, and clues without a unit to how far each can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tebench.core.arrays import Floats, Integers
from tebench.ntt.columns import Columns
from tebench.ntt.estimator.links import leave_senders, line_costs
from tebench.ntt.estimator.paths import GROUPS, ceilings, connections, floors, occupancies, shares
from tebench.ntt.estimator.queues import FITTED, MODELS, Paths, play
from tebench.ntt.estimator.stream import Reals, Stream, as_of, newest_arrivals, running_mean, running_rate

CANDIDATES = MODELS + 11
CLUES = 3 * CANDIDATES + 46
_MEMORIES = (128, 2048)


@dataclass(frozen=True, eq=False)
class Estimates(Columns):
    """A row for each question, from nothing but what was known when it was asked."""

    delay: Floats
    """Seconds: the candidates, each weighted by how well it has done lately."""
    scale: Floats
    """Seconds: the error to expect of `delay`."""
    clues: NDArray[np.float16]
    """The inverse hyperbolic sines of ratios. The first are the candidates less `delay`, over `scale`."""
    line: Reals
    """Seconds a byte on the narrowest link to the receiver; 0 while that is unknown."""
    largest: Reals
    """Bytes of the largest packet that has arrived."""
    buffer: Reals
    """The most packets that have queued for the receiver; NaN until one has been lost."""
    connection: Reals
    """Bytes in flight, their recent peak, and the bytes that it sends in a delay, lately and for longer."""


def estimate(stream: Stream, last: Floats, in_flight: bool, buffer: int | None, asked: Integers) -> Estimates:
    """For the sendings `asked`. `last` is the last observed delay at each sending.

    Unless packets can be `in_flight`, the delays of all earlier sendings are known.
    """
    with np.errstate(all="ignore"):
        follower = _Follower(stream, last, in_flight, buffer)
        clues, filled = np.empty((len(asked), CLUES), np.float16), 0
        for ratios in follower.ratios():
            block = np.nan_to_num(ratios[asked].astype(np.float32), copy=False, posinf=1e4, neginf=-1e4)
            block = block[:, None] if block.ndim == 1 else block
            clues[:, filled : filled + block.shape[1]] = np.arcsinh(block.clip(-1e4, 1e4))
            filled += block.shape[1]
    assert filled == CLUES, filled
    others = (follower.line, follower.largest, follower.buffer, follower.connection)
    rounded = (values[asked].astype(np.float32) for values in others)
    return Estimates(follower.delay[asked], follower.scale[asked], clues, *rounded)


class _Follower:
    """Its arrays have a row for each sending, except `queueing`, `lost`, `misses` and those of `paths`."""

    def __init__(self, stream: Stream, last: Floats, in_flight: bool, buffer: int | None) -> None:
        self.stream, self.last, self.in_flight = stream, last, in_flight
        self.newest, self.before = newest_arrivals(stream, stream.receiver)
        line = line_costs(stream, self.before)
        self.left, self.sender_costs = leave_senders(stream, self.before, line)
        self.wait = self.left - stream.time
        self.order = np.argsort(self.left, kind="stable")
        # A delay after the sender's link is called a queueing delay here, although it includes the way.
        self.queueing = (stream.delay - self.wait)[stream.arrivals]
        self.lost, self.of_connection = connections(stream)
        self.unanswered_for = self.of_connection[:, 2]
        self.paths = self._paths(line, buffer)
        self.line, self.floor = self._now(line, 0.0), self._now(self.paths.floor)
        self.buffer = self._now(self.longest)
        self.largest = np.fmax(self.floor[:, 2], stream.size)
        starts = np.searchsorted(self.left[self.order], stream.time)
        self.played = play(
            stream, self.paths, self.newest, self.left, self.sender_costs, self.order, starts, in_flight
        )
        self.usual = np.fmax(self._lately(stream.delay[stream.arrivals], 256), 1e-12).astype(float)
        self.usual = np.where(self.newest < 0, last, self.usual)
        self.sent = stream.size * stream.is_packet
        rates = [self._rate(stream.connection, span) * self.usual for span in (3, 24)]
        self.connection = np.column_stack([self.of_connection[:, :2], *rates])
        others_rate = self._rate(stream.receiver, 0.5) - self._rate(stream.connection, 0.5)
        self.others_load = others_rate * self.line
        self.held, self.span, self.own_work, self.all_work, self.allowed = self.played[:, MODELS + 1 :].T
        self.exposed = np.minimum(self.wait, self.span).clip(0)
        self._blend(self._candidates())

    def _now(self, values: Floats, default: float = np.nan) -> Floats:
        return as_of(values, self.newest, default)

    def _lately(self, values: Floats, memory: int) -> Floats:
        """At each sending, the running mean of a value of the arrivals at its receiver."""
        return self._now(running_mean(values, self.before, memory))

    def _rate(self, keys: Integers, delays: float) -> Floats:
        return running_rate(self.stream.time, self.sent, keys, self.usual * delays)

    def _paths(self, line: Floats, buffer: int | None) -> Paths:
        stream, before, arrivals = self.stream, self.before, self.stream.arrivals
        size, floor = stream.size[arrivals], floors(stream, before)
        arrival = (stream.time + stream.delay)[arrivals]
        left = np.minimum(self.left[arrivals], arrival)
        earliest = left + floor[:, 0] + np.maximum(floor[:, 1] - self.sender_costs[arrivals], 0) * size
        ahead, times, places = occupancies(stream, before, earliest)
        ceiling = ceilings(stream, np.column_stack([self.queueing, ahead]), self.lost)
        self.highest = ceiling[:, 4].copy()
        ceiling[np.isinf(ceiling[:, 0]), 4:] = np.inf
        self.longest = np.where(np.isinf(ceiling[:, 5]), np.nan, ceiling[:, 5])
        if buffer:
            full = np.column_stack([floor[:, 0] + buffer * floor[:, 2] * line, np.full(len(line), buffer)])
            full = np.tile(np.maximum(full, ceiling[:, 2:4]), 3)
            ceiling = np.where(np.isinf(ceiling), full, ceiling)

        # The gap between two arrivals from a busy queue is the work that joined it between them.
        groups = stream.receiver[self.order, None] % GROUPS == np.arange(GROUPS)
        totals = np.cumsum(groups * (stream.size * stream.is_packet)[self.order, None], axis=0)
        totals = as_of(totals, np.searchsorted(self.left[self.order], left) - 1, 0.0)
        others = np.maximum(totals - totals[before], 0)
        others[np.arange(len(others)), stream.receiver[arrivals] % GROUPS] = 0
        causes = np.column_stack([left - left[before], size * line, others * line[:, None]])
        gaps = np.where((ahead > 1) & (line > 0), arrival - arrival[before], np.nan)
        sums = np.column_stack([gaps, causes[:, :2], causes[:, 2:].sum(axis=1)])
        gap, passed, own, other = running_mean(sums, before, 256).T
        hidden = np.nan_to_num(np.column_stack([gap - own, gap - own - other]) / passed[:, None]).clip(0, 1)
        loads = np.column_stack([hidden, np.nan_to_num(own / gap, nan=1).clip(0.02, 1)])
        return Paths(line, floor, ceiling, shares(stream, causes, gaps), loads, times, places, ahead)

    def _candidates(self) -> Reals:
        """The queues' models, and then guesses that need none."""
        stream, played, held = self.stream, self.played, self.held
        own = as_of(self.queueing, newest_arrivals(stream, stream.connection)[0])
        # A packet that is overdue has taken that long already, as when a radio link stalls.
        overdue = np.fmax(self.unanswered_for - self.wait, held)
        # Packets that have yet to be sent overtake this one while it waits on its sender's link.
        overtaken = played[:, FITTED] + self.exposed * self.others_load.clip(0, 2) / 2
        guesses = (
            self.last - self.wait,
            own,
            overdue if self.in_flight else self.allowed,
            # Or the link stalls for as long as it ever has.
            np.fmax(self._now(self.highest) - self.unanswered_for, held),
            self._lately(self.queueing, 4),
            1 / self._lately(1 / np.maximum(self.queueing, 1e-12), 32),
            self._lately(self.queueing, 512),
            self.floor[:, 0] + np.maximum(self.floor[:, 1] - self.sender_costs, 0) * stream.size,
            np.minimum(overtaken, np.fmax(self._now(self.paths.ceiling[:, 0]), held)),
        )
        candidates = np.empty((len(held), CANDIDATES), np.float32)
        candidates[:, : MODELS + 2] = played[:, : MODELS + 2]
        for at, guess in enumerate(guesses, MODELS + 2):
            candidates[:, at] = np.where(np.isnan(guess), played[:, 0], guess)
        candidates += self.wait[:, None].astype(np.float32)
        candidates[self.newest < 0] = self.last[self.newest < 0, None]
        return candidates

    def _blend(self, candidates: Reals) -> None:
        arrivals, delay = self.stream.arrivals, self.stream.delay
        squares = np.square(candidates[arrivals] - delay[arrivals, None].astype(np.float32))
        self.errors = [np.nan_to_num(self._lately(squares, memory), copy=False) for memory in _MEMORIES]
        least = np.square(1e-3 * self.usual).astype(np.float32) + np.float32(1e-24)
        # Until there is a record to go by, the last observed delay is the safe guess.
        doubt = 4 / np.square(1 + self.stream.arrived / 8, dtype=np.float32)[:, None]
        weights = doubt * np.square(candidates - self.last[:, None].astype(np.float32))
        weights += self.errors[0] + self.errors[1] + least[:, None]
        weights = np.square(np.square(weights.min(axis=1, keepdims=True) / weights))
        weights /= weights.sum(axis=1, keepdims=True)
        self.delay = np.einsum("ij,ij->i", weights, candidates).astype(float)
        self.offsets = candidates - self.delay[:, None].astype(np.float32)
        self.disagreement = np.einsum("ij,ij,ij->i", weights, self.offsets, self.offsets)
        self.misses = (delay - self.delay)[arrivals]
        self.own_errors = [np.nan_to_num(self._lately(self.misses**2, memory)) for memory in (8, *_MEMORIES)]
        self.scale = np.sqrt(sum(self.own_errors) / 3 + self.disagreement + least).astype(float)

    def ratios(self) -> Iterator[Floats]:
        """The clues. A factor makes room for small ratios, which the hyperbolic sine would blur."""
        stream, scale, usual, paths = self.stream, self.scale, self.usual, self.paths
        scales = scale[:, None].astype(np.float32)
        yield self.offsets / scales
        for squares in self.errors:
            yield 2 * np.sqrt(squares) / scales
        for squares in (*self.own_errors, self.disagreement):
            yield 4 * np.sqrt(squares) / scale
        for memory in (1, 16, 256):
            yield 2 * self._lately(self.misses, memory) / scale
        ceiling, work = self._now(paths.ceiling), self.largest * self.line
        yield (ceiling[:, [0, 2, 4]] + (self.wait - self.delay)[:, None]) / scales
        yield np.column_stack([self.span, self.own_work, self.all_work]) / scales
        for seconds in (self.delay, self.wait, self.exposed, 8 * work, self.unanswered_for):
            yield seconds / scale
        yield self.span / usual * 4
        yield self.own_work / work
        yield self.sender_costs / self.line * 4
        yield stream.size / self.largest * 4
        yield self.others_load * 4
        for keys, delays in ((stream.receiver, 0.1), (stream.receiver, 4), (0 * stream.receiver, 1)):
            yield self._rate(keys, delays) * self.line * 4
        yield self._now(paths.loads) * 4
        yield self._now(paths.shares[:, :2]) * 4
        for memory in (32, 1024):
            yield self._lately(self.lost, memory) * 100
        yield self.connection / self.largest[:, None]
        yield np.nan_to_num(self.of_connection[:, 3:] / usual[:, None], nan=-1) * [30, 1, 1]
        yield self._lately(np.sign(self.misses), 64) * 4
        yield (stream.time - as_of((stream.time + stream.delay)[stream.arrivals], self.newest)) / usual * 8
        yield self._now(paths.ahead)
        yield (self.delay - self.wait - self.floor[:, 0]) / work / 16
        yield 100 / (1.0 + stream.arrived)
        yield (self.delay - self.floor[:, 0]) / usual * 4
