"""An entry's per-step values: one Parquet row for each dataset, scenario and seed."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa

from tebench.errors import InputError
from tebench.evaluation.results import Result
from tebench.leaderboard.arrays import Row, read_columns, write_rows
from tebench.leaderboard.reference import SuiteReference
from tebench.leaderboard.schema import Metadata, Scores

_CLEAN_ONLY = {"churn": pa.float16(), "satisfied": pa.float16(), "busiest_link": pa.int32()}
_ROUTING = {"ratios": pa.float16(), "pairs": pa.int32(), "hops": pa.int32(), "links": pa.int32()}
_SINGLE = dict.fromkeys(("dataset", "scenario", "fingerprint"), pa.string()) | {
    "seed": pa.int32(),
    "decision_seconds": pa.float32(),
    "fit_seconds": pa.float32(),
}
SCHEMA = pa.schema(
    _SINGLE
    | {name: pa.list_(kind) for name, kind in ({"lambda": pa.float32()} | _CLEAN_ONLY | _ROUTING).items()}
)
_MOST_VALUES = 10_000_000
# λ and λ* are each rounded to 24 bits.
_ROUNDING = 1e-6


def write_steps(path: Path, results: Iterable[Result], reference: SuiteReference) -> None:
    rows = [
        {name: getattr(result, name) for name in _SINGLE}
        | {
            name: result.steps[name]
            for name in ("lambda", *(_CLEAN_ONLY if result.scenario == "clean" else ()))
        }
        | (result.sample if (result.dataset, result.scenario) in reference.sampled else {})
        for result in results
    ]
    write_rows(path, rows, SCHEMA)


def read_steps(path: Path, metadata: Metadata, scores: Scores, reference: SuiteReference) -> list[Result]:
    """The entry's results, each checked against the suite's reference."""
    columns = read_columns(path, SCHEMA, _MOST_VALUES)
    found = list(zip(columns["dataset"], columns["scenario"], columns["seed"], strict=True))
    wanted = list(product(scores.datasets, reference.suite.scenarios, scores.seeds))
    for dataset, scenario, seed in sorted(set(wanted).difference(found))[:1]:
        raise InputError(f"{path}: there is no result for {dataset}, scenario {scenario}, seed {seed}")
    if len(found) != len(wanted):
        raise InputError(f"{path}: it has {len(found)} results, and should have {len(wanted)}")
    results = []
    for cells in zip(*columns.values(), strict=True):
        row = dict(zip(columns, cells, strict=True))
        dataset, task = row["dataset"], (row["dataset"], row["scenario"])
        try:
            steps = _checked_steps(row, reference)
        except InputError as error:
            raise InputError(f"{path}: {dataset}, {task[1]}, seed {row['seed']}: {error}") from None
        results.append(
            Result(
                method=metadata.name,
                **{name: row[name] for name in _SINGLE},
                settings=reference.settings,
                steps=steps,
                online=metadata.mode == "online",
                clairvoyant=metadata.mode == "clairvoyant",
                synthetic=reference.facts[dataset].synthetic,
                training_end=reference.facts[dataset].training_end,
                links=reference.links[dataset],
                sample={name: row[name] for name in _ROUTING} if task in reference.sampled else {},
            )
        )
    return results


def _checked_steps(row: Row, reference: SuiteReference) -> dict[str, np.ndarray]:
    task, is_clean = (row["dataset"], row["scenario"]), row["scenario"] == "clean"
    if row["fingerprint"] != reference.fingerprints[task]:
        raise InputError("its fingerprint is not the suite's, so it was scored on other data or settings")
    if not (0 <= row["decision_seconds"] < np.inf and 0 <= row["fit_seconds"] < np.inf):
        raise InputError("its times must be finite and not negative")
    if task in reference.sampled and not len(row["ratios"]):
        raise InputError("its sampled routing is missing")
    steps = {
        **reference.steps[task],
        **{name: row[name] for name in ("lambda", *(_CLEAN_ONLY if is_clean else ()))},
    }
    for name, values in steps.items():
        if len(values) != len(steps["row"]):
            raise InputError(f"it has {len(values)} values of {name} for {len(steps['row'])} steps")

    def require(name: str, values: np.ndarray, lowest: float, highest: float, rule: str) -> None:
        if len(values) and not (values.min() >= lowest and values.max() <= highest):
            step = np.flatnonzero(~((values >= lowest) & (values <= highest)))[0]
            raise InputError(f"step {steps['row'][step - len(values)]}: {name} is {values[step]:.7g}; {rule}")

    require("λ", steps["lambda"], 1e-30, 1e30, "it must be a positive number")
    # Paths of a method's own can beat an optimum that is restricted to the candidates. They then count as 1.
    if reference.suite.optimum_over == "any":
        efficiency = steps["lambda"] / steps["optimum"]
        require("efficiency", efficiency, 0, 1 + _ROUNDING, "no routing can exceed 1")
    if is_clean:
        for name in ("churn", "satisfied"):
            steps[name] = steps[name].astype(np.float32)
        # The first step has no routing before it.
        steps["churn"][0] = np.nan
        require("churn", steps["churn"][1:], 0, 1, "it must be a share")
        require("satisfied demand", steps["satisfied"], 0, 1, "it must be a share")
        require(
            "the busiest link", steps["busiest_link"], 0, len(reference.links[task[0]]) - 1, "there is none"
        )
    return steps
