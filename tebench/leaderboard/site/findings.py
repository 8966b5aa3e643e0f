"""What a suite's entries show, in a few sentences that follow the entries as they change."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from tebench.evaluation.ranking import Ranking
from tebench.report.findings import NOTABLE, leader_finding


def suite_findings(
    ranking: Ranking, clean: list[dict[str, Any]], by_family: dict[str, dict[str, float]]
) -> Iterator[str]:
    """`clean` has a record for each entry and dataset, and `by_family` each entry's mean efficiency."""
    ranked = [record for record in ranking.records if record["rank"] is not None]
    if not ranked:
        return
    leaders = {next(s["method"] for s in each if s["rank"] is not None) for each in ranking.by_beta.values()}
    steady = " It is first at every β from 0 to 1." if len(leaders) == 1 else " Who is first depends on β."
    yield leader_finding(ranked) + (steady if len(ranked) > 1 else "")

    best = {record["mode"]: record for record in reversed(ranked)}
    if len(best) > 1:
        other = next(record for record in best.values() if record["mode"] != ranked[0]["mode"])
        kind = "that keep learning (online)" if other["mode"] == "online" else "that stay as trained (frozen)"
        yield (
            f"The best of the methods {kind} is {other['method']}, at {other['robustness']:.3f}. "
            f"An optimal routing at every step would score {ranking.ceiling:.3f}."
        )

    trained = {record["method"] for record in ranked if record["seeds"] > 1 and record["mode"] == "frozen"}
    runs = [record for record in clean if record["method"] in trained]
    if runs:
        aged = max(runs, key=lambda record: record["efficiency_by_age"][0] - record["efficiency_by_age"][-1])
        first, *_, last = aged["efficiency_by_age"]
        if first - last >= NOTABLE:
            yield (
                f"Trained models age: on {aged['dataset']}, with no shift but the traffic's own, the efficiency of "
                f"{aged['method']} falls from {first:.2f} in the first fifth of the test span to {last:.2f} in the last."
            )

    names = [record["method"] for record in ranked]
    means = {family: fmean(values[name] for name in names) for family, values in by_family.items()}
    hardest = min(means, key=means.__getitem__)
    if means["clean"] - means[hardest] >= NOTABLE:
        toughest = max(names, key=by_family[hardest].__getitem__)
        yield (
            f"The hardest shift is {hardest}: the entries' mean efficiency is {means[hardest]:.2f} there, and "
            f"{means['clean']:.2f} on unshifted traffic. {toughest} copes best, at {by_family[hardest][toughest]:.2f}."
        )
