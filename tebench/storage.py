"""The cache folder, content digests and writes that are never left half done."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import platformdirs

from tebench.errors import InputError


def cache_folder(section: str) -> Path:
    return Path(os.environ.get("TEBENCH_CACHE") or platformdirs.user_cache_dir("tebench")) / section


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_not_input(output: str | Path, *inputs: str | Path | None) -> None:
    if Path(output).resolve() in [Path(path).resolve() for path in inputs if path]:
        raise InputError(f"{output} is also an input; choose another name for the output")


def digest(*parts: object) -> str:
    """SHA-256 of arrays and JSON values, exact to the bit."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype.str}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            state.update(json.dumps(part, sort_keys=True).encode())
        state.update(b"\0")
    return state.hexdigest()


def coarse(values: np.ndarray) -> np.ndarray:
    """Floats cut to six digits or so, for a digest that must not rest on the last bit.

    The odd factor moves round numbers, which real data are full of, away from the cuts.
    """
    scaled = np.asarray(values, dtype=np.float64) * 1.0471975511965976 + 0.0
    return (scaled.view(np.uint64) >> np.uint64(32)).astype("<u4")
