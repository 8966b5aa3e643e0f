import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
ROWS = re.findall(r"^\| (\d) \| (.*?) \|", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), re.M)
LAYERS = {name: int(layer) for layer, names in ROWS for name in re.findall(r"`(\w+)`", names)}


def part_of(file):
    return file.relative_to(ROOT / "tebench").parts[0].removesuffix(".py")


FILES = [file for file in (ROOT / "tebench").rglob("*.py") if not part_of(file).startswith("__")]


def test_the_page_lists_every_part():
    assert set(LAYERS) == set(map(part_of, FILES))


def test_imports_point_one_way():
    imports = {
        (part_of(file), node.module.split(".")[1])
        for file in FILES
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("tebench.")
    }
    assert {(a, b) for a, b in imports if a != b and (LAYERS[b] > LAYERS[a] or (b, a) in imports)} == set()
