"""Output folders that appear whole, and that never take the place of someone's own files."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tebench.errors import InputError


@contextmanager
def atomic_folder(folder: Path, written_before: Callable[[Path], bool]) -> Iterator[Path]:
    """Yield an empty folder whose files take the place of `folder`'s if the block succeeds.

    `folder` may hold only files of which `written_before` is true, leaving hidden ones aside.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; the output is a folder")
    old = [file for file in sorted(folder.glob("*")) if not file.name.startswith(".")]
    if foreign := [file for file in old if not written_before(file)]:
        raise InputError(f"{folder} holds other files, such as {foreign[0].name}; choose another folder")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        yield Path(scratch)
        # All the old files go first: an interruption then leaves some missing, and never a mixture.
        for file in old:
            file.unlink(missing_ok=True)
        folder.mkdir(exist_ok=True)
        for file in list(Path(scratch).iterdir()):
            file.replace(folder / file.name)
