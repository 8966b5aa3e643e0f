import pytest

import tebench
from tebench.data.synthetic import generate_dataset
from tebench.packets import PacketSet, load_runs


@pytest.fixture(scope="session")
def small():
    """Make a dataset of 30 steps on 12 nodes."""
    network = tebench.read_topology("sndlib/polska", default_capacity=1)
    return lambda name="small", seed=0: generate_dataset(network, 30, name=name, seed=seed)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def short_runs():
    """Three runs of 1,100 packets, which make 77 windows each."""
    return PacketSet.of("lab", [run.between(9000, 10_100, run.name) for run in load_runs("sample")])
