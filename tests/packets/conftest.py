import pytest

from tebench.packets import load_packets


@pytest.fixture(scope="session")
def sample():
    return load_packets("sample")
