"""A digest of a method's code and settings, so that a rerun never reuses the results of an older version."""

import contextlib
import hashlib
import inspect
import sys
from pathlib import Path
from types import ModuleType

import cloudpickle

from tebench.methods.protocol import Method
from tebench.plugins import is_users_file
from tebench.version import __version__


def method_digest(method: Method) -> str | None:
    """Covers its attributes, the files that they name, and the user's modules that it imports.

    None if its code is not in a file or its attributes cannot be pickled: its results are never reused.
    """
    home = sys.modules.get(type(method).__module__)
    if home is None or not Path(getattr(home, "__file__", None) or "").is_file():
        return None
    try:
        attributes = cloudpickle.dumps(vars(method))
    except Exception:
        return None
    files = [Path(str(module.__file__)) for module in _users_modules(home)]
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


def _users_modules(home: ModuleType) -> list[ModuleType]:
    found = [home]
    for module in found:
        for value in list(vars(module).values()):
            if inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value):
                other = inspect.getmodule(value)
                if other and other not in found and is_users_file(vars(other).get("__file__") or ""):
                    found.append(other)
    return found
