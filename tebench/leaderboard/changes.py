"""What a submission changes in a leaderboard, and whether a submitter may change it."""

import filecmp
from pathlib import Path

from tebench.errors import InputError
from tebench.evaluation.suite import BUILT_IN_SUITES
from tebench.leaderboard.board import PACKETS
from tebench.leaderboard.entry import LITTER
from tebench.ntt.track.entries import ENTRIES


def changed_entries(root: Path, base: Path) -> dict[str, str]:
    """Map entries, as `v1/dote`, to `new`, `changed` or `removed`. Any other difference is refused."""
    ours, theirs = _files(root), _files(base)
    changes = {}
    for name in sorted(ours | theirs):
        if name in ours & theirs and filecmp.cmp(root / name, base / name, shallow=False):
            continue
        if name.parts[0] in BUILT_IN_SUITES and len(name.parts) > 2:
            entry = Path(*name.parts[:2])
        elif name.parent == Path(PACKETS, ENTRIES):
            entry = name
        else:
            raise InputError(
                f"{root / name}: it differs from {base / name}; a submission changes only entries, "
                "and never a reference or the marks of reproduced entries"
            )
        is_kept = "changed" if (root / entry).exists() else "removed"
        changes[entry.as_posix()] = is_kept if (base / entry).exists() else "new"
    return changes


def refuse_links(root: Path) -> None:
    for path in root.rglob("*"):
        if path.is_symlink():
            raise InputError(
                f"{path}: it is a link, which could lead outside the entry; copy the file instead"
            )


def _files(root: Path) -> set[Path]:
    if not root.is_dir():
        raise InputError(f"there is no folder {root}")
    names = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return {name for name in names if not set(LITTER) & set(name.parts)}
