"""Downloads from the Hugging Face Hub, and its errors as one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import HfApi, errors

from tebench.errors import InputError, TEBenchError


def download_part(repository: str, part: str, revision: str) -> Path:
    """The folder of one part in the Hub's own cache, without the files that TEBench does not read."""
    with hub_errors(repository):
        snapshot = HfApi().snapshot_download(
            repository,
            repo_type="dataset",
            revision=revision,
            allow_patterns=f"{part}/*",
            ignore_patterns=["*.png", "*/windows-*"],
        )
    return Path(str(snapshot), part)


@contextmanager
def hub_errors(repo_id: str) -> Iterator[None]:
    try:
        yield
    except TEBenchError:
        raise
    except errors.RevisionNotFoundError as error:
        raise InputError(f"{repo_id} has no such revision") from error
    except errors.RepositoryNotFoundError as error:
        raise InputError(
            f"the Hub has no dataset {repo_id} that you may read; for a private one, run  hf auth login"
        ) from error
    # The client's own errors, its transport's and the operating system's have no common base.
    except Exception as error:
        raise TEBenchError(f"{repo_id} on the Hub: {type(error).__name__}: {error}") from error
