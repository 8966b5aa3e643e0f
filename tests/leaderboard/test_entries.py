import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tebench import load_suite, rank, summarize
from tebench.errors import InputError
from tebench.leaderboard.adding import add_entry
from tebench.leaderboard.board import load_board
from tests.leaderboard.boards import ABOUT, SEEDED, editing_steps, restate_aggregates

STATED = ("--author", "A tester", "--description", "A test entry.")


def table(cli, *arguments):
    status, out, error = cli("leaderboard", "table", "--json", *arguments)
    assert status == 0, error
    return {record["method"]: record for record in json.loads(out)}


@pytest.mark.parametrize("beta", [0.2, 0.77])
def test_the_table_has_the_scores_of_the_run(board, results, cli, beta):
    records = table(cli, "--suite", "tiny", "--beta", beta)
    for expected in rank(results, beta).records:
        record = records["random" if ":" in expected["method"] else expected["method"]]
        for field in ("robustness", "robustness_low", "efficiency", "efficiency_worst_5", "seeds"):
            assert record[field] == pytest.approx(expected[field], abs=1e-6)
    assert (records["oracle"]["rank"], records["last-matrix-lp"]["rank"]) == (None, 1)


def test_an_entry_keeps_the_figures_of_its_clean_run(board, results):
    kept, full = (
        summarize(run for run in runs if (run.method, run.scenario) == ("last-matrix-lp", "clean"))[0]
        for runs in (load_board(board / "tiny").entries["last-matrix-lp"].results, results)
    )
    for field in ("churn", "satisfied_demand", "normalized_mlu", "robustness_raw", "efficiency_volatile"):
        assert kept[field] == pytest.approx(full[field], abs=2e-4)


def test_a_partial_entry_is_visible_but_unranked(board, cli):
    records = table(cli, "--suite", "narrow")
    assert [(name, record["rank"]) for name, record in records.items()] == [("ecmp", 1), ("partial", None)]
    assert (records["partial"]["robustness"], records["ecmp"]["optimum_over"]) == (None, "candidates")


def test_add_replaces_only_when_told_and_keeps_what_was_stated(board, workshop, cli):
    add = ("leaderboard", "add", workshop / "results", "--suite", "tiny", "--name", "My Method!")
    assert "choose one with --method" in cli(*add, *STATED)[2]
    assert cli(*add, *STATED, "--method", "ecmp", "--paper", "A title")[0] == 0
    (board / "tiny/my-method/notes.txt").write_text("mine")
    assert "give --replace" in cli(*add, *STATED, "--method", "equal-split")[2]
    assert cli(*add, "--method", "equal-split", "--replace")[0] == 0
    records = table(cli, "--suite", "tiny")
    mine = records["My Method!"]
    assert (mine["robustness"], mine["paper"]) == (records["equal-split"]["robustness"], "A title")
    assert (board / "tiny/my-method/notes.txt").read_text() == "mine"
    assert cli(*add[:-1], "my method?", *STATED, "--method", "ecmp")[0] == 0
    assert len(table(cli, "--suite", "tiny")) == len(records) + 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda runs: runs[:-1], "no result of .* on synthetic-b4, scenario link-failure:1, seed 2"),
        (lambda runs: runs[:18], "no results on synthetic-b4; run the whole suite"),
        (
            lambda runs: [replace(runs[0], method_digest="other"), *runs[1:]],
            "another version of the method's code",
        ),
        (lambda runs: [replace(run, settings={**run.settings, "beta": 0}) for run in runs], "other settings"),
        (
            lambda runs: [replace(run, fingerprint="0" * 64) for run in runs],
            "tiny/new/steps.parquet.*fingerprint",
        ),
    ],
)
def test_an_unfinished_or_unlike_run_leaves_nothing_behind(board, results, edit, message):
    before = sorted(board.rglob("*"))
    with pytest.raises(InputError, match=message):
        add_entry(edit([run for run in results if ":" in run.method]), suite="tiny", name="new", **ABOUT)
    assert sorted(board.rglob("*")) == before


def test_only_a_rerun_that_agrees_marks_an_entry(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("work").mkdir()
    Path("work/weight.txt").write_text("3")
    Path("work/random_split.py").write_text(SEEDED)
    Path("work/mine.py").write_text(
        "from pathlib import Path\nfrom random_split import Random\n"
        "class Mine(Random):\n    def __init__(self, file): self.history = int(Path(file).read_text())\n"
    )
    runs = load_suite("quick").run("work/mine.py:Mine(file='work/weight.txt')", workers=1)
    entry = add_entry(runs, suite="quick", name="mine", files=["work/random_split.py"], **ABOUT)
    assert entry.metadata.method == "mine.py:Mine(file='weight.txt')"
    shutil.rmtree("work")
    reproduce = ("leaderboard", "reproduce", entry.folder, "--workers", 1)
    assert not table(cli, "--suite", "quick")["mine"]["reproduced"]
    assert cli(*reproduce)[0] == 0
    assert table(cli, "--suite", "quick")["mine"]["reproduced"]

    with editing_steps(entry.folder) as rows:
        rows[0]["lambda"] *= 0.5
    restate_aggregates(entry.folder)
    assert not table(cli, "--suite", "quick")["mine"]["reproduced"]
    assert "mine was not reproduced: its overall Robustness is" in cli(*reproduce)[2]
    assert json.loads(Path("leaderboard/quick/reproduced.json").read_text()) == {}


def test_regenerate_resumes_and_rewrites_the_same_files(board, cli):
    shutil.rmtree(board / "tiny")
    (board / "built-in.yaml").write_text(
        "common: {authors: [A tester], description: A test entry.}\n"
        "methods: {ecmp: {reimplementation: true}}\n"
        "suites: {tiny: {ecmp: , equal-split: {datasets: [demo], incomplete: Too slow.}}}"
    )
    regenerate = ("leaderboard", "regenerate", "--suite", "tiny", "--workers", 1)
    assert cli(*regenerate)[0] == 0
    written = {path: path.read_bytes() for path in board.rglob("*.*")}
    assert "reused 12 of 12" in cli(*regenerate)[2]
    assert {path: path.read_bytes() for path in board.rglob("*.*")} == written
    records = table(cli, "--suite", "tiny")
    assert (records["ecmp"]["reimplementation"], records["equal-split"]["datasets"]) == (True, ["demo"])
