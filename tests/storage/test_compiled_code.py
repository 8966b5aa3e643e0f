import ast
from pathlib import Path

import tebench


def foreign_names(file):
    """What the compiled functions of a file use from other files of the package."""
    tree = ast.parse(file.read_bytes())
    imported = {
        alias.asname or alias.name
        for node in tree.body
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tebench")
        if node.module != "tebench.vectors"
        for alias in node.names
    }
    return {
        name.id
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
        and any(ast.unparse(each).startswith(("compiled", "vectorized")) for each in node.decorator_list)
        for statement in node.body
        for name in ast.walk(statement)
        if isinstance(name, ast.Name) and name.id in imported
    }


def test_compiled_functions_use_nothing_of_another_file():
    """Their cached machine code would outlive an edit to it."""
    files = Path(tebench.__file__).parent.rglob("*.py")
    assert {file.name: names for file in files if (names := foreign_names(file))} == {}
