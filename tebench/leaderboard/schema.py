"""The text files of an entry."""

from typing import Annotated, Literal

from pydantic import Field

from tebench.typed import Name, Text, Typed


class Metadata(Typed):
    """What a submitter states. docs/submitting.md explains each field."""

    name: Name
    authors: Annotated[list[Name], Field(min_length=1, max_length=50)]
    description: Text
    paper: Text | None = None
    code: Text | None = None
    method: Text
    mode: Literal["frozen", "online", "clairvoyant"]
    training_data: Text
    hardware: Text
    reimplementation: bool = False
    incomplete: Text | None = None


class Scores(Typed):
    """What was run, and its aggregates under `overall` and under each dataset's name."""

    format: Literal[1] = 1
    suite: str
    suite_fingerprint: str
    datasets: Annotated[list[str], Field(min_length=1)]
    seeds: list[int]
    versions: Annotated[dict[Name, Name], Field(max_length=20)]
    aggregates: dict[str, dict[str, float]]
