"""Small text files with typed fields, and how they are read."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from tebench.errors import InputError


def _one_line(text: str) -> str:
    text = " ".join(text.split())
    if not text or not text.isprintable():
        raise ValueError("it must be printable text, and not empty")
    return text


Name = Annotated[str, Field(max_length=80), AfterValidator(_one_line)]
Text = Annotated[str, Field(max_length=1000), AfterValidator(_one_line)]


class Typed(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


Model = TypeVar("Model", bound=BaseModel)


def read_typed(path: Path, model: type[Model], most_bytes: int = 1 << 16) -> Model:
    """Read a YAML or JSON file."""
    if not path.is_file():
        raise InputError(f"{path}: it is missing")
    if path.stat().st_size > most_bytes:
        raise InputError(f"{path}: it is larger than {most_bytes // 1000} kB")
    try:
        content = (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_bytes())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot read it: {' '.join(str(error).split())}") from None
    return checked(content, model, path)


def checked(content: Any, model: type[Model], place: object) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        cause = {"extra_forbidden": "there is no such field", "model_type": "expected fields by name"}.get(
            first["type"], re.sub("^Value error, ", "", first["msg"])
        )
        parts = (str(place), ".".join(map(str, first["loc"])), cause[0].lower() + cause[1:])
        raise InputError(": ".join(filter(None, parts))) from None


def is_link(text: str) -> bool:
    return bool(re.fullmatch(r"https?://[^\s/]\S*", text, re.IGNORECASE))
