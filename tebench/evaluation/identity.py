"""A method's code and settings: their digest, which keeps stale results from reuse, and their transport."""

import ast
import contextlib
import hashlib
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from itertools import accumulate
from pathlib import Path
from types import ModuleType

import cloudpickle

from tebench.errors import InputError
from tebench.methods.protocol import Method
from tebench.plugins import is_users_file
from tebench.version import __version__


def method_digest(method: Method) -> str | None:
    """Covers its attributes, the files that they name, and the user's modules that it imports.

    None if its code is not in a file or its attributes cannot be pickled: its results are never reused.
    """
    home = _home(method)
    if home is None:
        return None
    try:
        attributes = cloudpickle.dumps(vars(method))
    except Exception:
        return None
    files = list(_users_modules(home).values())
    for value in vars(method).values():
        # Text that is too long to be a path raises.
        with contextlib.suppress(OSError, ValueError):
            if isinstance(value, str | Path) and str(value) not in ("", "."):
                files += filter(Path.is_file, [Path(value), *sorted(Path(value).glob("*"))])
    state = hashlib.sha256(f"{__version__} {type(method).__qualname__}".encode() + attributes)
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: state)
    return state.hexdigest()


def pickled(method: Method, label: str) -> bytes:
    """The method with the user's code, so that a worker needs none of the user's files."""
    home = _home(method)
    modules = [
        sys.modules[name]
        for name, file in (_users_modules(home) if home else {}).items()
        if name in sys.modules and file.suffix == ".py" and is_users_file(str(file))
    ]
    with contextlib.ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(method)
        except Exception as error:
            raise InputError(f"{label} cannot be sent to a worker ({error}); use --workers 1") from error


def _home(method: Method) -> ModuleType | None:
    module = sys.modules.get(type(method).__module__)
    return module if Path(getattr(module, "__file__", None) or "").is_file() else None


def _users_modules(home: ModuleType) -> dict[str, Path]:
    """The file of `home`, and of each of the user's modules that its import statements lead to."""
    found = {home.__name__: Path(str(home.__file__))}
    queue = [(found[home.__name__], home.__package__)]
    for file, package in queue:
        for name in _imported_names(file, package) if file.suffix == ".py" else ():
            spec = None if name in found else _users_spec(name)
            if spec and spec.origin:
                found[name] = Path(spec.origin)
                queue.append((found[name], spec.parent))
    return found


def _imported_names(file: Path, package: str | None) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = (
                "" if isinstance(node, ast.Import) else "." * node.level + f"{node.module or ''}.".lstrip(".")
            )
            for alias in node.names if package or not base.startswith(".") else ():
                yield from accumulate(resolve_name(base + alias.name, package).split("."), "{}.{}".format)


def _users_spec(name: str) -> ModuleSpec | None:
    # Finding a submodule imports its parent, so libraries are ruled out by their top name first.
    with contextlib.suppress(ImportError, ValueError, AttributeError):
        top = find_spec(name.partition(".")[0])
        if top and is_users_file(top.origin or next(iter(top.submodule_search_locations or ()), "")):
            return find_spec(name)
    return None
