"""The overall score, and the ranking of methods by it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tebench.core.arrays import Floats
from tebench.core.metrics import change_weights
from tebench.errors import InputError
from tebench.evaluation.results import Result, by_task
from tebench.evaluation.statistics import SECTIONS, bootstrap, section_means
from tebench.evaluation.summary import worst_share_mean
from tebench.scenarios.composition import group_of, split_level

BETAS = tuple(step / 10 for step in range(11))

# The same traffic on two sets of capacities counts as one dataset, and is resampled as one.
_SAME_TRAFFIC = {"geant-upgraded": "geant"}

TaskKey = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Ranking:
    """`records` has one entry a method, best first; docs/results.md lists the fields.

    `incomplete` maps each method that was left out to the tasks that it lacks. `reordered_at` lists the
    values of β at which the order of the ranked methods differs from that at `beta`.
    """

    records: list[dict[str, Any]]
    beta: float
    ceiling: float
    reordered_at: list[float]
    incomplete: dict[str, list[TaskKey]]


def task_weights(tasks: Iterable[TaskKey]) -> dict[TaskKey, float]:
    """Equal weights for the datasets, their groups, the groups' families and the families' levels.

    `known-demand` has no weight, unless it is all there is.
    """
    tasks = list(tasks)
    counted = [task for task in tasks if group_of(task[1])] or tasks
    branches = {
        (dataset, scenario): (
            _SAME_TRAFFIC.get(dataset, dataset),
            dataset,
            group_of(scenario),
            split_level(scenario)[0],
            scenario,
        )
        for dataset, scenario in counted
    }
    children: dict[tuple[Any, ...], set[Any]] = {}
    for branch in branches.values():
        for depth, node in enumerate(branch):
            children.setdefault(branch[:depth], set()).add(node)
    return {
        task: 1 / float(np.prod([len(children[branch[:depth]]) for depth in range(len(branch))]))
        for task, branch in branches.items()
    }


def rank(results: Iterable[Result], beta: float | None = None) -> Ranking:
    """Rank methods by overall Robustness. Those whose difference could be zero share a rank."""
    tasks = by_task(results)
    if not tasks:
        raise InputError("there are no results to rank")
    weights = task_weights(tasks)
    examples = {name: runs[0] for methods in tasks.values() for name, runs in methods.items()}
    lacking = {name: [task for task in weights if name not in tasks[task]] for name in examples}
    names = [name for name in examples if not lacking[name]]
    if not names:
        raise InputError(
            "no method has a result for every dataset and scenario, so there is nothing to compare"
        )
    if beta is None:
        stored = {runs[0].settings["beta"] for task in weights for runs in tasks[task].values()}
        if len(stored) > 1:
            raise InputError(f"the results were scored with different values of beta: {sorted(stored)}")
        beta = stored.pop()

    scores = _Scores(names, weights, tasks, beta)
    intervals = bootstrap(scores.sections, scores.by_seed)
    ranked = np.array([not examples[name].clairvoyant for name in names])
    beats = intervals.beats & ranked[:, None]
    tied = ~(intervals.beats | intervals.beats.T) & ranked & ranked[:, None] & ~np.eye(len(names), dtype=bool)
    order = np.lexsort((names, -intervals.mean.round(12)))
    records = []
    for index in order:
        name, example, mean = names[index], examples[names[index]], float(intervals.mean[index])
        rivals = ranked & (np.arange(len(names)) != index)
        family = min(scores.by_family, key=lambda family: scores.by_family[family][index])
        records.append(
            {
                "method": name,
                "rank": int(beats[:, index].sum()) + 1 if ranked[index] else None,
                "mode": example.mode,
                "robustness": mean,
                "robustness_low": max(mean - float(intervals.margin[index]), 0.0),
                "robustness_high": min(mean + float(intervals.margin[index]), 1.0),
                "tied_with": [names[other] for other in order if tied[index, other]],
                "efficiency": float(scores.by_beta[index, 0]),
                "efficiency_worst_5": float(scores.tail[index]),
                "worst_family": family,
                "worst_family_efficiency": float(scores.by_family[family][index]),
                "win_rate": float(scores.wins[index, rivals].mean()) if rivals.any() else None,
                "wins_against": {
                    names[other]: float(scores.wins[index, other]) for other in order if rivals[other]
                },
                "decision_ms": float(1e3 * scores.seconds[index]),
                "seeds": len(scores.by_seed[index]),
                "robustness_by_beta": scores.by_beta[index].tolist(),
            }
        )
    in_order = scores.by_beta[order[ranked[order]]]
    reordered = [
        value for value, column in zip(BETAS, in_order.T, strict=True) if (np.diff(column) > 1e-12).any()
    ]
    incomplete = {name: missing for name, missing in lacking.items() if missing}
    return Ranking(records, beta, scores.ceiling, reordered, incomplete)


class _Scores:
    """Weighted sums over the tasks, with a row a method. Seeds are averaged step by step."""

    def __init__(
        self,
        names: list[str],
        weights: dict[TaskKey, float],
        tasks: dict[TaskKey, dict[str, list[Result]]],
        beta: float,
    ) -> None:
        sources = list(dict.fromkeys(_SAME_TRAFFIC.get(dataset, dataset) for dataset, _ in weights))
        self.sections = np.zeros((len(names), len(sources), SECTIONS))
        self.by_beta, self.wins = np.zeros((len(names), len(BETAS))), np.zeros((len(names), len(names)))
        self.tail, self.seconds = np.zeros((2, len(names)))
        self.ceiling = 0.0
        seed_offsets: list[dict[int, float]] = [{} for _ in names]
        families: dict[str, list[tuple[float, Floats]]] = {}
        for (dataset, scenario), weight in weights.items():
            runs = [tasks[dataset, scenario][name] for name in names]
            change = runs[0][0].steps["change"]
            discount = change_weights(change, beta)
            efficiency = np.empty((len(names), len(change)))
            for index, seeds in enumerate(runs):
                each = np.array([run.efficiency for run in seeds])
                efficiency[index] = each.mean(axis=0)
                self.tail[index] += weight * np.mean([worst_share_mean(row, 0.05) for row in each])
                self.seconds[index] += weight * sum(run.decision_seconds for run in seeds) / len(seeds)
                for run, offset in zip(
                    seeds, (each - efficiency[index]) @ discount / len(change), strict=True
                ):
                    seed_offsets[index][run.seed] = seed_offsets[index].get(run.seed, 0.0) + weight * offset
            sections = section_means(efficiency * discount)
            self.sections[:, sources.index(_SAME_TRAFFIC.get(dataset, dataset))] += weight * sections
            lead = sections[:, None] - sections
            self.wins += weight * (1 + np.sign(lead) * (np.abs(lead) > 1e-9)).mean(axis=2) / 2
            self.by_beta += (
                weight * efficiency @ np.array([change_weights(change, b) for b in BETAS]).T / len(change)
            )
            self.ceiling += weight * float(discount.mean())
            families.setdefault(split_level(scenario)[0], []).append((weight, efficiency.mean(axis=1)))
        self.by_seed = [np.array(list(offsets.values())) for offsets in seed_offsets]
        self.by_family = {
            family: np.average([means for _, means in parts], axis=0, weights=[weight for weight, _ in parts])
            for family, parts in families.items()
        }
