"""The overall score, and the ranking of methods by it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tebench.core.arrays import Floats, Integers
from tebench.core.metrics import change_weights
from tebench.errors import InputError
from tebench.evaluation.results import Result, by_task
from tebench.evaluation.statistics import SECTIONS, Intervals, bootstrap, section_means
from tebench.evaluation.summary import worst_share_mean
from tebench.scenarios.composition import group_of, split_level

BETAS = tuple(step / 10 for step in range(11))

# The same traffic on two sets of capacities counts as one dataset, and is resampled as one.
_SAME_TRAFFIC = {"geant-upgraded": "geant"}
# A smaller lead is the solver's tolerance, or rounding.
_DRAWN_WITHIN = 1e-6

TaskKey = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Ranking:
    """`records` has one entry a method, best first; docs/results.md lists the fields.

    `incomplete` maps each method that was left out to the tasks that it lacks. `reordered_at` lists the
    values of β at which the order of the ranked methods differs from that at `beta`. `by_beta` holds
    the standings (method, rank, Robustness and its interval; best first) at `beta` and at each of `BETAS`.
    """

    records: list[dict[str, Any]]
    beta: float
    ceiling: float
    reordered_at: list[float]
    incomplete: dict[str, list[TaskKey]]
    by_beta: dict[float, list[dict[str, Any]]]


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

    scores = _Scores(names, weights, tasks, [beta, *BETAS])
    ranked = np.array([not examples[name].clairvoyant for name in names])
    intervals = [bootstrap(*parts) for parts in zip(scores.sections, scores.by_seed, strict=True)]
    by_beta = {
        value: _standings(names, ranked, each) for value, each in zip([beta, *BETAS], intervals, strict=True)
    }
    means = np.transpose([each.mean for each in intervals[1:]])
    apart = intervals[0].beats | intervals[0].beats.T
    positions = {name: index for index, name in enumerate(names)}
    order = np.array([positions[standing["method"]] for standing in by_beta[beta]])
    records = []
    for index, standing in zip(order, by_beta[beta], strict=True):
        rivals = order[ranked[order] & (order != index)]
        family = min(scores.by_family, key=lambda family: round(scores.by_family[family][index], 5))
        records.append(
            {
                **standing,
                "mode": examples[names[index]].mode,
                "tied_with": [names[other] for other in rivals[~apart[index, rivals] & ranked[index]]],
                "efficiency": float(means[index, 0]),
                "efficiency_worst_5": float(scores.tail[index]),
                "worst_family": family,
                "worst_family_efficiency": float(scores.by_family[family][index]),
                "win_rate": float(scores.wins[index, rivals].mean()) if rivals.size else None,
                "wins_against": {names[other]: float(scores.wins[index, other]) for other in rivals},
                "decision_ms": float(1e3 * scores.seconds[index]),
                "seeds": len(scores.by_seed[0][index]),
                "robustness_by_beta": means[index].tolist(),
            }
        )
    in_order = means[order[ranked[order]]]
    reordered = [
        value for value, column in zip(BETAS, in_order.T, strict=True) if (np.diff(column) > 1e-12).any()
    ]
    incomplete = {name: missing for name, missing in lacking.items() if missing}
    return Ranking(records, beta, scores.ceiling, reordered, incomplete, by_beta)


def _standings(names: list[str], ranked: np.ndarray, intervals: Intervals) -> list[dict[str, Any]]:
    mean, margin, beaten_by = intervals.mean, intervals.margin, intervals.beats[ranked].sum(axis=0)
    return [
        {
            "method": names[index],
            "rank": int(beaten_by[index]) + 1 if ranked[index] else None,
            "robustness": float(mean[index]),
            "robustness_low": max(float(mean[index] - margin[index]), 0.0),
            "robustness_high": min(float(mean[index] + margin[index]), 1.0),
        }
        for index in np.lexsort((np.array(names), -mean.round(12)))
    ]


class _Scores:
    """Weighted sums over the tasks, with a row a method. Seeds are averaged step by step.

    `sections` and `by_seed` have an entry for each β. The wins and the ceiling are those at the first.
    """

    def __init__(
        self,
        names: list[str],
        weights: dict[TaskKey, float],
        tasks: dict[TaskKey, dict[str, list[Result]]],
        betas: list[float],
    ) -> None:
        sources = list(dict.fromkeys(_SAME_TRAFFIC.get(dataset, dataset) for dataset, _ in weights))
        self.sections = np.zeros((len(betas), len(names), len(sources), SECTIONS))
        self.wins = np.zeros((len(names), len(names)))
        self.tail, self.seconds = np.zeros((2, len(names)))
        self.ceiling = 0.0
        runs_of = {
            task: [(i, run) for i, name in enumerate(names) for run in tasks[task][name]] for task in weights
        }
        seeds = sorted({(owner, run.seed) for runs in runs_of.values() for owner, run in runs})
        seed_rows = {key: row for row, key in enumerate(seeds)}
        offsets = np.zeros((len(seeds), len(betas)))
        families: dict[str, list[tuple[float, Floats]]] = {}
        for (dataset, scenario), weight in weights.items():
            runs = runs_of[dataset, scenario]
            owners = np.array([owner for owner, _ in runs])
            efficiency = np.array([run.efficiency for _, run in runs])
            discounts = np.array([change_weights(runs[0][1].steps["change"], beta) for beta in betas])
            by_run = section_means(efficiency, discounts)
            sections = _seed_mean(by_run, owners)
            source = sources.index(_SAME_TRAFFIC.get(dataset, dataset))
            self.sections[:, :, source] += weight * sections.swapaxes(0, 1)
            rows = [seed_rows[owner, run.seed] for owner, run in runs]
            offsets[rows] += weight * (by_run - sections[owners]).mean(axis=2)
            lead = sections[:, None, 0] - sections[:, 0]
            self.wins += weight * (1 + np.sign(lead) * (np.abs(lead) > _DRAWN_WITHIN)).mean(axis=2) / 2
            self.tail += weight * _seed_mean(worst_share_mean(efficiency, 0.05), owners)
            self.seconds += weight * _seed_mean(np.array([run.decision_seconds for _, run in runs]), owners)
            self.ceiling += weight * float(discounts[0].mean())
            means = _seed_mean(efficiency.mean(axis=1), owners)
            families.setdefault(split_level(scenario)[0], []).append((weight, means))
        edges = np.flatnonzero(np.diff([owner for owner, _ in seeds])) + 1
        self.by_seed = [np.split(column, edges) for column in offsets.T]
        self.by_family = {
            family: np.average([means for _, means in parts], axis=0, weights=[weight for weight, _ in parts])
            for family, parts in families.items()
        }


def _seed_mean(values: Floats, owners: Integers) -> Floats:
    """Average the rows of each method. `owners` numbers the method of each row, in rising order."""
    counts = np.bincount(owners)
    return (np.add.reduceat(values, counts.cumsum() - counts).T / counts).T
