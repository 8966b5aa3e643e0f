"""One fitted method on one task."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tebench.core.arrays import Floats
from tebench.core.routing import Routing
from tebench.evaluation.decisions import Decisions
from tebench.evaluation.measures import moved_share, satisfied_share
from tebench.evaluation.reference import Reference, Scoring
from tebench.methods.protocol import Method
from tebench.scenarios.task import Task


@dataclass(frozen=True, eq=False)
class Scored:
    columns: dict[str, np.ndarray]
    decision_seconds: float
    sample: dict[str, Any]


def sampled_position(fingerprint: str, steps: int) -> int:
    """The step whose routing a result keeps. It follows from the task, so an author cannot pick it."""
    return int(fingerprint[:8], 16) % steps


def score(
    fitted: Method,
    task: Task,
    reference: Reference,
    scoring: Scoring,
    place: str,
    advance: Callable[[int], object],
) -> Scored:
    dataset, count = task.dataset, len(task.steps)
    mlu, churn, satisfied = np.empty((3, count))
    busiest = np.empty(count, dtype=np.int32)
    sampled, done = sampled_position(scoring.fingerprint(task), count), 0
    seconds: list[float] = []
    sample: dict[str, Any] = {}
    for block in task.blocks:
        decisions, previous = Decisions(fitted, block, task.lag, place), None
        for steps, routing in decisions:
            span, demands = slice(done, done + len(steps)), block.demands_at(steps)
            utilization = routing.utilization(demands, block.network)
            mlu[span], busiest[span] = utilization.max(axis=1), utilization.argmax(axis=1)
            at_load = utilization * (scoring.load * reference.optimum[span, None])
            satisfied[span] = satisfied_share(routing, demands, at_load)
            churn[span] = np.concatenate(list(_churn(previous, routing, demands)))
            if span.start <= sampled < span.stop:
                sample = _stored(routing.at(sampled - done), routing.paths is not dataset.paths)
            previous, done = routing.at(len(steps) - 1), span.stop
            advance(len(steps))
        seconds += decisions.seconds

    columns = {
        "row": dataset.rows[task.steps].astype(np.int64),
        **({} if dataset.timestamps is None else {"timestamp": dataset.timestamps[task.steps]}),
        "block": np.repeat(np.arange(len(task.blocks), dtype=np.int32), [len(b.steps) for b in task.blocks]),
        "lambda": 1 / mlu,
        **vars(reference),
        "churn": churn,
        "satisfied": satisfied,
        "busiest_link": busiest,
    }
    return Scored(columns, float(np.median(seconds)), sample)


def _churn(previous: Routing | None, routing: Routing, demands: Floats) -> Iterator[Floats]:
    yield np.array([np.nan]) if previous is None else moved_share(previous, routing.at(0), demands[:1])
    if len(routing.ratios) == 1:
        yield np.zeros(len(demands) - 1)
    else:
        paths, ratios = routing.paths, routing.ratios
        yield moved_share(Routing(paths, ratios[:-1]), Routing(paths, ratios[1:]), demands[1:])


def _stored(routing: Routing, own_paths: bool) -> dict[str, Any]:
    if len(routing.paths) > 100_000:
        return {}
    if not own_paths:
        return {"ratios": routing.ratios.tolist()}
    used = routing.paths.select(routing.ratios > 0)
    listed = {
        "pairs": used.pairs,
        "hops": used.hops,
        "links": used.links,
        "ratios": routing.ratios[routing.ratios > 0],
    }
    return {name: values.tolist() for name, values in listed.items()}
