import pytest

import tebench
from tebench.data.synthetic import generate_dataset


@pytest.fixture(scope="session")
def small():
    """Make a dataset of 30 steps on 12 nodes."""
    network = tebench.read_topology("sndlib/polska", default_capacity=1)
    return lambda name="small", seed=0: generate_dataset(network, 30, name=name, seed=seed)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
