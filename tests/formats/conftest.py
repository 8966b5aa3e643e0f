import pytest

from tebench.formats import read_topology
from tests.formats.samples import NETWORKS


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def ring(write):
    return read_topology(write("ring.json", NETWORKS["links.json"]))
