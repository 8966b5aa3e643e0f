"""The built-in methods by name."""

from tebench.errors import require_extra
from tebench.methods.protocol import Method
from tebench.plugins import construct, split_options

BUILT_IN = {
    "shortest-path": "tebench.methods.baselines:ShortestPath",
    "ecmp": "tebench.methods.ecmp:ECMP",
    "equal-split": "tebench.methods.baselines:EqualSplit",
    "last-matrix-lp": "tebench.methods.baselines:LastMatrixLP",
    "oracle": "tebench.methods.baselines:Oracle",
}
LEARNED: dict[str, str] = {}


def load_method(spec: str) -> Method:
    """Make a method from `name`, `module:Class` or `file.py:Class`, with options as in `dote(epochs=3)`."""
    name, options = split_options(spec)
    if name in LEARNED:
        require_extra("learn", f"the method {name}")
    return construct(name, options, {**BUILT_IN, **LEARNED}, "method")
