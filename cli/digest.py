"""A result table for people to read: whole if it is short, and otherwise its ends and its averages."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from banditgrid.cli.layout import lay_out
from banditgrid.client.terminal import printable
from banditgrid.plots.tables.column import PrintedColumn
from banditgrid.plots.tables.printing import labelled, measured, printed, spec_of

_END_ROWS = 5
_MOST_GROUPS = 30


def readable(rows: pa.RecordBatchReader, most_rows: int, width: int, is_summary: bool) -> str:
    summary = rows.read_all() if is_summary else None  # only this table is sure to fit in memory
    shown, count = _ends(rows if summary is None else summary.to_reader(), most_rows)
    if count == 0:
        return "No rows.\n"

    whole = len(shown) == count
    # Of a table that is cut, only the ends were seen, and those may agree where the rest does not.
    table = printed(shown, shown if whole else summary)
    labels, values = (some if whole else [*map(_with_ellipsis, some)] for some in (table.labels, table.values))
    parts = [
        "\n".join(map(printable, table.heading)),
        lay_out(labels, values, width),
        textwrap.fill(table.footnote, width),
    ]
    if not whole:
        if summary is not None:
            parts.append(_averages(summary, list(spec_of(rows.schema).get("grid") or ()), width))
        parts.append(f"{count:,} rows. For all of them use --format csv or --output FILE; for fewer, --filter.")
    return "\n\n".join(filter(None, parts)) + "\n"


def _ends(rows: pa.RecordBatchReader, most_rows: int) -> tuple[pa.Table, int]:
    """All rows if there are few, else the first and the last ones; and how many there are."""
    most_rows = max(most_rows, 2 * _END_ROWS)
    kept, count = pa.Table.from_batches([], rows.schema), 0
    for batch in rows:
        kept, count = pa.concat_tables([kept, pa.Table.from_batches([batch])]), count + len(batch)
        if count > most_rows:
            kept = pa.concat_tables([kept[:_END_ROWS], kept[-_END_ROWS:]])
    return kept, count


def _with_ellipsis(column: PrintedColumn) -> PrintedColumn:
    return column._replace(texts=[*column.texts[:_END_ROWS], "...", *column.texts[_END_ROWS:]])


def _averages(summary: pa.Table, axes: Sequence[str], width: int) -> str:
    """Each metric's mean over cells, by agent and by those axes that have few enough values."""
    values = {
        name: summary[name].combine_chunks().dictionary_encode(null_encoding="encode") for name in ("agent", *axes)
    }
    keys: list[str] = []
    groups = np.zeros(len(summary), np.int64)
    firsts = groups[:1]
    for name in sorted(values, key=lambda name: (name != "agent", len(values[name].dictionary))):
        codes = groups * len(values[name].dictionary) + np.from_dlpack(values[name].indices)
        _, starts, finer = np.unique(codes, return_index=True, return_inverse=True)
        if len(firsts) < len(starts) <= _MOST_GROUPS:
            keys.append(name)
            groups, firsts = finer, starts
    counts = np.bincount(groups)
    labels = [labelled(name, [summary[name][int(row)].as_py() for row in firsts]) for name in keys]
    means = [
        measured(
            field.name, (np.bincount(groups, np.from_dlpack(column.combine_chunks())) / counts).tolist(), None, True
        )
        for field, column in zip(summary.schema, summary.columns, strict=True)
        if (field.metadata or {}).get(b"banditgrid.kind") == b"mean" and not column.null_count
    ]
    cells = PrintedColumn("cells", [f"{count:,}" for count in counts])
    return f"Means over cells\n{lay_out([*labels, cells], means, width)}"
