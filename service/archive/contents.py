"""The members of an archive, and its manifest."""

from typing import Annotated, Any
from urllib.parse import quote

from pydantic import BaseModel, Field

FORMAT = 1
MANIFEST = "manifest.json"
SPEC = "spec.json"
SUBMITTED = "submitted.yaml"
DATASET = "dataset.parquet"

_Word = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$")]
_Fingerprint = Annotated[str, Field(pattern=r"^(built-in|(supplied-)?[0-9a-f]{16,64})$")]


def table_member(name: str) -> str:
    return f"tables/{name}.parquet"


def source_member(module: str) -> str:
    """Quoted, so that no name leads out of the folder when somebody unpacks it."""
    return f"plugins/{quote(module, safe='')}.py"


class TableEntry(BaseModel):
    file: str
    keys: list[str]
    columns: dict[str, dict[str, Any]]


class Contents(BaseModel):
    """`manifest.json`. Importing works the cells and the tables out from the spec, and takes none of them on trust."""

    format: int = FORMAT
    version: str
    experiment: Annotated[str, Field(pattern=r"^[0-9a-z]{1,32}$")]
    finished_at: str | None = None
    engine_version: Annotated[int, Field(ge=1, lt=2**31)]
    policies: dict[_Word, _Fingerprint]
    plugins: list[_Word]
    tables: dict[str, TableEntry]
