"""Run the benchmarks and print their tables: `python -m tests.benchmarks [TOPIC ...]`."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path


def print_table(topic):
    print(f"\n## {topic.upper() if topic == 'ntt' else topic.capitalize()}\n")
    print("| Job | Measured | Alternative | Target |\n|---|---|---|---|")
    for figure in import_module(f"tests.benchmarks.{topic}").measure():
        verdict = "" if figure.met is None else ", met" if figure.met else ", **missed**"
        cells = (figure.job, figure.measured, figure.alternative, figure.target + verdict)
        print("|", " | ".join(cells), "|", flush=True)


topics = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if path.stem != "harness")
chosen = sys.argv[1:] or topics
if unknown := set(chosen) - set(topics):
    sys.exit(f"unknown topic {unknown.pop()!r}; choose from {', '.join(topics)}")
if len(chosen) == 1:
    print_table(chosen[0])
else:
    # A process each, so that no topic inherits another's threads or memory.
    sys.exit(max(subprocess.call([sys.executable, "-m", "tests.benchmarks", topic]) for topic in chosen))
