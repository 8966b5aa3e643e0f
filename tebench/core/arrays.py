"""Array types, and the base of objects that never change."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[Any]
Flags = NDArray[np.bool_]


def read_only(values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A copy that nobody can change. It lies in `bytes`, so even its `writeable` flag cannot be set."""
    array = np.asarray(values, dtype=dtype)
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


class Immutable:
    """Shared, not duplicated, when the evaluator copies a method that holds it."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _freeze(self, field: str, values: ArrayLike, dtype: DTypeLike) -> None:
        object.__setattr__(self, field, read_only(values, dtype))
