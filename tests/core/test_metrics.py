import numpy as np
import pytest

from tebench import normalized_change, robustness
from tebench.errors import InputError


def test_change_by_hand():
    # ‖(3, 4)‖ = 5, and the difference (0, −1) has length 1. The diagonal does not count.
    assert normalized_change([[9, 3], [4, 0]], [[0, 3], [3, 7]]) == pytest.approx(0.2)


def test_change_is_relative_to_the_first_matrix():
    ones = np.ones((3, 3))
    assert normalized_change([ones, 4 * ones], [4 * ones, ones]).tolist() == pytest.approx([3, 0.75])


def test_change_from_nothing():
    assert normalized_change(np.zeros((2, 2)), np.ones((2, 2))) == np.inf
    assert normalized_change(np.zeros((2, 2)), np.zeros((2, 2))) == 0


def test_robustness_by_hand():
    # (1 · 0.9 + 0.5 · 0.6) / 2
    assert robustness([1, 0.5], [0.5, 2]) == pytest.approx(0.6)
    assert robustness([2], [10], beta=0.2) == pytest.approx(-2)
    assert robustness([1, 0.5], [0.5, 2], beta=0) == 0.75


def test_mismatched_shapes_are_refused():
    with pytest.raises(InputError, match="shapes"):
        robustness([1, 2], [1])
    with pytest.raises(InputError, match="shapes"):
        normalized_change(np.ones((2, 2)), np.ones((3, 3)))
