"""The cache folder, content digests, arrays too large for memory, and writes never left half done."""

import hashlib
import json
import math
import mmap
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import DTypeLike

from tebench.errors import InputError, TEBenchError

_ON_DISK_FROM_BYTES = 1 << 26
_CHUNK_VALUES = 1 << 17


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


def roomy_array(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """Like `np.empty`, but a large one lives in a nameless file, which the system pages in and out."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _ON_DISK_FROM_BYTES:
        return np.empty(shape, dtype)
    folder = cache_folder("scratch")
    folder.mkdir(parents=True, exist_ok=True)
    # Writing to a mapping on a full disk kills the process without a word.
    if size > shutil.disk_usage(folder).free:
        raise TEBenchError(
            f"{folder} has no room for {size / 1e9:.1f} GB; set TEBENCH_CACHE to a larger disk"
        )
    with tempfile.TemporaryFile(dir=folder) as file:
        file.truncate(size)
        return np.frombuffer(mmap.mmap(file.fileno(), size), dtype).reshape(shape)


def chunk_slices(count: int, values_each: int, budget: int) -> Iterator[slice]:
    """Cut `count` items into runs of at most `budget` values, or of one item."""
    size = max(budget // max(values_each, 1), 1)
    return (slice(start, start + size) for start in range(0, count, size))


def row_chunks(array: np.ndarray) -> Iterator[slice]:
    """Slices of the first axis, small enough for temporary copies."""
    return chunk_slices(len(array), math.prod(array.shape[1:]), _CHUNK_VALUES)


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
    cut = roomy_array(values.shape, "<u4")
    for rows in row_chunks(values):
        scaled = np.asarray(values[rows], dtype=np.float64) * 1.0471975511965976 + 0.0
        cut[rows] = scaled.view(np.uint64) >> np.uint64(32)
    return cut
