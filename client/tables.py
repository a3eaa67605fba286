"""The result tables by name. Light to import, so that the command's help can list them."""

from typing import Literal

TableName = Literal["summary", "curves", "arms", "comparison"]

# The columns that tell apart the rows of one cell.
WITHIN_CELL: dict[TableName, list[str]] = {"summary": [], "curves": ["step"], "arms": ["arm"], "comparison": ["metric"]}
