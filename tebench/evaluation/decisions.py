"""Asking a method for its routings: it sees the past alone, and nothing it returns is taken on trust."""

import copy
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby

import numpy as np

from tebench.core.arrays import Floats, Integers
from tebench.core.dataset import Dataset
from tebench.core.failures import Survivors
from tebench.core.paths import Paths
from tebench.core.routing import Routing
from tebench.errors import MethodError
from tebench.evaluation.measures import moved_share
from tebench.evaluation.reference import chunks
from tebench.methods.protocol import Method, Step, Training
from tebench.plugins import describe_failure
from tebench.scenarios.task import Block

_SUM_TOLERANCE = 1e-5
# float32 arithmetic differs with the batch size by far less than this share of the traffic.
_AUDIT_TOLERANCE = 1e-4
_BATCH_VALUES = 1 << 21


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise MethodError(f"{place}: {describe_failure(error)}") from error


def fit_copy(method: Method, dataset: Dataset, seed: int, place: str) -> Method:
    """Fit a copy, so that nothing carries over from one dataset or seed to the next."""
    fitted = _copy(method, place)
    with blaming(f"{place}, in fit"):
        fitted.fit(Training.of(dataset, seed))
    if not isinstance(fitted.history, int | np.integer) or fitted.history < 1:
        raise MethodError(f"{place}: history is {fitted.history!r}; it must be a whole number from 1")
    return fitted


def _copy(method: Method, place: str) -> Method:
    with blaming(
        f"{place}, while copying it (create what cannot be copied inside route, or define __deepcopy__)"
    ):
        return copy.deepcopy(method)


class Decisions:
    """One run of a fitted method through a block. `seconds` collects the times of single decisions."""

    def __init__(self, fitted: Method, block: Block, lag: int, place: str) -> None:
        self._fitted, self._block, self._place = fitted, block, place
        self._lag = 0 if fitted.clairvoyant else lag
        self._survivors: tuple[Paths, Survivors] | None = None
        self.seconds: list[float] = []

    def __iter__(self) -> Iterator[tuple[Integers, Routing]]:
        """Yield consecutive steps with their routing, checked, and repaired if links have failed."""
        dataset, method = self._block.dataset, _copy(self._fitted, self._place)
        width = max(method.history * dataset.network.pair_count, len(dataset.paths))
        batches = chunks(self._block.steps, width, _BATCH_VALUES)
        if method.online or type(method).route_batch is Method.route_batch:
            for steps in batches:
                yield from self._one_by_one(method, steps)
            return

        alone = self._ask_sample_alone()
        for steps in batches:
            with blaming(f"{self._where(steps[0])} to {dataset.rows[steps[-1]]}"):
                answer = self._as_routing(method.route_batch(self.observe(steps)), len(steps))
            routing = self._accept(answer, steps)
            for step in () if method.clairvoyant else np.intersect1d(steps, list(alone)):
                moved = moved_share(
                    alone[step], routing.at(steps.searchsorted(step)), self._block.demands_at(step[None])
                )
                if moved[0] > _AUDIT_TOLERANCE:
                    raise MethodError(
                        f"{self._where(step)}: it fails the look-ahead audit: {moved[0]:.2%} of the traffic "
                        "is routed differently in a batch than alone; a row may use its own history only"
                    )
            yield steps, routing

    def observe(self, steps: Integers) -> Step:
        """What the method is shown for one step, or for an array of them."""
        block = self._block
        history = block.demands_at(np.add.outer(steps - self._lag, np.arange(1 - self._fitted.history, 1)))
        return Step(block.network, block.dataset.paths, history, self._lag, block.dataset.rows[steps])

    def answer(self, method: Method, step: int, observed: Step) -> Routing:
        """One checked decision."""
        return self._accept(self._ask(method, step, observed), np.array([step]))

    def _ask(self, method: Method, step: int, observed: Step) -> Routing:
        with blaming(self._where(step)):
            start = time.perf_counter()
            answer = method.route(observed)
            self.seconds.append(time.perf_counter() - start)
            return self._as_routing(answer, 1)

    def _one_by_one(self, method: Method, steps: Integers) -> Iterator[tuple[Integers, Routing]]:
        answers = [(step, self._ask(method, step, self.observe(step))) for step in steps]
        for paths, group in groupby(answers, lambda answer: answer[1].paths):
            members, routings = zip(*group, strict=True)
            stacked = Routing(paths, np.concatenate([routing.ratios for routing in routings]))
            yield np.array(members), self._accept(stacked, np.array(members))

    def _ask_sample_alone(self) -> dict[int, Routing]:
        """Ask a copy that never sees a batch, in time order, so that it cannot have held a later matrix."""
        steps, method = self._block.steps, _copy(self._fitted, self._place)
        count = min(max(len(steps) // 25, 3), 64, len(steps))
        sample = np.union1d(steps[:1], np.random.default_rng(steps[0]).choice(steps, count, replace=False))
        return {step: self.answer(method, step, self.observe(step)) for step in sample}

    def _as_routing(self, answer: object, rows: int) -> Routing:
        candidates = self._block.dataset.paths
        paths, ratios = (answer.paths, answer.ratios) if isinstance(answer, Routing) else (candidates, answer)
        if paths is not candidates:
            paths.check_network(candidates.network)
            if not paths.are_walks:
                raise MethodError(
                    "it returned paths that do not lead from their pairs' sources to their targets"
                )
        if ratios is None:
            raise MethodError("it returned None instead of split ratios")
        # A copy, since the method may reuse its array.
        array: Floats = np.asarray(ratios).astype(np.float64, order="C", casting="same_kind")
        if array.shape not in {(len(paths),), (1, len(paths)), (rows, len(paths))}:
            expected = f"({len(paths)},)" if rows == 1 else f"({rows}, {len(paths)})"
            raise MethodError(
                f"it returned ratios of shape {array.shape}; expected {expected}, one for each path"
            )
        return Routing(paths, np.atleast_2d(array))

    def _accept(self, routing: Routing, steps: Integers) -> Routing:
        paths, network = routing.paths, self._block.network
        errors, pairs = routing.split_errors()
        for row in np.flatnonzero(errors > _SUM_TOLERANCE)[:1]:
            ratios = routing.ratios[row, paths.pairs == pairs[row]]
            raise MethodError(
                f"{self._where(steps[row])}, pair {network.pair_name(pairs[row])}: the split ratios are "
                f"[{', '.join(f'{ratio:g}' for ratio in ratios)}]; "
                "they must be finite, not negative, and sum to 1"
            )
        if errors.max() > 1e-14:
            routing = Routing(paths, paths.normalize(routing.ratios))
        if not network.capacities.all():
            if self._survivors is None or self._survivors[0] is not paths:
                self._survivors = (paths, Survivors(paths, network))
            routing = self._survivors[1].repair(routing)
        pathless = np.flatnonzero((routing.paths.counts == 0) & self._block.connected)
        if pathless.size:
            for row, column in np.argwhere(self._block.demands_at(steps)[:, pathless] > 0)[:1]:
                pair = network.pair_name(pathless[column])
                raise MethodError(
                    f"{self._where(steps[row])}, pair {pair}: it has demand, and the routing no path"
                )
        return routing

    def _where(self, step: int) -> str:
        return f"{self._place}, step {self._block.dataset.rows[step]}"
