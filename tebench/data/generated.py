"""Recipes of the synthetic datasets: real topologies, generated traffic and planned capacities."""

from functools import partial
from pathlib import Path

from tebench.core.dataset import Dataset
from tebench.data.sources import Source, on_github
from tebench.data.synthetic import generate_dataset
from tebench.formats import read_topology

_teal = partial(on_github, "harvard-cns/teal", "8076c9924bbfd37542b22717c20911c0d4419d00")

B4 = Source(
    "topologies/teal/B4.json",
    _teal("topologies/B4.json"),
    "d30dd2f2c29ece5b88b7b3302ebbcdc0b2e72792df5a6b45006ddb73c85485cf",
)
US_CARRIER = Source(
    "topologies/teal/UsCarrier.json",
    _teal("topologies/UsCarrier.json"),
    "e2d4d448640d123d9821651b03be74b4cdb00103633a3c924721aaaad7401cbb",
)
KDL = Source(
    "topologies/teal/Kdl.json",
    _teal("topologies/Kdl.json"),
    "03cf7cc55b87943e5173275542ffc14895cad6218ad43d200a26376136ac245c",
)
ASN_2K = Source(
    "topologies/teal/ASN2k.json",
    _teal("topologies/ASN2k.json"),
    "9d6cdb72959950d256c96d9b86bebcaf2e5da4db9977b1b05524bd608ccd38e5",
)


def demo(name: str) -> Dataset:
    return _generate(name, "sndlib/nobel-us", weeks=12, interval_minutes=30, drift=1.5)


def b4(name: str) -> Dataset:
    return _generate(name, B4.fetch(), weeks=12, interval_minutes=15)


def germany50(name: str) -> Dataset:
    return _generate(name, "sndlib/germany50", weeks=8, interval_minutes=30)


def uscarrier(name: str) -> Dataset:
    return _generate(name, US_CARRIER.fetch(), weeks=6, interval_minutes=60)


def kdl(name: str) -> Dataset:
    return _generate_large(name, KDL.fetch(), steps=40)


def asn2k(name: str) -> Dataset:
    return _generate_large(name, ASN_2K.fetch(), steps=20)


def _generate_large(name: str, topology: Path, steps: int) -> Dataset:
    # Scaling to a load would make the values rest on an optimum that is known only to within a gap.
    links = read_topology(topology, default_capacity=1.0)
    return generate_dataset(links, steps, name=name, interval_minutes=6 * 60, load=None)


def _generate(
    name: str, topology: str | Path, weeks: int, interval_minutes: int, drift: float = 1.0
) -> Dataset:
    links = read_topology(topology, default_capacity=1.0)
    steps = weeks * 7 * 24 * 60 // interval_minutes
    return generate_dataset(links, steps, name=name, interval_minutes=interval_minutes, drift=drift)
