"""Progress bars, on standard error and only at a terminal."""

from collections.abc import Iterable
from typing import Any

from tqdm.auto import tqdm

_disabled: bool | None = None  # None leaves it to tqdm, which looks for a terminal


def hide_progress() -> None:
    """For worker processes, whose bars would overwrite each other."""
    global _disabled
    _disabled = True


def progress(items: Iterable[Any] | None, label: str, total: int | None = None, unit: str = "step") -> tqdm:
    return tqdm(items, desc=label, total=total, unit=unit, leave=False, disable=_disabled, delay=0.3)
