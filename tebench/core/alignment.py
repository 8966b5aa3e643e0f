"""Traffic and a network, brought to the same nodes and the same unit."""

import numpy as np

from tebench.core.arrays import Floats
from tebench.core.network import Network
from tebench.core.series import Series, checked_matrices
from tebench.errors import InputError

BITS_PER_SECOND = {"bit/s": 1.0, "kbit/s": 1e3, "Mbit/s": 1e6, "Gbit/s": 1e9, "Tbit/s": 1e12}


def aligned_matrices(traffic: object, network: Network) -> Floats:
    """The matrices of a `Series` or an array, in the network's node order and unit."""
    if not isinstance(traffic, Series):
        return checked_matrices(traffic, network.nodes)  # type: ignore[arg-type]
    matrices = traffic.matrices
    if traffic.nodes is None:
        checked_matrices(matrices[:1], network.nodes)
    elif traffic.nodes != network.nodes:
        position = {node: index for index, node in enumerate(network.nodes)}
        unknown = [node for node in traffic.nodes if node not in position]
        if unknown:
            raise InputError(f"the traffic names node {unknown[0]!r}, which is not in the network")
        order = np.array([position[node] for node in traffic.nodes])
        matrices = np.zeros((len(traffic), network.node_count, network.node_count))
        matrices[:, order[:, None], order] = traffic.matrices
    if traffic.unit in BITS_PER_SECOND and network.unit in BITS_PER_SECOND and traffic.unit != network.unit:
        matrices = matrices * (BITS_PER_SECOND[traffic.unit] / BITS_PER_SECOND[network.unit])
    return matrices
