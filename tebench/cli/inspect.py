"""`tebench inspect`"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tebench.cli.inputs import add_file_options, file_hints, is_built_dataset
from tebench.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="PATH", help="a network, traffic, a folder, an archive or a TopoHub name"
    )
    parser.add_argument("--dataset", metavar="NAME", help="a named dataset, in place of files")
    parser.add_argument(
        "--solve", action="store_true", help="compute load and headroom on a large network too"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_file_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from tebench.data import DATASETS, load_dataset
    from tebench.inspection import inspect_dataset, inspect_files

    named = [name for name in (arguments.source, arguments.traffic, arguments.dataset) if name]
    topology = arguments.topology
    if arguments.source and arguments.traffic and not (topology or arguments.dataset):
        topology = named.pop(0)
    elif not named and topology:
        named, topology = [topology], None
    if len(named) != 1:
        raise InputError("give one file, folder or dataset to inspect, and a network with --topology")
    (source,) = named
    if arguments.dataset or is_built_dataset(source) or (source in DATASETS and not Path(source).exists()):
        findings = inspect_dataset(load_dataset(source), solve=arguments.solve)
    else:
        findings = inspect_files(
            source,
            topology,
            arguments.paths,
            arguments.default_capacity,
            solve=arguments.solve,
            **file_hints(arguments),
        )
    if arguments.json:
        print(json.dumps(findings))
        return
    rows = [("read as", ", ".join(findings["formats"])), ("nodes", _nodes(findings))]
    for key, describe in (("links", _links), ("paths", _paths), ("matrices", _traffic), ("load", _load)):
        rows += describe(findings) if findings.get(key) else []
    rows += [("load", f"not computed: {findings['not_solved']}")] if "not_solved" in findings else []
    for label, text in rows + [("note", note) for note in findings["notes"]]:
        print(f"{label:<10} {''.join(char if char.isprintable() else '?' for char in text)}")


Rows = Iterator[tuple[str, str]]


def _nodes(findings: dict[str, Any]) -> str:
    names = findings.get("node_names")
    listed = f": {', '.join(names[:5])}{', ...' * (len(names) > 5)}" if names else ", not named"
    return f"{findings['nodes']:,}{listed}"


def _links(findings: dict[str, Any]) -> Rows:
    oddities = _counts(findings, one_way_links="one-way", links_differing_by_direction="unlike their reverse")
    yield "links", f"{findings['links']:,} directed{oddities}{', with weights' * findings['weighted']}"
    stated = (
        _figures(findings["capacity"], findings["capacity_unit"]) if findings["capacity"] else "none stated"
    )
    yield "capacity", stated + _counts(findings, links_without_capacity="directed links have none")
    if findings["components"] > 1:
        yield "parts", f"{findings['components']:,}; traffic from one to another may have no route"


def _paths(findings: dict[str, Any]) -> Rows:
    counts = findings["paths_per_pair"]
    yield "paths", f"{findings['paths']:,}, {counts['min']} to {counts['max']} a pair"


def _traffic(findings: dict[str, Any]) -> Rows:
    yield "matrices", f"{findings['matrices']:,}" + _counts(findings, empty_matrices="empty")
    span = f"{findings['start']} to {findings['end']}" if findings["start"] else "no timestamps"
    step = f", every {findings['interval_seconds']:g} s" if findings["interval_seconds"] else ""
    yield "time", f"{span}{step}; gaps: {findings['gaps']:,}"
    if findings["total"]:
        yield "total", _figures(findings["total"], findings["traffic_unit"])
        yield (
            "spikes",
            f"{findings['spikes']:,} over 3 times the median total, {findings['dips']:,} under a fifth",
        )
    if findings["normalized_change"]:
        yield "NC", _quantiles(findings["normalized_change"])


def _load(findings: dict[str, Any]) -> Rows:
    yield (
        "load",
        f"optimal MLU {_quantiles(findings['load'])} (matrices solved: {findings['sampled_matrices']})",
    )
    yield "headroom", f"{findings['headroom']:.3f} (1 - the efficiency of shortest paths)"
    if findings["ceiling"] is None:
        yield "ceiling", "not computed: on so large a network, the optimum is over the candidate paths"
    else:
        yield "ceiling", f"{findings['ceiling']:.3f} (the best efficiency on the candidate paths)"


def _counts(findings: dict[str, Any], **labels: str) -> str:
    return "".join(f", {findings[key]:,} {label}" for key, label in labels.items() if findings[key])


def _quantiles(values: dict[str, float]) -> str:
    return ", ".join(
        f"{name} {value:.5g}" if value >= 100 else f"{name} {value:.3g}" for name, value in values.items()
    )


def _figures(values: dict[str, float], unit: str | None) -> str:
    return f"{_quantiles(values)} {unit or '(no unit stated)'}"
