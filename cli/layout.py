"""Text in aligned columns."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from rich.cells import cell_len

from banditgrid.client.terminal import printable
from banditgrid.plots.tables.column import PrintedColumn

_GAP = "  "


def _padded(column: PrintedColumn) -> list[str]:
    texts = [printable(text) for text in (column.heading, *column.texts)]
    width = max(map(cell_len, texts))
    gaps = [" " * (width - cell_len(text)) for text in texts]
    return [text + gap if column.left else gap + text for text, gap in zip(texts, gaps, strict=True)]


def width_of(output: Path | None) -> int:
    """Only a terminal has an edge."""
    return shutil.get_terminal_size().columns if output is None and sys.stdout.isatty() else sys.maxsize


def lay_out(labels: Sequence[PrintedColumn], values: Sequence[PrintedColumn] = (), width: int = sys.maxsize) -> str:
    """Values that do not fit go into further blocks below, each with the labels again. Nothing is cut off."""
    first = [_padded(column) for column in labels]
    blocks = [list(first)]
    for lines in map(_padded, values):
        wanted = cell_len(_GAP.join(column[0] for column in (*blocks[-1], lines)))
        if wanted > width and len(blocks[-1]) > len(first):
            blocks.append(list(first))
        blocks[-1].append(lines)
    return "\n\n".join("\n".join(_GAP.join(row).rstrip() for row in zip(*block, strict=True)) for block in blocks)


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def facts(lines: Mapping[str, str]) -> str:
    width = max(map(len, lines))
    return "\n".join(f"{name:{width}}{_GAP}{printable(text)}" for name, text in lines.items())
