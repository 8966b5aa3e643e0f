"""What a suite's entries show, in a few sentences that follow the entries as they change."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from tebench.evaluation.ranking import Ranking
from tebench.report.findings import NOTABLE, leader_finding

Record = dict[str, Any]


def suite_findings(
    ranking: Ranking, aged: Record | None, by_family: dict[str, dict[str, float]]
) -> Iterator[str]:
    """`aged` comes from `most_aged`, and `by_family` has each entry's mean efficiency."""
    ranked = [record for record in ranking.records if record["rank"] is not None]
    if not ranked:
        return
    leaders = {next(s["method"] for s in each if s["rank"] is not None) for each in ranking.by_beta.values()}
    steady = " It is first at every β from 0 to 1." if len(leaders) == 1 else " Who is first depends on β."
    ceiling = f" An optimal routing at every step would score {ranking.ceiling:.3f}."
    yield leader_finding(ranked) + (steady if len(ranked) > 1 else "") + ceiling

    if other := next((record for record in ranked if record["mode"] != ranked[0]["mode"]), None):
        kinds = {"online": "keep learning (online)", "frozen": "stay as they were trained (frozen)"}
        yield (
            f"{ranked[0]['method']} is {ranked[0]['mode']}. The best of the methods that "
            f"{kinds[other['mode']]} is {other['method']}, at {other['robustness']:.3f}."
        )
    if fixed := next((record for record in ranked if record["method"] == "best-static"), None):
        yield (
            f"best-static, one routing that never changes, scores {fixed['robustness']:.3f}. Of the other "
            f"{len(ranked) - 1} methods, {fixed['rank'] - 1} did better by more than chance."
        )
    if aged:
        first, *_, last = aged["efficiency_by_age"]
        yield (
            f"A trained model can age. On {aged['dataset']}, with no shift but the traffic's own, the "
            f"efficiency of {aged['method']} falls from {first:.2f} in the first fifth of the test span "
            f"to {last:.2f} in the last."
        )
    names = [record["method"] for record in ranked]
    means = {family: fmean(values[name] for name in names) for family, values in by_family.items()}
    hardest = min(means, key=means.__getitem__)
    if means["clean"] - means[hardest] >= NOTABLE:
        best = max(names, key=by_family[hardest].__getitem__)
        yield (
            f"The hardest shift is {hardest}: the entries' mean efficiency is {means[hardest]:.2f} there, "
            f"and {means['clean']:.2f} on unshifted traffic. {best} does best under it, with "
            f"{by_family[hardest][best]:.2f}."
        )


def most_aged(clean: list[Record], methods: list[str]) -> Record | None:
    """The clean run, among those of `methods`, whose efficiency falls most with time, if it is notable."""

    def fall(record: Record) -> float:
        return record["efficiency_by_age"][0] - record["efficiency_by_age"][-1]

    falling = [record for record in clean if record["method"] in methods and fall(record) >= NOTABLE]
    return max(falling, key=fall, default=None)
