"""The report: one self-contained page, with its figures and tables as files beside it."""

import base64
import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from tebench.errors import InputError
from tebench.evaluation.ranking import Ranking, rank
from tebench.evaluation.results import Result, by_task, file_name
from tebench.evaluation.summary import summarize
from tebench.progress import progress
from tebench.report import figures
from tebench.report.canvas import Styles, method_styles, rendered
from tebench.report.comparison import Efficiencies, clean_records, clean_table, ranking_table
from tebench.report.findings import dataset_findings, ranking_findings
from tebench.report.folder import write_folder
from tebench.report.tables import Table, csv_text
from tebench.scenarios.composition import split_level
from tebench.scenarios.families import FAMILIES
from tebench.version import __version__

PAGE = "report.html"


def template_environment(*packages: str) -> jinja2.Environment:
    """The report's templates and those of other packages. Every value is escaped."""
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (*packages, "tebench.report")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def write_report(results: Iterable[Result], out: str | Path = "report") -> Path:
    """Write the page, `figures/` (SVG and PDF) and `tables/` (CSV and LaTeX). Return the page's path."""
    results = list(results)
    if not (tasks := by_task(results)):
        raise InputError("there are no results to report")
    Path(out).mkdir(parents=True, exist_ok=True)
    ranking: Ranking | None
    try:
        ranking, unranked = rank(results), ""
    except InputError as error:
        ranking, unranked = None, str(error)
    best_first = [record["method"] for record in ranking.records] if ranking else []
    styles = method_styles(
        [*best_first, *(result.method for result in results)], (r.method for r in results if r.clairvoyant)
    )
    report = _Report(styles, summarize(results), Efficiencies(results))
    scalars = dict.fromkeys(name for record in report.records for name in record)
    report.files["tables/results.csv"] = csv_text(report.records, list(scalars)).encode()
    sections = [
        report.section(dataset, [result for result in results if result.dataset == dataset])
        for dataset in progress(dict.fromkeys(dataset for dataset, _ in tasks), "report", unit="dataset")
    ]
    shifts = [name for name in report.efficiencies.families if name in FAMILIES and name != "clean"]
    page = template_environment().get_template("report.html")
    report.files[PAGE] = page.render(
        methods=list(styles),
        scenario_count=len({scenario for _, scenario in tasks}),
        sections=sections,
        ranking=ranking,
        ranking_table=ranking and report.table("ranking", ranking_table(ranking)),
        findings=list(ranking_findings(ranking)) if ranking else [],
        unranked=unranked,
        shifts={name: inspect.getdoc(FAMILIES[name]) for name in shifts},
        version=__version__,
    ).encode()
    write_folder(Path(out), report.files, "report")
    return Path(out, PAGE)


@dataclass
class _Report:
    styles: Styles
    records: list[dict[str, Any]]
    efficiencies: Efficiencies
    files: dict[str, bytes] = field(default_factory=dict)

    def table(self, name: str, table: Table) -> Table:
        self.files[f"tables/{name}.csv"] = table.csv().encode()
        self.files[f"tables/{name}.tex"] = table.latex().encode()
        return table

    def section(self, dataset: str, results: list[Result]) -> dict[str, Any]:
        stem, order = file_name(dataset), list(self.styles)
        clean = clean_records(results)
        drawings = dict(figures.CLEAN_FIGURES) if clean else {}
        if any(split_level(result.scenario)[1] is not None for result in results):
            drawings["severity"] = figures.severity_curves
        images, tables = {}, {}
        for name, draw in drawings.items():
            figure = draw(results, self.styles)
            svg = self.files[f"figures/{stem}-{name}.svg"] = rendered(figure, "svg")
            self.files[f"figures/{stem}-{name}.pdf"] = rendered(figure, "pdf")
            images[name] = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        if clean:
            tables["clean"] = self.table(f"{stem}-clean", clean_table(clean, order))
        if any(result.scenario != "clean" for result in results):
            tables["shifts"] = self.table(f"{stem}-shifts", self.efficiencies.family_table(order, dataset))
        records = [record for record in self.records if record["dataset"] == dataset]
        return {
            "dataset": dataset,
            "synthetic": results[0].synthetic,
            "restricted": any(result.settings.get("optimum_over") == "candidates" for result in results),
            "findings": list(dataset_findings(records, order)),
            "images": images,
            "tables": tables,
        }
