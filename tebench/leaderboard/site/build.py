"""Building the site: the rendered pages and the manual go through MkDocs together, in strict mode."""

import logging
import os
import shutil
import tempfile
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from tebench.errors import InputError, TEBenchError
from tebench.leaderboard.board import PACKETS, load_board, suite_folders
from tebench.leaderboard.site.packet_page import packet_page
from tebench.leaderboard.site.pages import Navigation, Pages
from tebench.leaderboard.site.suite_pages import SuitePages
from tebench.report.folder import write_folder

_HERE = Path(__file__).parent
_MANUAL = "manual"


def build_site(
    root: str | Path = "leaderboard", out: str | Path = "site", manual: str | Path | None = None
) -> Path:
    """Check the leaderboard in `root`, build its site in `out`, and return the front page's path.

    `manual` is the mkdocs.yml of the manual. In a clone of TEBench, it defaults to the clone's.
    """
    root, out = Path(root), Path(out)
    if manual is None and Path("tebench/leaderboard/site").is_dir() and Path("mkdocs.yml").is_file():
        manual = "mkdocs.yml"
    if manual is not None and not Path(manual).is_file():
        raise InputError(f"there is no file {manual}")
    main, *others = suite_folders(root)
    pages = Pages(has_manual=manual is not None)
    ranking, datasets, families = SuitePages(load_board(main), pages, "index").write()
    navigation: Navigation = [ranking, {"Datasets": datasets}, {"Shifts": families}]
    for folder in others:
        ranking, datasets, families = SuitePages(load_board(folder), pages, f"{folder.name}/index").write()
        navigation.append(
            {f"{folder.name.capitalize()} suite": [ranking, {"Datasets": datasets}, {"Shifts": families}]}
        )
    if (root / PACKETS).is_dir():
        navigation.append(packet_page(root / PACKETS, pages))
    write_folder(out, _built(pages.files, navigation, Path(manual) if manual else None), "site")
    return out / "index.html"


def _built(files: dict[str, bytes], navigation: Navigation, manual: Path | None) -> dict[str, bytes]:
    os.environ["NO_MKDOCS_2_WARNING"] = "1"
    from mkdocs.commands.build import build
    from mkdocs.config import load_config
    from mkdocs.exceptions import MkDocsException

    logger, complaints = logging.getLogger("mkdocs"), BufferingHandler(capacity=10_000)
    complaints.setLevel(logging.WARNING)
    logger.addHandler(complaints)
    # MkDocs empties its output folder, so it is never given the user's.
    with tempfile.TemporaryDirectory() as scratch:
        source, site = Path(scratch, "source"), Path(scratch, "site")
        for name, content in files.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_bytes(content)
        try:
            folders = {"site_dir": str(site), "docs_dir": None if manual else str(source)}
            config = load_config(str(manual or _HERE / "mkdocs.yml"), strict=True, **folders)
            if manual:
                shutil.copytree(config.docs_dir, source / _MANUAL)
                navigation = [*navigation, {"Manual": _within_manual(config.nav or [])}]
            config.docs_dir, config.nav = str(source), navigation
            config.theme.dirs.insert(0, str(_HERE / "theme"))
            config.theme["favicon"] = "assets/favicon.svg"
            config.extra_css.append("assets/site.css")
            build(config)
        except MkDocsException as error:
            causes = [record.getMessage() for record in complaints.buffer] or [str(error)]
            raise TEBenchError(f"the site did not build: {' '.join(causes)}") from None
        finally:
            logger.removeHandler(complaints)
        return {
            path.relative_to(site).as_posix(): path.read_bytes() for path in site.rglob("*") if path.is_file()
        }


def _within_manual(item: Any) -> Any:
    if isinstance(item, dict):
        return {title: _within_manual(child) for title, child in item.items()}
    return [_within_manual(child) for child in item] if isinstance(item, list) else f"{_MANUAL}/{item}"
