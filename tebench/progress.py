"""Progress bars, on standard error and only at a terminal."""

from collections.abc import Iterable
from typing import Any

from tqdm.auto import tqdm


def progress(items: Iterable[Any] | None, label: str, total: int | None = None, unit: str = "step") -> tqdm:
    return tqdm(items, desc=label, total=total, unit=unit, leave=False, disable=None, delay=0.3)
