"""Uploads to the Hugging Face Hub."""

import re
from pathlib import Path, PurePosixPath

from huggingface_hub import (
    CommitOperation,
    CommitOperationAdd,
    CommitOperationDelete,
    HfApi,
    get_token,
)

from tebench.data.hub import hub_errors
from tebench.data.parts import PART_FILE
from tebench.errors import InputError
from tebench.release.repository import CARD_FILE, LOCATION, checked_files


def publish(folder: str | Path, repo_id: str, tag: str | None = None, public: bool = False) -> str:
    """Upload a built folder as one commit, tag it, and return the tag: by default the next of v1, v2, ...

    The repository is private unless `public`. Parts that an earlier upload had and this folder lacks are
    removed, and stay under the earlier tags.
    """
    folder = Path(folder)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo_id):
        raise InputError(f"{repo_id!r} is not a repository id; write it as OWNER/NAME")
    if tag is not None and (not re.fullmatch(r"\w+([.-]\w+)*", tag) or tag == "main"):
        raise InputError(f"{tag!r} cannot be a tag; write it like v1 or 2027.1")
    files = checked_files(folder)
    if not get_token():
        raise InputError("not signed in to the Hub: run  hf auth login  or set HF_TOKEN")
    api = HfApi()
    with hub_errors(repo_id):
        api.create_repo(repo_id, repo_type="dataset", private=not public, exist_ok=True)
        info = api.dataset_info(repo_id)
        if not info.private and not public:
            raise InputError(f"{repo_id} exists and is public; give --public to upload to it")
        if info.private and public:
            raise InputError(f"{repo_id} exists and is private; open it in its settings, or omit --public")
        tags = {ref.name for ref in api.list_repo_refs(repo_id, repo_type="dataset").tags}
        if tag in tags:
            raise InputError(f"{repo_id} already has the tag {tag}, and tags never move; choose another")
        numbers = [int(name[1:]) for name in tags if re.fullmatch(r"v\d+", name)]
        tag = tag or f"v{max(numbers, default=0) + 1}"

        there = [PurePosixPath(file.rfilename) for file in info.siblings or []]
        parts = {file.parent for file in there if file.name == PART_FILE and len(file.parts) == 2}
        if not parts and any(str(file) not in (".gitattributes", CARD_FILE) for file in there):
            raise InputError(f"{repo_id} holds something else, whose card would be lost; choose another id")
        stale = sorted({str(file) for file in there if file.parent in parts} - set(files))
        card = (folder / CARD_FILE).read_text(encoding="utf-8").replace(LOCATION, repo_id)
        operations: list[CommitOperation] = [
            *map(CommitOperationDelete, stale),
            *(CommitOperationAdd(file, folder / file) for file in files),
            CommitOperationAdd(CARD_FILE, card.encode()),
        ]
        commit = api.create_commit(
            repo_id, operations, commit_message=f"Release {tag}", repo_type="dataset", parent_commit=info.sha
        )
        api.create_tag(repo_id, tag=tag, revision=commit.oid, repo_type="dataset")
    return tag
