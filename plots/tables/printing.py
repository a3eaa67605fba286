"""A result table's numbers as people read them: beside their errors, and to the digits that those allow."""

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from banditgrid.core.errors import QueryError
from banditgrid.core.names import baseline_label, nearest
from banditgrid.core.results.intervals import have_varied
from banditgrid.plots.tables.column import PrintedColumn

_COUNTS = ("step", "runs", "run", "arm")
_BOUNDS = ("low", "high")
_UNKNOWN = "?"
_TOO_FEW = f"{_UNKNOWN} All runs gave one value: either it cannot vary, or the runs are too few to show how much."


class Printed(NamedTuple):
    heading: list[str]
    """The experiment's name, and what the rows have in common."""
    labels: list[PrintedColumn]
    values: list[PrintedColumn]
    footnote: str


def spec_of(schema: pa.Schema) -> dict[str, Any]:
    return dict(json.loads(schema.metadata.get(b"banditgrid.spec", b"{}")))


def with_metrics(rows: pa.RecordBatchReader, metrics: Sequence[str]) -> pa.RecordBatchReader:
    """Only these measured columns, in this order and with their errors; or all, if none is named."""
    names = list(dict.fromkeys(name.strip() for some in metrics for name in some.split(",")))
    if not names:
        return rows
    known = [one.name for one in rows.schema if b"banditgrid.measured" in (one.metadata or {}) and one.name != "runs"]
    for name in set(names).difference(known):
        raise QueryError(f"unknown metric {name[:40]!r}; {nearest(name, known, what='metrics')}")
    chosen = [one for name in names for one in (name, _error_of(name)) if one in known]
    kept = [*(name for name in rows.schema.names if name not in known), *dict.fromkeys(chosen)]
    schema = pa.schema([rows.schema.field(name) for name in kept], rows.schema.metadata)
    return pa.RecordBatchReader.from_batches(schema, (batch.select(kept) for batch in rows))


def note_of(schema: pa.Schema) -> str:
    """What must be said beside these figures, if anything."""
    return str(schema.metadata.get(b"banditgrid.note", b"").decode())


def printed(shown: pa.Table, whole: pa.Table | None) -> Printed:
    """Labels that are the same in all rows of `whole` move to the heading. It is None if only some rows are known."""
    spec = spec_of(shown.schema)
    columns = {
        name: values
        for name, values in shown.to_pydict().items()
        if any(one is not None for one in values) or name in ("se", *_BOUNDS)
    }
    texts = [field.name for field in shown.schema if field.type in (pa.string(), pa.large_string())]
    labels = [name for name in columns if name in (*texts, *(spec.get("grid") or ()), *_COUNTS)]
    exact = spec.get("method") == "exact"
    same = [name for name in labels if whole is not None and _is_constant(whole, name)]
    same = [name for name in same if name != "agent" or len(same) < len(labels)]
    same = [name for name in same if name.encode() != shown.schema.metadata.get(b"banditgrid.tuned")]
    about = "; ".join(filter(None, [_settings(columns, same), _unit(spec), _reading(spec, columns, exact)]))
    values = [
        measured(name, values, columns.get(_error_of(name)), exact)
        for name, values in columns.items()
        if name not in labels and name not in map(_error_of, columns)
    ]
    too_few = _TOO_FEW if any(_UNKNOWN in text for column in values for text in column.texts) else ""
    return Printed(
        list(filter(None, [spec.get("name"), about])),
        [labelled(name, columns[name]) for name in labels if name not in same],
        values,
        " ".join(filter(None, [too_few, note_of(shown.schema)])),
    )


def _is_constant(table: pa.Table, name: str) -> bool:
    return len(table[name].unique()) == 1


def _settings(columns: dict[str, list[Any]], names: Sequence[str]) -> str:
    return ", ".join(f"{name} {labelled(name, columns[name]).texts[0]}" for name in names)


def _unit(spec: dict[str, Any]) -> str:
    looks = spec.get("looks", {})
    return f"one {looks['unit']} is {looks['every']:,} steps" if {"every", "unit"} <= looks.keys() else ""


def _reading(spec: dict[str, Any], columns: dict[str, list[Any]], exact: bool) -> str:
    """What the numbers are."""
    if "difference" in columns:
        spread = "exact" if exact else "± standard error, with a 95% interval"
        return f"each agent less {baseline_label(**spec['compare'])}, {spread}"
    return "exact" if exact else "mean ± standard error" if any(_error_of(name) in columns for name in columns) else ""


def _error_of(name: str) -> str:
    return "se" if name in ("difference", *_BOUNDS) else f"{name}_se"


def labelled(name: str, values: Sequence[Any]) -> PrintedColumn:
    if isinstance(values[0], str):
        return PrintedColumn(name, values, left=True)
    return PrintedColumn(
        name, ["" if one is None else f"{one:,}" if name in _COUNTS else _typed(one) for one in values]
    )


def _typed(number: float) -> str:
    """As a filter needs it."""
    return repr(number).removesuffix(".0")


def measured(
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
