"""A result table for people to read: whole if it is short, and otherwise its ends and its averages."""

import json
import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from banditgrid.cli.layout import PrintedColumn, lay_out
from banditgrid.client.terminal import printable
from banditgrid.core.results.intervals import have_varied

_END_ROWS = 5
_MOST_GROUPS = 30
_COUNTS = ("step", "runs", "run", "arm")
_BOUNDS = ("low", "high")
_UNKNOWN = "?"
_TOO_FEW = f"{_UNKNOWN} All runs gave one value: either it cannot vary, or the runs are too few to show how much."


def readable(rows: pa.RecordBatchReader, most_rows: int, width: int, is_summary: bool) -> str:
    spec = json.loads(rows.schema.metadata.get(b"banditgrid.spec", b"{}"))
    axes = list(spec.get("grid") or ())
    summary = rows.read_all() if is_summary else None  # only this table is sure to fit in memory
    shown, count = _ends(rows if summary is None else summary.to_reader(), most_rows)
    if count == 0:
        return "No rows.\n"

    columns = {
        name: values
        for name, values in shown.to_pydict().items()
        if any(one is not None for one in values) or name in ("se", *_BOUNDS)
    }
    texts = [field.name for field in rows.schema if field.type in (pa.string(), pa.large_string())]
    labels = [name for name in columns if name in (*texts, *axes, *_COUNTS)]
    whole, exact = len(shown) == count, spec.get("method") == "exact"
    # Of a table that is cut, only the ends were seen, and those may agree where the rest does not.
    same = [name for name in labels if (whole or is_summary) and _is_constant(summary or shown, name)]
    same = [name for name in same if name != "agent" or len(same) < len(labels)]
    same = [name for name in same if name.encode() != rows.schema.metadata.get(b"banditgrid.tuned")]
    heading = [
        spec.get("name"),
        "; ".join(filter(None, [_settings(columns, same), _unit(spec), _reading(spec, columns, exact)])),
    ]

    label_columns = [_labels(name, columns[name]) for name in labels if name not in same]
    value_columns = [
        _measured(name, values, columns.get(_error_of(name)), exact)
        for name, values in columns.items()
        if name not in labels and name not in map(_error_of, columns)
    ]
    parts = ["\n".join(printable(line) for line in heading if line)]
    if whole:
        parts.append(lay_out(label_columns, value_columns, width))
    else:
        parts.append(lay_out([*map(_with_gap, label_columns)], [*map(_with_gap, value_columns)], width))
        if summary is not None:
            parts.append(_averages(summary, axes, width))
        parts.append(f"{count:,} rows. For all of them use --format csv or --output FILE; for fewer, --filter.")
    if any(_UNKNOWN in text for column in value_columns for text in column.texts):
        parts.insert(2, textwrap.fill(_TOO_FEW, width))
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


def _is_constant(table: pa.Table, name: str) -> bool:
    return len(table[name].unique()) == 1


def _settings(columns: dict[str, list[Any]], names: Sequence[str]) -> str:
    return ", ".join(f"{name} {_labels(name, columns[name]).texts[0]}" for name in names)


def _unit(spec: dict[str, Any]) -> str:
    looks = spec.get("looks", {})
    return f"one {looks['unit']} is {looks['every']:,} steps" if {"every", "unit"} <= looks.keys() else ""


def _reading(spec: dict[str, Any], columns: dict[str, list[Any]], exact: bool) -> str:
    """What the numbers are."""
    if "difference" in columns:
        spread = "exact" if exact else "± standard error, with a 95% interval"
        return f"each agent less {spec['compare']['baseline']}, {spread}"
    return "exact" if exact else "mean ± standard error" if any(_error_of(name) in columns for name in columns) else ""


def _error_of(name: str) -> str:
    return "se" if name in ("difference", *_BOUNDS) else f"{name}_se"


def _labels(name: str, values: Sequence[Any]) -> PrintedColumn:
    if isinstance(values[0], str):
        return PrintedColumn(name, values, left=True)
    return PrintedColumn(
        name, ["" if one is None else f"{one:,}" if name in _COUNTS else _typed(one) for one in values]
    )


def _typed(number: float) -> str:
    """As a filter needs it."""
    return repr(number).removesuffix(".0")


def _measured(
    name: str, values: Sequence[float | None], errors: Sequence[float | None] | None, exact: bool
) -> PrintedColumn:
    """Values go to the second digit of their standard errors, or else to some digits of the largest."""
    if exact or errors is None:
        places = _plain_decimals(values, 4 if errors is None else 6)
        return PrintedColumn(name, [_fixed(value, places) for value in values])
    errors = [
        error if error and have_varied(value or 0, error, 1) else None
        for value, error in zip(values, errors, strict=True)
    ]
    own = [_decimals(error, 2) if error else None for error in errors]
    known = [one for one in own if one is not None] or [_plain_decimals(values, 6)]
    # Errors of like size share their decimals, which is easier on the eye.
    decimals = [max(known) if one is None or max(known) - min(known) <= 2 else one for one in own]
    texts = _aligned([_fixed(*pair) or _UNKNOWN * (name in _BOUNDS) for pair in zip(values, decimals, strict=True)])
    if name in _BOUNDS:
        return PrintedColumn(name, texts)
    spreads = _aligned([_fixed(*pair) or _UNKNOWN for pair in zip(errors, decimals, strict=True)])
    return PrintedColumn(
        name, [f"{text} ± {spread}" if text.strip() else "" for text, spread in zip(texts, spreads, strict=True)]
    )


def _plain_decimals(values: Sequence[float | None], digits: int) -> int:
    known = [value for value in values if value is not None]
    return 0 if all(float(value).is_integer() for value in known) else _decimals(max(map(abs, known)), digits)


def _aligned(numbers: Sequence[str]) -> list[str]:
    """Padded so that their decimal points line up."""
    parts = [number.partition(".") for number in numbers]
    before, after = max(len(whole) for whole, _, _ in parts), max(len(dot + rest) for _, dot, rest in parts)
    return [f"{whole:>{before}}{dot + rest:<{after}}" for whole, dot, rest in parts]


def _decimals(size: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(size))) if math.isfinite(size) else 0


def _fixed(value: float | None, decimals: int) -> str:
    if value is None:
        return ""
    return f"{value:z,.{decimals}f}" if decimals <= 10 and abs(value) < 1e15 else f"{value:.6g}"


def _with_gap(column: PrintedColumn) -> PrintedColumn:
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
    labels = [_labels(name, [summary[name][int(row)].as_py() for row in firsts]) for name in keys]
    means = [
        _measured(
            field.name, (np.bincount(groups, np.from_dlpack(column.combine_chunks())) / counts).tolist(), None, True
        )
        for field, column in zip(summary.schema, summary.columns, strict=True)
        if (field.metadata or {}).get(b"banditgrid.kind") == b"mean" and not column.null_count
    ]
    cells = PrintedColumn("cells", [f"{count:,}" for count in counts])
    return f"Means over cells\n{lay_out([*labels, cells], means, width)}"
