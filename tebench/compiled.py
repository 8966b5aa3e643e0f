"""Numba compilation, cached on disk."""

import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from tebench.storage.cache import read_cached, write_cached
from tebench.storage.digests import digest
from tebench.version import __version__

_VECTORS = digest(Path(__file__).with_name("vectors.py").read_text(encoding="utf-8"))


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first call and keep the machine code in TEBench's cache.

    Only edits to the function's own file and to `vectors` are noticed, so it should use no function or
    constant of any other.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = _CheckedCache(function, options)
    return dispatcher


def compiled_in_place(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same for a function that creates no array, without Numba's reference counting.

    Counting the arrays that small functions pass to each other can take longer than their work.
    """
    return compiled(function, _nrt=False)


class _CheckedCache(NullCache):
    """Stands in for Numba's own cache, which runs damaged machine code and has no public way to check it."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.function = function
        self.options = {name: sorted(on) if isinstance(on, set) else on for name, on in options.items()}
        # Read now: by the first call the file may have been edited.
        self.source = Path(function.__code__.co_filename).read_text(encoding="utf-8")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        stored = read_cached("compiled", self._key(sig, target_context.codegen()), pickle.load)
        return stored and CompileResult._rebuild(target_context, *stored)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:
            write_cached(
                "compiled", self._key(sig, cres.codegen), lambda out: out.write(dumps(cres._reduce()))
            )

    def _key(self, signature: Any, codegen: Any) -> str:
        name = f"{self.function.__module__}.{self.function.__name__}"
        enclosed = [repr(cell.cell_contents) for cell in self.function.__closure__ or ()]
        code = self.source, self.function.__code__.co_firstlineno, enclosed, self.options, repr(signature)
        tools = __version__, _VECTORS, numba.__version__, sys.version, codegen.magic_tuple()
        return f"{name}-{digest(code, tools)[:32]}"
