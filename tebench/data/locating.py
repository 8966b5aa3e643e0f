"""The folder that a path or a Hub id stands for."""

import re
from pathlib import Path

from tebench.errors import InputError
from tebench.plugins import unknown_name

HUB_ID = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)/(?P<part>\w[\w.-]*)@(?P<revision>\S+)")
_OTHER_SPELLINGS = "a built folder DIR/NAME, or OWNER/REPOSITORY/NAME@REVISION on the Hub"


def locate(name: str | Path, marker: str, kind: str, known: list[str]) -> Path:
    """The folder that `name` stands for, which has a file named `marker`."""
    folder = Path(name).expanduser()
    if not str(name):
        raise unknown_name("", known, kind, _OTHER_SPELLINGS)
    if (folder / marker).exists():
        return folder
    if folder.is_dir():
        found = sorted(file.parent for file in folder.glob(f"[!.]*/{marker}"))
        if not found:
            raise InputError(f"{folder} holds no {kind} that TEBench wrote")
        if len(found) > 1:
            raise InputError(f"{folder} holds several {kind}s; choose one of {', '.join(map(str, found))}")
        return found[0]
    if folder.exists():
        raise InputError(f"{name} is a file; give a {kind}'s name, {_OTHER_SPELLINGS}")
    if on_hub := HUB_ID.fullmatch(str(name)):
        from tebench.data.hub import download_part

        folder = download_part(**on_hub.groupdict())
        if not (folder / marker).exists():
            raise InputError("{repository} has no {} {part} at {revision}".format(kind, **on_hub.groupdict()))
        return folder
    if len(folder.parts) > 1:
        raise InputError(f"there is no folder {name}; give a {kind}'s name, {_OTHER_SPELLINGS}")
    if (synthetic := f"synthetic-{str(name).lower()}") in known:
        raise InputError(f"there is no measured {kind} {name!r}; did you mean {synthetic}?")
    raise unknown_name(str(name), known, kind, _OTHER_SPELLINGS)
