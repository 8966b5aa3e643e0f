"""A suite's pages: its ranking, and a page for each dataset, scenario family and entry."""

import inspect
import json
import shlex
from dataclasses import replace
from statistics import fmean
from typing import Any

import markdown

from tebench.evaluation.ranking import Ranking
from tebench.leaderboard.board import Board
from tebench.leaderboard.entry import Entry
from tebench.leaderboard.site import figures as dataset_figures
from tebench.leaderboard.site.findings import most_aged, suite_findings
from tebench.leaderboard.site.pages import Navigation, Pages
from tebench.leaderboard.standings import OVERALL
from tebench.progress import progress
from tebench.release.repository import card_texts
from tebench.report import comparison, figures
from tebench.report.canvas import method_styles
from tebench.report.comparison import Efficiencies, clean_records, clean_table, shaded_table
from tebench.report.tables import Column, Table, csv_text
from tebench.scenarios.composition import split_level
from tebench.scenarios.families import FAMILIES

# More lines than these make a figure unreadable. The landmarks keep figures comparable as leaders change.
_LEADERS = 4
_LANDMARKS = ("dote", "last-matrix-lp", "best-static", "ecmp")

_INTERVAL = {"mean": "robustness", "low": "robustness_low", "high": "robustness_high"}
_DATASET_COLUMNS = (
    Column("Dataset", "dataset", ""),
    *(comparison.RANK, comparison.ROBUSTNESS, comparison.EFFICIENCY, comparison.WORST),
    *(comparison.WORST_FAMILY, comparison.DECISION),
    Column("Training (s)", "fit_seconds", ".3g", "Time to fit it, on the machine that ran it"),
)


