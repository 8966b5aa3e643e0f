import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tebench.cli import main
from tebench.errors import InputError
from tebench.ntt.study import TABLES, Study
from tebench.ntt.track import TASKS
from tebench.ntt.track.entries import load_track
from tebench.ntt.track.submitting import TRACK_SETS

PUBLISHED = Path(__file__).parents[2] / "leaderboard/packets"
OWN = """
from tebench.ntt.track import Predictor

class Mine(Predictor):
    def predict(self, batch):
        print("thinking")
        return batch.newest_delay[:, -1] + 0.05
"""


@pytest.fixture(scope="module")
def made_track(tmp_path_factory):
    folder = tmp_path_factory.mktemp("track")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tebench.ntt.track.submitting.QUESTIONS", 200)
        assert (
            main(
                ["ntt", "track", "--out", str(folder), "--data", "sample", "--task", "thesis", "--steps", "1"]
            )
            == 0
        )
    return folder


@pytest.fixture
def track(made_track, tmp_path):
    return shutil.copytree(made_track, tmp_path / "packets")


def test_train_finetune_and_evaluate(cli, tmp_path):
    short = ["--steps", 2, "--batch-size", 4, "--set", "validation_questions=8"]
    status, output, _ = cli(
        "ntt", "train", "--data", "sample", "--out", tmp_path / "a", "--set", "aggregation=fixed", *short
    )
    assert status == 0 and "parameters for next-delay" in output
    data = ["--data", "sample-multi-receiver"]
    assert (
        cli(
            "ntt",
            "finetune",
            tmp_path / "a",
            *data,
            "--task",
            "delayed-feedback",
            "--out",
            tmp_path / "b",
            *short,
        )[0]
        == 0
    )
    (tmp_path / "own.py").write_text(OWN)
    command = [
        "ntt",
        "evaluate",
        tmp_path / "b",
        *data,
        "--predictor",
        f"{tmp_path}/own.py:Mine",
        "--questions",
        50,
    ]
    model, last, own = json.loads(cli(*command, "--json")[1])
    assert (model["task"], model["scored"], last["name"], last["ratio"]) == (
        "delayed-feedback",
        50,
        "last-observed",
        1,
    )
    assert own["ratio"] == own["mse"] / last["mse"] > 1
    assert "were not delivered, and are left out" in cli(*command)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --data sample --out OUT --set dropuot=0.1", "did you mean dropout?"),
        ("train --data sample --out OUT --set dropout", "like dropout=0.1"),
        ("train --data sample --out OUT --share 10", "share is 10.0"),
        ("train --data sample --out OUT --steps 0", "steps is 0"),
        ("train --data sample --out OUT --epochs 0", "must be above 0"),
        ("train --data sample --out OUT --steps 1000000000", "over the limit"),
        ("train --data sampel --out OUT", "did you mean sample?"),
        ("finetune MODEL --data sample --out OUT --set hidden_size=64", "hidden_size is fixed"),
        ("evaluate OUT --data sample", "holds no trained model"),
        ("evaluate MODEL --data sample --task thesis", "cannot answer thesis"),
        ("evaluate --data sample --predictor pathlib:Path", "must be a subclass"),
        ("evaluate --data sample --questions 0", "questions is 0"),
        ("tables --sample --out OUT --table mask", "table is 'mask'"),
        (
            "submit --out OUT --predictor mean --name a --description b --training-data c",
            "track.json: it is missing",
        ),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, pretrained, tmp_path, arguments, message):
    places = {"OUT": tmp_path / "out", "MODEL": pretrained}
    status, output, error = cli("ntt", *(places.get(word, word) for word in arguments.split()))
    assert (status, output, error.count("\n")) == (1, "", 1) and message in error
    assert not places["OUT"].exists()


def test_a_damaged_model_is_named(cli, pretrained, tmp_path):
    folder = shutil.copytree(pretrained, tmp_path / "model")
    (folder / "model.safetensors").write_bytes(b"cut off")
    status, _, error = cli("ntt", "evaluate", folder, "--data", "sample")
    assert status == 1 and f"cannot load a model from {folder}" in error


