"""Run the benchmarks and print their tables: `python -m tests.benchmarks [TOPIC ...]`."""

import sys
from importlib import import_module
from pathlib import Path

topics = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if path.stem != "harness")
for topic in sys.argv[1:] or topics:
    if topic not in topics:
        sys.exit(f"unknown topic {topic!r}; choose from {', '.join(topics)}")
    print(f"\n## {topic.capitalize()}\n\n| Job | Measured | Alternative | Target |\n|---|---|---|---|")
    for figure in import_module(f"tests.benchmarks.{topic}").measure():
        verdict = {True: ", met", False: ", **missed**", None: ""}[
            figure.met if figure.met is None else bool(figure.met)
        ]
        print(
            f"| {figure.job} | {figure.measured} | {figure.alternative} | {figure.target}{verdict} |",
            flush=True,
        )
