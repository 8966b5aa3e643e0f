"""Classes that users name on the command line: `module:Class` or `file.py:Class`."""

import ast
import difflib
import hashlib
import importlib
import importlib.util
import re
import sys
import sysconfig
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from tebench.errors import InputError, TEBenchError


def split_options(spec: str) -> tuple[str, dict[str, Any]]:
    """Split `name(key=value, ...)`. Values are Python literals, and are never run."""
    match = re.fullmatch(r"(.*?[\w-])(\(\s*(?:\w+\s*=.*)?\))", spec.strip())
    if not match:
        return spec.strip(), {}
    try:
        call: Any = ast.parse(f"f{match[2]}", mode="eval").body
        return match[1], {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError, AttributeError):
        raise InputError(f"{spec}: write options as name(count=3, mode='text')") from None


def construct(name: str, options: Mapping[str, Any], built_in: Mapping[str, str], kind: str) -> Any:
    where, _, class_name = built_in.get(name.lower(), name).rpartition(":")
    if not where:
        raise unknown_name(name, list(built_in), kind, "module:Class or file.py:Class")
    try:
        return getattr(_import(where), class_name)(**options)
    except TEBenchError:
        raise
    except Exception as error:
        raise InputError(f"cannot load {kind} {name}: {describe_failure(error)}") from error


def unknown_name(name: str, known: list[str], kind: str, alternative: str) -> InputError:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}, or {alternative}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def describe_failure(error: Exception) -> str:
    """One line on an exception from users' code, with the deepest place in it that is theirs."""
    if isinstance(error, TEBenchError):
        return str(error)
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def is_users_file(file: str) -> bool:
    libraries = [
        str(Path(__file__).parent),
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    ]
    return Path(file).is_absolute() and not any(Path(file).is_relative_to(folder) for folder in libraries)


def _import(where: str) -> ModuleType:
    is_file = where.endswith(".py")
    # As with `python file.py` and `python -m module`, neighbouring modules can be imported.
    folder = str(Path(where).resolve().parent if is_file else Path.cwd())
    if not where.startswith("tebench.") and folder not in sys.path:
        sys.path.append(folder)
    if not is_file:
        return importlib.import_module(where)
    source = Path(where).read_bytes()
    name = f"tebench_plugin_{hashlib.sha256(folder.encode() + source).hexdigest()[:16]}"
    spec = importlib.util.spec_from_file_location(name, Path(where).resolve())
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Cached bytecode would miss an edit of the same length made within the same second.
    exec(compile(source, str(spec.origin), "exec"), module.__dict__)
    return module
