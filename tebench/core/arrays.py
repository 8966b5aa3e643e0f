"""Array types, and the base of objects that never change."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[Any]


class Immutable:
    """Shared, not duplicated, when the evaluator copies a method that holds it."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _freeze(self, field: str, values: ArrayLike, dtype: DTypeLike) -> None:
        array = np.array(values, dtype=dtype, order="C")
        array.flags.writeable = False
        object.__setattr__(self, field, array)