def test_tables_run_and_resume(cli, tmp_path, monkeypatch):
    command = [
        "ntt",
        "tables",
        "--sample",
        "--out",
        tmp_path,
        "--table",
        "rates",
        "--steps",
        3,
        "--questions",
        20,
    ]
    slow, fast = json.loads(cli(*command, "--json")[1])
    assert slow["row"] == "Peak of 0.0001" and slow["mse"] != fast["mse"]
    monkeypatch.setattr("tebench.ntt.trainer._Trainer", None)
    assert f"{fast['mse']:.4g}" in cli(*command)[1]


def test_every_cell_of_the_tables_has_a_run_of_its_own(tmp_path, monkeypatch):
    def stage(*arguments, **options):
        return options

    monkeypatch.setattr("tebench.ntt.study.train", stage)
    monkeypatch.setattr("tebench.ntt.study.finetune", stage)
    monkeypatch.setattr(
        "tebench.ntt.study.evaluate", lambda *arguments: [type("Score", (), {"mse": hash(str(arguments))})]
    )
    monkeypatch.setattr(Study, "_mse", lambda self, model, folder, data: hash((folder, data)))
    study = Study(tmp_path, ["sample", "sample-cross-traffic", "sample-multi-receiver"], task="next-delay")
    for name in TABLES:
        records = study.table(name)
        assert len({record["mse"] for record in records}) == len(records) > 1


def test_submitting_your_own_predictor(cli, track, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    command = [
        "ntt",
        "submit",
        "--predictor",
        f"{tmp_path}/own.py:Mine",
        "--out",
        track,
        "--name",
        "My <b>Way",
    ]
    command += ["--description", "Adds 50 ms.", "--training-data", "None."]
    assert cli(*command, "--task", "thesis")[0] == 0
    status, _, progress = cli(*command)
    assert status == 0 and progress.count("MSE") == len(TASKS) - 1
    records = [record for record in load_track(track).records() if record["task"] == "thesis"]
    by_name = {record["name"]: record for record in records}
    assert len(records) == 9 and by_name["Last observed"]["ratio"] == 1
    own = by_name["My <b>Way"]
    assert own["rank"] > records[0]["rank"] == 1 and own["mse_low"] < own["mse"] < own["mse_high"]

    (tmp_path / "own.py").write_text(OWN.replace("0.05", "0.06"))
    assert "is of other code or options" in cli(*command)[2]
    assert cli(*command, "--fresh")[0] == 0
    assert [entry.built_in for entry in load_track(track).entries].count(False) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entry: entry["scores"][0].update(mse=1.0), "mse is not the mean of its blocks"),
        (lambda entry: entry["scores"][0].update(mse="1"), "scores.0.mse"),
        (lambda entry: entry["scores"][0].update(mae=float("nan")), "scores.0.mae"),
        (lambda entry: entry["scores"][0].update(fingerprint="0" * 64), "is not of the track's test data"),
        (lambda entry: entry["scores"].append(entry["scores"][0]), "at most one for each"),
        (lambda entry: entry.update(name="EWMA"), "must be called ewma.json"),
        (lambda entry: entry.update(url="javascript:alert(1)"), "url: it must be an address"),
        (lambda entry: entry.update(rank=1), "rank: there is no such field"),
    ],
)
def test_an_edited_entry_is_refused(track, change, message):
    path = track / "entries/mean.json"
    entry = json.loads(path.read_text())
    change(entry)
    path.write_text(json.dumps(entry))
    with pytest.raises(InputError, match=f"mean.json: .*{message}"):
        load_track(track)


def test_the_track_needs_no_torch(made_track):
    code = (
        "import sys; from tebench.cli import main; from tebench.ntt.track.entries import load_track\n"
        f"load_track({str(made_track)!r}).records()\n"
        "assert main('ntt evaluate --data sample --predictor ewma --questions 20'.split()) == 0\n"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_published_entries_cover_the_track():
    track = load_track(PUBLISHED)
    assert {(cell.task, cell.data) for cell in track.cells} == {
        (task, data) for task in TASKS for data in TRACK_SETS
    }
    assert [len(entry.scores) for entry in track.entries if entry.built_in][:8] == [len(track.cells)] * 8
