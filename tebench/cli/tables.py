"""Tables for the terminal."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tebench.evaluation.ranking import Ranking


def print_table(records: Iterable[Mapping[str, Any]], columns: Mapping[str, str]) -> None:
    """`columns` maps each heading to a field. Text is aligned left and numbers right."""
    records = list(records)
    rows = [list(columns), *([_cell(record[field]) for field in columns.values()] for record in records)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if any(isinstance(r[field], str) for r in records) else ">" for field in columns.values()]
    for row in rows:
        print(
            "  ".join(
                f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
            ).rstrip()
        )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else "".join(c if c.isprintable() else " " for c in str(value))


def print_ranking(ranking: "Ranking") -> None:
    records = [
        {**record, "interval": f"{record['robustness_low']:.3f} to {record['robustness_high']:.3f}"}
        for record in ranking.records
    ]
    columns = {"Rank": "rank", "Method": "method", "Mode": "mode", "Robustness": "robustness"}
    columns |= {"95% interval": "interval", "Efficiency": "efficiency", "Worst 5%": "efficiency_worst_5"}
    if len({record["worst_family"] for record in records}) > 1 or records[0]["worst_family"] != "clean":
        columns["Worst family"] = "worst_family"
    print_table(records, columns | {"Win rate": "win_rate", "ms/decision": "decision_ms"})
    print(f"\nAn optimal routing at every step would score {ranking.ceiling:.3f} (beta = {ranking.beta:g}).")
    if sum(record["rank"] is not None for record in records) > 1:
        print("A method's rank is 1 + the number of methods that beat it by more than chance.")
        if ranking.reordered_at:
            print(f"The order changes at beta = {', '.join(f'{beta:g}' for beta in ranking.reordered_at)}.")
        else:
            print("The order holds for every beta from 0 to 1.")
