"""Methods that train a neural network. They need the `learn` extra."""

from tebench.errors import require_extra

require_extra("learn", "a learned method")