class SuitePages:
    """`home` is the path of the page with the ranking, without its suffix."""

    def __init__(self, board: Board, pages: Pages, home: str) -> None:
        self._board, self._pages, self._home = board, pages, home
        self._name, self._datasets = board.suite.name, list(board.suite.datasets)
        self._records = {record["method"]: record for record in board.records()}
        results = [result for entry in board.entries.values() for result in entry.results]
        self._clean, self._efficiencies = clean_records(results), Efficiencies(results)
        self._by_family = {
            dataset: {
                family: self._efficiencies.mean(self._efficiencies.scenarios(family), dataset)
                for family in self._efficiencies.families
            }
            for dataset in (None, *self._datasets)
        }
        rivals = [name for name, record in self._records.items() if record["mode"] != "clairvoyant"]
        drawn = [name for place, name in enumerate(rivals) if place < _LEADERS or name in _LANDMARKS]
        self._styles = {
            name: style if name in rivals[:_LEADERS] else replace(style, dashes="--")
            for name, style in method_styles(drawn).items()
        }
        self._drawn = [result for result in results if result.method in self._styles]

    def write(self) -> tuple[dict[str, str], Navigation, Navigation]:
        """Return the navigation to the ranking, the datasets and the families."""
        for entry in progress(self._board.entries.values(), "methods' pages", unit="page"):
            self._method(entry)
        shifts = [family for family in self._efficiencies.families if family != "clean"]
        return (
            self._overview(),
            [self._dataset(name) for name in progress(self._datasets, "datasets' pages", unit="page")],
            [self._family(name) for name in progress(shifts, "families' pages", unit="page")],
        )

    def _add(self, stem: str, title: str, template: str, **values: Any) -> dict[str, str]:
        shared: dict[str, Any] = {"suite": self._board.suite, "entries": self._records, "home": self._home}
        gap = max(facts.largest_gap for facts in self._board.reference.facts.values())
        return self._pages.add(stem, title, template, largest_gap=gap, **shared, **values)

    def _shaded(self, caption: str, means: dict[str, dict[str, float]]) -> Table:
        return shaded_table(caption, list(self._records), means)

    def _overview(self) -> dict[str, str]:
        records, standings = list(self._records.values()), self._board.standings
        by_task = [
            {"method": name, "dataset": dataset, "scenario": scenario, "efficiency": efficiency}
            for (dataset, scenario), means in self._efficiencies.by_task.items()
            for name, efficiency in means.items()
        ]
        downloads = {
            "ranking.csv": csv_text(records, list(records[0]) if records else []),
            "ranking.json": json.dumps(records, indent=2),
            "scenarios.csv": csv_text(by_task, ["method", "dataset", "scenario", "efficiency"]),
        }
        self._pages.files |= {f"{self._name}/{name}": text.encode() for name, text in downloads.items()}
        by_dataset = {
            dataset: {
                name: record["robustness"] for name, record in standings.records.get(dataset, {}).items()
            }
            for dataset in self._datasets
        }
        overall = standings.rankings.get(OVERALL)
        drawn = [self._records[name] for name in self._styles]
        aged = most_aged(
            self._clean, [r["method"] for r in drawn if r["seeds"] > 1 and r["mode"] == "frozen"]
        )
        return self._add(
            self._home,
            "Ranking",
            "overview.html",
            sidebar=self._home != "index",
            facts=self._board.reference.facts,
            aged=aged,
            fewest_steps=min((record["steps"] for record in self._clean), default=0),
            ranking=overall and _ranking_view(overall),
            findings=list(suite_findings(overall, aged, self._by_family[None])) if overall else [],
            by_family=self._shaded(
                "Mean efficiency over each family's levels and the datasets", self._by_family[None]
            ),
            by_dataset=self._shaded("Robustness on each dataset, over all its scenarios", by_dataset),
        )

    def _dataset(self, name: str) -> dict[str, str]:
        stem, facts = f"{self._name}/datasets/{name}", self._board.reference.facts[name]
        drawings = {
            "topology": dataset_figures.topology(facts),
            "traffic": dataset_figures.traffic_over_time(facts),
        }
        if results := [result for result in self._drawn if result.dataset == name]:
            drawings |= {key: draw(results, self._styles) for key, draw in figures.CLEAN_FIGURES.items()}
        ranking = self._board.standings.rankings.get(name)
        clean = [record for record in self._clean if record["dataset"] == name]
        return self._add(
            stem,
            name,
            "dataset.html",
            sidebar=True,
            dataset=name,
            facts=facts,
            origin=markdown.markdown(card_texts("traffic-matrices")["parts"][name]["origin"]),
            images={key: self._pages.figure(f"{stem}-{key}", figure) for key, figure in drawings.items()},
            ranking=ranking and _ranking_view(ranking),
            clean=clean and clean_table(clean, list(self._records)),
            by_family=self._shaded("Mean efficiency over each family's levels", self._by_family[name]),
        )

    def _family(self, name: str) -> dict[str, str]:
        stem, scenarios = f"{self._name}/families/{name}", self._efficiencies.scenarios(name)
        results = [result for result in self._drawn if result.scenario in scenarios]
        has_curves = results and split_level(scenarios[0])[1] is not None
        by_level = {scenario: self._efficiencies.mean([scenario]) for scenario in ("clean", *scenarios)}
        by_dataset = {dataset: self._by_family[dataset][name] for dataset in self._datasets}
        return self._add(
            stem,
            name,
            "family.html",
            sidebar=True,
            name=name,
            family=FAMILIES[name],
            summary=inspect.getdoc(FAMILIES[name]),
            image=has_curves and self._pages.figure(stem, figures.severity_curves(results, self._styles)),
            by_level=self._shaded(
                "Mean efficiency over the datasets, beside that on unshifted traffic", by_level
            ),
            by_dataset=self._shaded("Mean efficiency over the family's levels", by_dataset),
        )

    def _method(self, entry: Entry) -> None:
        name, standings = entry.name, self._board.standings
        on_datasets = [
            standings.records[dataset][name]
            | {"dataset": dataset}
            | {"fit_seconds": fmean(run.fit_seconds for run in entry.results if run.dataset == dataset)}
            for dataset in entry.scores.datasets
        ]
        headings: dict[str, str | None] = {"All": None} if name in standings.records.get(OVERALL, ()) else {}
        headings |= {dataset: dataset for dataset in entry.scores.datasets}
        on_families = [
            {"family": family} | {key: self._by_family[part][family][name] for key, part in headings.items()}
            for family in self._efficiencies.families
        ]
        columns = [Column("Family", "family", ""), *(Column(key, key, shaded=True) for key in headings)]
        folder = f"leaderboard/{self._name}/{entry.folder.name}"
        self._add(
            f"{self._name}/methods/{entry.folder.name}",
            entry.folder.name,
            "method.html",
            entry=entry,
            record=self._records[name],
            by_dataset=Table("Over all scenarios of each dataset", _DATASET_COLUMNS, on_datasets),
            by_family=Table("Mean efficiency over each family's levels", columns, on_families),
            folder=folder,
            evaluate=shlex.join(
                ["tebench", "evaluate", "--suite", self._name, "--method", entry.metadata.method]
            ),
        )


def _ranking_view(ranking: Ranking) -> dict[str, Any]:
    """The table's rows with their standing at each β, so that the slider computes nothing itself."""
    betas = sorted(ranking.by_beta)
    standings: dict[str, list[dict[str, Any]]] = {record["method"]: [] for record in ranking.records}
    for beta in betas:
        ranks = [standing["rank"] for standing in ranking.by_beta[beta]]
        for place, standing in enumerate(ranking.by_beta[beta]):
            rank = standing["rank"]
            label = "–" if rank is None else f"{rank}=" if ranks.count(rank) > 1 else str(rank)
            scores = {key: f"{standing[field]:.3f}" for key, field in _INTERVAL.items()}
            standings[standing["method"]].append({"place": place, "rank": label, **scores})
    return {
        "records": ranking.records,
        "standings": standings,
        "betas": betas,
        "at": betas.index(ranking.beta),
    }
