"""Optima that the authors of DOTE and FIGRET computed with Gurobi."""

import numpy as np
import pytest

from tebench import load_dataset, max_concurrent_flow, read_paths, read_topology, read_traffic
from tebench.core.series import to_matrices

GEANT_CHUNKS = {
    "train/1": 0,
    "train/2": 2016,
    "train/3": 4032,
    "train/4": 6048,
    "train/5": 8064,
    "test/7": 10096,
}


def check(folder, network, matrices_of, tolerance):
    paths, files = read_paths(folder / "tunnels.txt", network), sorted(folder.rglob("*.opt"))
    assert files
    for file in files:
        expected = np.loadtxt(file)
        matrices = matrices_of(f"{file.parent.name}/{file.stem}", len(expected))
        flow = max_concurrent_flow(network, matrices, paths, cache=False)
        assert flow.gap.max() <= 1e-9
        np.testing.assert_allclose(flow.mlu, expected, rtol=tolerance, err_msg=str(file))


@pytest.mark.parametrize(("name", "tolerance"), [("figret-GEANT", 1e-9), ("dote-GEANT", 1e-6)])
def test_geant(sources, name, tolerance):
    network, geant = read_topology(sources / "series/geant/GEANT.json"), load_dataset("geant")
    matrices = to_matrices(geant.demands) * (network.capacities.max() / geant.network.capacities.max())
    check(
        sources / "reference" / name,
        network,
        lambda chunk, rows: matrices[GEANT_CHUNKS[chunk] :][:rows],
        tolerance,
    )


def test_pod_a(sources):
    series = sources / "series/Facebook_pod_a"
    network = read_topology(series / "Facebook_pod_a.json")
    folder = sources / "reference/figret-Facebook_pod_a"
    check(folder, network, lambda chunk, rows: read_traffic(series / f"{chunk}.hist"), 1e-9)


def test_synthetic_abilene(sources):
    folder = sources / "reference/dote-Abilene-synthetic"
    network = read_topology(folder / "Abilene_int.pickle.nnet")
    check(folder, network, lambda chunk, rows: read_traffic(folder / f"{chunk}.hist.gz"), 1e-6)
