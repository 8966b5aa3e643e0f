"""A dataset from a name, a built folder or the Hub."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from tebench.core.dataset import Dataset
from tebench.data.catalog import DATASETS
from tebench.data.tables import NETWORK_FILE, read_dataset
from tebench.errors import InputError
from tebench.plugins import unknown_name
from tebench.storage import cache_folder

if TYPE_CHECKING:
    from tebench.packets import PacketSet

_HUB_ID = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)/(?P<part>\w[\w.-]*)@(?P<revision>\S+)")
_OTHER_SPELLINGS = "a built folder DIR/NAME, or OWNER/REPOSITORY/NAME@REVISION on the Hub"


def load_dataset(name: str | Path) -> Dataset:
    """Load `abilene`, a built folder such as `release/abilene`, or `owner/repository/abilene@v1`.

    A named dataset is built into the cache on first use.
    """
    if isinstance(name, str) and name.lower() in DATASETS:
        return read_dataset(cached_build(name.lower()))
    return read_dataset(_locate(name, NETWORK_FILE, "dataset", list(DATASETS)))


def load_packets(name: str | Path) -> "PacketSet":
    """Load `release/pretrain`, `owner/repository/pretrain@v1`, or what `tebench.packets` loads."""
    from tebench import packets
    from tebench.data.release.packets import MARKER_FILE, read_packets

    folder = Path(name).expanduser()
    is_built = (folder / MARKER_FILE).exists() or any(folder.glob(f"*/{MARKER_FILE}"))
    is_named = isinstance(name, str) and name in packets.PACKET_SETS
    if not is_named and (is_built or (_HUB_ID.fullmatch(str(name)) and not folder.exists())):
        return read_packets(_locate(name, MARKER_FILE, "packet set", []))
    return packets.load_packets(name)


def cached_build(name: str) -> Path:
    folder = cache_folder("datasets") / f"{name}-{DATASETS[name].key()}"
    if not folder.is_dir():
        from tebench.data.builder import build_once

        build_once(name, folder)
    return folder


def _locate(name: str | Path, marker: str, kind: str, known: list[str]) -> Path:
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
    if on_hub := _HUB_ID.fullmatch(str(name)):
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
