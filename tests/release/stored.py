"""The experiments that the release 0.1.0 stored in home/ and postgres.sql, and all that can be read of one."""

import io
from collections import defaultdict

import pandas as pd
from pyarrow import csv, parquet

from tests.release.golden import FOLDER, MEASURES, SPECS, hashed, released_columns

PLUG_IN = FOLDER / "plugin"
FINISHED = {name: SPECS[name] for name in ("two_coins", "testbed", "exact")} | {
    "plug_in": SPECS["split"]
    | {"runs": 100, "agents": [SPECS["split"]["agents"][1], {"policy": "restless", "c": 0.3}]}
    | {"compare": {"baseline": "restless"}}
}
# Each has finished cells, and cells of which only some runs are stored.
CANCELLED = {name: SPECS[name] for name in ("split", "precision")}
STORED = FINISHED | CANCELLED

_RECORD = ("name", "status", "error", "engine_version", "cells")
_GAME = ("agent", "axes", "run", "pulls", "rewards", "true_means", "payouts", "q", "n")


def path_of(http, name):
    [id] = [item["id"] for item in http.get("/v1/experiments").json()["items"] if item["name"] == name]
    return f"/v1/experiments/{id}"


def record(http, name):
    found = _get(http, path_of(http, name)).json()
    return {key: found[key] for key in (*_RECORD, "spec", "progress")}


def frames(http, name, format):
    path = path_of(http, name)
    tables = [table for table in MEASURES if table != "comparison" or "compare" in STORED[name]]
    return {table: _frame(_get(http, f"{path}/{table}", format=format, partial=True), format) for table in tables}


def tables(http, name, format):
    return {
        table: {"rows": len(frame), "digest": hashed(released_columns(STORED[name], table, frame))}
        for table, frame in frames(http, name, format).items()
    }


def plots(http, name):
    """A hash of each field of each plot's data, but for the ends of intervals, whose rule is free to improve."""
    path, found = path_of(http, name), {}
    for plot in _get(http, f"{path}/plots").json()["plots"]:
        response, fields = http.get(f"{path}/plot", params={"kind": plot["kind"]}), defaultdict(list)
        if response.status_code == 422:  # such as a heat map of cells that differ on one axis only
            continue
        for row in _rows(response.raise_for_status().json()):
            for field in row.keys() - {"low", "high"}:
                fields[field].append(row[field] and f"{row[field]:.6g}")  # NumPy's last bits vary with the CPU
        found[plot["kind"]] = {field: hashed(fields[field]) for field in sorted(fields)}
    return found


def replay(http, name):
    """A game of the last cell that has finished."""
    cell = frames(http, name, "json")["summary"].iloc[-1].dropna()
    filters = [f"{axis}=={cell[axis]}" for axis in STORED[name]["grid"] if axis in cell]
    game = _get(http, f"{path_of(http, name)}/runs/3", agent=cell["agent"], filter=filters).json()
    return {key: hashed(game[key]) for key in _GAME}


def _get(http, path, **query):
    response = http.get(path, params=query)
    assert response.is_success, response.text
    return response


def _frame(response, format):
    if format == "json":
        assert response.json()["next"] is None
        return pd.DataFrame(response.json()["items"])
    return {"csv": csv.read_csv, "parquet": parquet.read_table}[format](io.BytesIO(response.content)).to_pandas()


def _rows(chart):
    for key, part in chart.items() if isinstance(chart, dict) else enumerate(chart):
        if key == "data":
            yield from part["values"]
        elif isinstance(part, dict | list):
            yield from _rows(part)
