"""A dataset from a name, a built folder or the Hub."""

import re
from pathlib import Path

from tebench.core.dataset import Dataset
from tebench.data.catalog import DATASETS
from tebench.data.tables import NETWORK_FILE, read_dataset
from tebench.errors import InputError
from tebench.plugins import unknown_name
from tebench.storage import cache_folder

_HUB_ID = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)/(?P<config>\w[\w.-]*)@(?P<revision>\S+)")
_OTHER_SPELLINGS = "a built folder DIR/NAME, or OWNER/REPOSITORY/NAME@REVISION on the Hub"


def load_dataset(name: str | Path) -> Dataset:
    """Load `abilene`, a built folder such as `release/abilene`, or `owner/repository/abilene@v1`.

    A named dataset is built into the cache on first use.
    """
    if isinstance(name, str) and name.lower() in DATASETS:
        return read_dataset(cached_build(name.lower()))
    if (folder := Path(name).expanduser()).is_dir():
        return read_dataset(_dataset_within(folder))
    if on_hub := _HUB_ID.fullmatch(str(name)):
        from tebench.data.hub import download_dataset

        return read_dataset(download_dataset(**on_hub.groupdict()))
    if folder.exists():
        raise InputError(f"{name} is a file, not a dataset; give it as traffic, together with a topology")
    if len(folder.parts) > 1:
        raise InputError(f"there is no folder {name}; give a dataset's name, {_OTHER_SPELLINGS}")
    raise unknown_name(str(name), list(DATASETS), "dataset", _OTHER_SPELLINGS)


def cached_build(name: str) -> Path:
    folder = cache_folder("datasets") / f"{name}-{DATASETS[name].key()}"
    if not folder.is_dir():
        from tebench.data.builder import build_once

        build_once(name, folder)
    return folder


def _dataset_within(folder: Path) -> Path:
    if (folder / NETWORK_FILE).exists():
        return folder
    found = sorted(file.parent for file in folder.glob(f"*/{NETWORK_FILE}"))
    if not found:
        raise InputError(f"{folder} holds no dataset from `tebench data build` or `tebench generate`")
    if len(found) > 1:
        raise InputError(f"{folder} holds several datasets; choose one of {', '.join(map(str, found))}")
    return found[0]
