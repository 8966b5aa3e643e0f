"""The sources, read with no code from TEBench."""

import re
import tarfile

import numpy as np


def sndlib_series(archive, network_file):
    """Timestamps and (steps, n, n) matrices, in time order and with the empty ones."""
    nodes = re.findall(r"^\s*(\S+) \(", network_file.read_text().split("NODES (")[1].split("\n)")[0], re.M)
    number = {node.encode(): index for index, node in enumerate(nodes)}
    found = {}
    with tarfile.open(archive, "r|gz") as members:
        for member in members:
            if member.isfile():
                time = "{}-{}-{}T{}:{}".format(
                    *re.search(r"(\d{4})(..)(..)-(..)(..)\.txt", member.name).groups()
                )
                matrix = found[time] = np.zeros((len(nodes), len(nodes)))
                demands = members.extractfile(member).read().split(b"DEMANDS (")[1]
                for source, target, value in re.findall(rb"\( (\S+) (\S+) \) \S+ (\S+)", demands):
                    matrix[number[source], number[target]] = float(value)
    times = sorted(found)
    return np.array(times, dtype="datetime64[ms]"), np.array([found[time] for time in times])
