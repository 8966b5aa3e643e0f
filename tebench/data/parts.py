"""`part.json`: what one subfolder of a built repository holds."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tebench.errors import InputError

FORMAT_VERSION = 1
PART_FILE = "part.json"


@dataclass
class Part:
    """What one build adds to a repository of some `kind`, which names the card's template.

    `configs` gives each config's file for each split, `files` each file's SHA-256, and `facts` what the
    card says of the part.
    """

    kind: str
    name: str
    configs: dict[str, dict[str, str]] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION


def read_part(folder: Path) -> Part:
    file = folder / PART_FILE
    try:
        fields = json.loads(file.read_bytes())
        if fields["format_version"] <= FORMAT_VERSION:
            return Part(**fields)
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{file} is damaged ({error}); delete its folder and build it again") from None
    raise InputError(f"{file} has format version {fields['format_version']}, which needs a later TEBench")
