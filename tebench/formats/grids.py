"""Text that holds nothing but numbers, a matrix to a line: `.hist` files and Abilene's X files."""

import numpy as np

from tebench.core.arrays import Floats
from tebench.core.network import Network
from tebench.errors import InputError
from tebench.formats.files import File
from tebench.formats.hints import Hints
from tebench.formats.traffic import Traffic, shaped
from tebench.formats.units import Unit

# An X file gives five values for each of Abilene's 144 pairs: the measurement, then four estimates.
_X_COLUMNS = 720
# Its unit is 100 bytes in five minutes.
_X_MEGABITS = 8 / 3e6


def read_traffic(file: File, network: Network | None, hints: Hints) -> Traffic:
    grid = read_grid(file, hints)
    if grid.shape[1] == _X_COLUMNS and file.suffix != ".hist":
        return Traffic(shaped(grid[:, ::5] * _X_MEGABITS, network, flattened=True), unit=Unit("Mbit/s"))
    return Traffic(shaped(grid, network, flattened=file.suffix == ".hist"))


def read_grid(file: File, hints: Hints) -> Floats:
    try:
        return np.loadtxt(file.text.replace(",", " ").splitlines(), ndmin=2)
    except ValueError as error:
        raise InputError(str(error)) from None
