"""The figures of each result: Robustness, and those that stand beside it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from tebench.core.arrays import Floats
from tebench.core.metrics import change_weights, robustness
from tebench.evaluation.results import Result

_RECOVERED_SHARE = 0.95
_RECOVERY_WINDOW = 5


def summarize(results: Iterable[Result]) -> list[dict[str, Any]]:
    """A JSON-ready record a result. Comparisons with the clean run are None unless it is among them."""
    results = list(results)
    clean = {(r.method, r.dataset, r.seed): r for r in results if r.scenario == "clean"}
    return [_record(result, clean.get((result.method, result.dataset, result.seed))) for result in results]


def worst_share_mean(values: Floats, share: float) -> Any:
    """The mean of the lowest values along the last axis."""
    count = math.ceil(share * values.shape[-1])
    return np.partition(values, count - 1)[..., :count].mean(axis=-1)


def _record(result: Result, clean: Result | None) -> dict[str, Any]:
    steps, efficiency, beta = result.steps, result.efficiency, result.settings["beta"]
    flow, change = steps["lambda"], steps["change"]
    weights = change_weights(change, beta)
    calm = len(result) - math.ceil(len(result) / 10)
    volatile = change >= np.partition(change, calm)[calm]
    churn = steps["churn"][~np.isnan(steps["churn"])]
    record = {
        "method": result.method,
        "dataset": result.dataset,
        "scenario": result.scenario,
        "seed": result.seed,
        "mode": result.mode,
        "synthetic": result.synthetic,
        "steps": len(result),
        "robustness": np.mean(efficiency * weights),
        "robustness_ceiling": weights.mean(),
        "robustness_raw": robustness(flow, change, beta),
        "capped_steps": int(np.count_nonzero(beta * change > 1)),
        "efficiency": efficiency.mean(),
        "efficiency_p1": np.percentile(efficiency, 1),
        "efficiency_worst_5": worst_share_mean(efficiency, 0.05),
        "efficiency_volatile": efficiency[volatile].mean(),
        "loss_against_clean": None,
        "concurrent_flow": np.median(flow),
        "mlu": np.median(1 / flow),
        "normalized_mlu": np.mean(steps["candidate_optimum"] / flow),
        "candidate_ceiling": np.minimum(steps["candidate_optimum"] / steps["optimum"], 1.0).mean(),
        "satisfied_demand": steps["satisfied"].mean(),
        "churn": churn.mean() if churn.size else None,
        "decision_ms": 1e3 * result.decision_seconds,
        "fit_seconds": result.fit_seconds,
        "largest_gap": steps["gap"].max(),
        **result.counts,
        **result.settings,
        "fingerprint": result.fingerprint,
    }
    if result.scenario == "clean":
        record["efficiency_by_age"] = [
            float(part.mean()) for part in np.array_split(efficiency, min(5, len(result)))
        ]
    if "regime-switch" in result.scenario:
        record["recovery_steps"] = None
    if clean is result:
        record["loss_against_clean"] = 0.0
    elif clean is not None:
        shared, ours, theirs = np.intersect1d(steps["row"], clean.steps["row"], return_indices=True)
        shifted, usual = efficiency[ours], clean.efficiency[theirs]
        record["loss_against_clean"] = np.mean(usual - shifted) if shared.size else None
        if "recovery_steps" in record:
            blocks = steps["block"][ours]
            record["recovery_steps"] = [
                _recovery(shifted[blocks == b], usual[blocks == b]) for b in np.unique(blocks)
            ]
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in record.items()}


def _recovery(shifted: Floats, usual: Floats) -> int | None:
    """Steps until efficiency holds at 95% of the clean run's mean for five steps in a row, if ever."""
    good = shifted >= _RECOVERED_SHARE * usual.mean()
    window = min(_RECOVERY_WINDOW, len(good))
    held = np.flatnonzero(np.lib.stride_tricks.sliding_window_view(good, window).all(axis=1))
    return int(held[0]) if held.size else None
