import csv
import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tebench import evaluate, rank
from tebench.errors import InputError
from tebench.evaluation.summary import summarize
from tebench.report import figures
from tebench.report.findings import dataset_findings
from tebench.report.folder import write_folder
from tebench.report.page import write_report
from tebench.report.tables import Column, Table
from tests.examples import small_dataset

HOSTILE = "=1+1 <script>a</script> {{ 7*7 }} $\\x$ & 5%"


@pytest.fixture(scope="module")
def results():
    methods = {"ecmp": "ecmp", "last-matrix-lp": "last-matrix-lp", "oracle": "oracle", HOSTILE: "equal-split"}
    return evaluate(methods, small_dataset(), ["clean", "burst", "redistribution", "regime-switch"])


@pytest.fixture(scope="module")
def report(results, tmp_path_factory):
    return write_report(results, tmp_path_factory.mktemp("report")).parent


def lines(figure, panel=0):
    return [line.get_xydata() for line in figure.axes[panel].lines]


def test_the_page_stands_alone_and_names_stay_text(report):
    page = (report / "report.html").read_text(encoding="utf-8")
    assert {target[:5] for target in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:"}
    assert (page.count("<img"), "<script" in page) == (5, False)
    assert "=1+1 &lt;script&gt;a&lt;/script&gt; {{ 7*7 }}" in page
    assert "last-matrix-lp has the highest Robustness" in page


def test_figures_and_tables_are_ready_for_a_paper(report, results):
    for name in ("over-time", "against-change", "tail", "busiest-links", "severity"):
        assert ElementTree.parse(report / f"figures/small-{name}.svg").getroot().tag.endswith("svg")
        pdf = (report / f"figures/small-{name}.pdf").read_bytes()
        assert (pdf[:4], b"/Type3" in pdf) == (b"%PDF", False)
    with (report / "tables/ranking.csv").open(encoding="utf-8", newline="") as file:
        scores = {row["method"]: float(row["robustness"]) for row in csv.DictReader(file)}
    expected = {r["method"].replace("=", "'="): r["robustness"] for r in rank(results).records}
    assert scores == expected
    latex = (report / "tables/ranking.tex").read_text(encoding="utf-8")
    assert r"\{\{ 7{*}7 \}\} \$\textbackslash{}x\$ \& 5\%" in latex


def test_the_curves_show_the_results(results):
    own = {result.scenario: result for result in results if result.method == "ecmp"}
    clean = own["clean"].efficiency
    assert lines(figures.efficiency_against_change(own.values()))[0][:, 1].mean() == pytest.approx(
        clean.mean()
    )
    assert lines(figures.efficiency_tail(own.values()))[0][[0, -1], 0].tolist() == [clean.min(), clean.max()]
    severity = figures.severity_curves(own.values())
    # Redistribution is milder at higher levels.
    assert [label.get_text() for label in severity.axes[0].get_xticklabels()] == ["0.8", "0.6", "0.4", "0.2"]
    means = [own[f"burst:{level}"].efficiency.mean() for level in (2, 5, 10)]
    assert lines(severity, 1)[0][:, 1] == pytest.approx(means)
    bars = [bar.get_width() for bar in figures.busiest_links(own.values()).axes[0].patches]
    assert bars[0] == pytest.approx(100 * np.bincount(own["clean"].steps["busiest_link"]).max() / len(clean))


def test_ageing_is_drawn_and_told(results):
    clean = next(result for result in results if (result.method, result.scenario) == ("ecmp", "clean"))
    days = np.datetime64("2005-01-01") + np.arange(1, len(clean) + 1) * np.timedelta64(1, "D")
    falling = {"lambda": clean.steps["optimum"] * np.repeat([0.9, 0.8, 0.7, 0.6, 0.5], 30), "timestamp": days}
    aged = replace(clean, steps=clean.steps | falling, training_end={"row": 0, "timestamp": "2005-01-01"})
    figure = figures.efficiency_over_time([aged])
    assert lines(figure)[0][[0, -1], 1] == pytest.approx([0.9, 0.5])
    assert figure.axes[0].get_xlabel().startswith("Days since training ended")
    assert "falls from 0.90 to 0.50 for ecmp" in next(dataset_findings(summarize([aged]), ["ecmp"]))


@pytest.mark.parametrize("scenario", ["clean", "link-failure:1"])
def test_the_command_on_a_very_short_run(cli, tmp_path, monkeypatch, scenario):
    monkeypatch.chdir(tmp_path)
    evaluate(["ecmp", "equal-split"], small_dataset(4), scenario, out="results", optimum_over="candidates")
    assert cli("report", "results", "--method", "ecmp")[0] == 0
    page = Path("report/report.html").read_text(encoding="utf-8")
    assert ("equal-split" in page, "best routing on the candidate paths" in page) == (False, True)
    assert "did you mean ecmp?" in cli("report", "results", "--method", "emcp")[2]
    assert "no results there" in cli("report", "nowhere")[2]


def test_a_folder_loses_only_what_was_written_there_before(tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    write_folder(tmp_path, {"a/old": b"1", "kept": b"1"}, "report")
    write_folder(tmp_path, {"kept": b"2"}, "report")
    assert ((tmp_path / "a/old").exists(), (tmp_path / "kept").read_text()) == (False, "2")
    with pytest.raises(InputError, match=r"mine\.csv was not written by TEBench"):
        write_folder(tmp_path, {"kept": b"3", "mine.csv": b""}, "report")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.tebench-report.json").write_text(json.dumps(["../mine.csv"]))
    write_folder(tmp_path / "out", {}, "report")
    assert [(tmp_path / name).read_text() for name in ("mine.csv", "kept")] == ["mine", "2"]


@given(st.text("=+-@\t\r\n \"',a\\{}&%$#_^~", min_size=1))
def test_any_name_stays_one_inert_cell(name):
    table = Table(
        "A caption",
        [Column("Method", "method", ""), Column("Score", "score")],
        [{"method": name, "score": -1.0}],
    )
    (_, (cell, score)) = csv.reader(table.csv().splitlines(keepends=True))
    assert (cell in (name, f"'{name}"), cell.lstrip().startswith(tuple("=+-@")), score) == (
        True,
        False,
        "-1.0",
    )
    row = re.sub(r"\\[&%$#_{}]|\\text\w+\{\}", "", table.latex().splitlines()[5])
    assert re.findall(r"[&%$#_{}^~\\]", row) == ["&", "\\", "\\"]
