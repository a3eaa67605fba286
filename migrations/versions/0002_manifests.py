"""A manifest for each experiment, and partial results that name their accumulators.

What version 0.1.0 meant by a spec is spelt out here, and nothing is imported from the package. So this needs no
plug-in, and gives the same result whatever the package has become.
"""

import io
import json
import math
import operator
import re
import zipfile
from collections.abc import Iterator
from decimal import Context
from fractions import Fraction
from itertools import accumulate, count, pairwise, repeat
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_METRICS = {"optimal": "Optimal pulls", "reward": "Reward", "average_reward": "Average reward", "regret": "Regret"}
_TRAITS: dict[str, dict[str, Any]] = {
    "optimal": {"is_share": True, "of_pull": True},
    "reward": {"values": "rewards", "of_pull": True},
    "average_reward": {"values": "rewards", "per_step": True},
    "regret": {"values": "from 0"},
    "identified": {"is_share": True},
}
_PERCENTILES = {5: "Regret, 5th percentile", 50: "Median regret", 95: "Regret, 95th percentile"}
_PERCENTILES |= {99: "Regret, 99th percentile"}
_OPERATORS = {"<=": "le", ">=": "ge", "==": "eq", "!=": "ne", "<": "lt", ">": "gt"}
_PIECE_BYTES = 2**22

_experiments = sa.table("experiments", sa.column("id"), sa.column("spec", sa.JSON))
_PART = ("experiment", "first", "first_run", "stop_run")
_partials = sa.table("partials", *map(sa.column, (*_PART, "piece")), sa.column("data", sa.LargeBinary))


def upgrade() -> None:
    manifests = op.create_table(
        "manifests",
        sa.Column("experiment", sa.Text, sa.ForeignKey("experiments.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.add_column("summary", sa.Column("measures", sa.JSON))
    connection = op.get_bind()
    for id in connection.scalars(sa.select(_experiments.c.id)).all():
        spec = connection.scalar(sa.select(_experiments.c.spec).filter_by(id=id))
        connection.execute(manifests.insert(), {"experiment": id, "data": manifest_of(spec)})
    for part in connection.execute(sa.select(*_partials.c[_PART]).distinct()).mappings().all():
        pieces = sa.select(_partials.c.data).filter_by(**part).order_by("piece")
        data = _named_accumulators(b"".join(connection.scalars(pieces)))
        connection.execute(_partials.delete().filter_by(**part))
        for piece, start in enumerate(range(0, len(data), _PIECE_BYTES)):
            connection.execute(_partials.insert(), {**part, "piece": piece, "data": data[start : start + _PIECE_BYTES]})


def _named_accumulators(data: bytes) -> bytes:
    old, new = io.BytesIO(data), io.BytesIO()
    first_run, stop_run, runs, moments, differences, pulls, identified, keys, counts = (np.load(old) for _ in range(9))
    found = {(name, "Moments"): moments[..., place::4].transpose(1, 0, 2) for place, name in enumerate(_METRICS)}
    found["identified", "Sums"], found["share", "Sums"] = [identified[:, None]], [pulls]
    found["final regret", "Sketch"] = [1, keys, counts]
    for place, name in enumerate(_METRICS if differences.size else ()):
        found[f"{name} difference", "Moments"] = differences[..., [place]].transpose(1, 0, 2)
    for array in [(first_run, stop_run), runs, list(found), *(one for arrays in found.values() for one in arrays)]:
        np.save(new, np.asarray(array, order="C"))
    return new.getvalue()


def manifest_of(spec: dict[str, Any]) -> bytes:
    axes = {name: np.array(_values(axis), np.float64) for name, axis in spec["grid"].items()}
    shared = set(_axes_in([spec["bandit"], spec["feedback"]]))
    used = [shared | set(_axes_in(agent | {"name": None})) for agent in spec["agents"]]
    own = [tuple(name for name in axes if name in names) for names in used]
    sweeps = {names: _sweep(spec, {name: axes[name] for name in names}) for names in own}
    counts = {names: _arms(spec["bandit"], values, kept)[kept] for names, (_, kept, values) in sweeps.items()}
    arms = np.concatenate([counts[names] for names in own])
    manifest = _part(
        "Manifest",
        grid=_part(
            "CellLabels",
            agents=[agent["name"] for agent in spec["agents"]],
            axes=_mapping(axes),
            sweeps=[_part("Sweep", dimensions=dimensions, kept=kept) for dimensions, kept, _ in sweeps.values()],
            agent_sweeps=[list(sweeps).index(names) for names in own],
        ),
        tables=_mapping(_tables(spec, _recorded_steps(spec, len(arms)), arms)),
        exact=spec["method"] == "exact",
        baseline=spec.get("compare", {}).get("baseline"),
        precision=spec.get("precision", {}).get("metric"),
        rewards=_rewards(spec["bandit"]),
    )
    stream, numbers = io.BytesIO(), count()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def save(array: Any) -> dict[str, str]:
            with archive.open(name := f"{next(numbers)}.npy", "w", force_zip64=True) as file:
                np.save(file, array)
            return {"type": "array", "file": name}

        archive.writestr("manifest.json", json.dumps(manifest, default=save))
    return stream.getvalue()


def _part(type: str, **fields: Any) -> dict[str, Any]:
    return {"type": type, "fields": fields}


def _mapping(members: dict[str, Any]) -> dict[str, Any]:
    return {"type": "dict", "fields": members}


def _tables(spec: dict[str, Any], steps: Any, arms: Any) -> dict[str, Any]:
    def column(title: str, kind: str, **more: Any) -> Any:
        return _part("Column", title=title, kind=kind, **more)

    def estimate(name: str, title: str, kind: str) -> dict[str, Any]:
        return {name: column(title, kind, **_TRAITS[name]), f"{name}_se": column(f"{title}, standard error", "error")}

    def table(key: str, values: dict[str, Any], sizes: Any, groups: Any = None, **labels: Any) -> Any:
        described = _part("Key", sizes=np.array(sizes), groups=groups, labels=_mapping(labels))
        return _part("Table", keys=_mapping({key: described}), values=_mapping(values))

    curves = {"runs": column("Runs used", "whole")}
    for name, title in _METRICS.items():
        curves |= estimate(name, title, "mean")
    sampled = estimate("identified", "Best arm identified", "proportion")
    sampled |= {f"regret_p{level}": column(title, "percentile") for level, title in _PERCENTILES.items()}
    sizes, groups = np.unique(arms, return_inverse=True)
    tables = {
        "summary": table("step", curves | ({} if spec["method"] == "exact" else sampled), [1], step=steps[None, -1:]),
        "curves": table("step", curves, [len(steps)], step=steps[None]),
        "arms": table("arm", {"share": column("Share of pulls", "mean", is_share=True, per_step=True)}, sizes, groups),
    }
    if "compare" in spec:
        values = {"difference": column("Difference", "mean"), "se": column("Standard error", "error")}
        values["low"], values["high"] = (
            column(f"{end} end of the 95% interval", "bound") for end in ("Lower", "Upper")
        )
        metrics = _part("Coded", codes=np.arange(4)[None], names=list(_METRICS))
        tables["comparison"] = table("metric", values, [4], metric=metrics)
    return tables


def _axes_in(part: Any) -> Iterator[str]:
    if isinstance(part, str) and part.startswith("$"):
        yield part[1:]
    elif isinstance(part, dict | list):
        for member in part.values() if isinstance(part, dict) else part:
            yield from _axes_in(member)


def _values(axis: Any) -> list[float]:
    if isinstance(axis, list):
        return axis
    low, high = Fraction(str(axis["min"])), Fraction(str(axis["max"]))
    size = axis.get("count") or int((high - low) / Fraction(str(axis["step"]))) + 1
    if axis["scale"] == "log":
        return _log_spaced(axis["min"], axis["max"], size)
    return [float(low + (high - low) * index / max(1, size - 1)) for index in range(size)]


def _log_spaced(low: float, high: float, size: int) -> list[float]:
    fine, coarse = Context(prec=34), Context(prec=12)
    first, last = fine.create_decimal(str(low)), fine.create_decimal(str(high))
    factor = fine.power(fine.divide(last, first), fine.divide(1, max(1, size - 1)))
    return [float(coarse.plus(value)) for value in accumulate(repeat(factor, size - 1), fine.multiply, initial=first)]


def _sweep(spec: dict[str, Any], axes: dict[str, Any]) -> tuple[list[list[str]], Any, dict[str, Any]]:
    """The dimensions, which of their combinations pass `where`, and each axis's values, shaped to broadcast."""
    linked = {name: {name} for name in spec["grid"]}
    for names in spec["zip"]:
        together = set().union(*(linked[name] for name in names))
        linked |= dict.fromkeys(together, together)
    dimensions = [*map(list, dict.fromkeys(tuple(other for other in axes if other in linked[name]) for name in axes))]
    places = np.ix_(*(np.arange(len(axes[first])) for first, *_ in dimensions))
    values = {name: axes[name][at] for names, at in zip(dimensions, places, strict=True) for name in names}
    kept = np.ones([at.size for at in places], bool)
    for condition in spec["where"]:
        parts = [part.strip().removeprefix("$") for part in re.split(f"({'|'.join(_OPERATORS)})", condition)]
        if all(term in axes for term in parts[::2] if term.isidentifier()):
            terms = [values[term] if term in axes else float(term) for term in parts[::2]]
            for symbol, pair in zip(parts[1::2], pairwise(terms), strict=True):
                kept &= getattr(operator, _OPERATORS[symbol])(*pair)
    return dimensions, kept, values


def _arms(bandit: dict[str, Any], values: dict[str, Any], kept: Any) -> Any:
    def size(family: Any) -> int:
        """How many arms the lists of a family make. Those of `discrete` describe one arm."""
        if isinstance(family, dict) and family["family"] != "discrete":
            return max(len(one) if isinstance(one, list) else size(one) for one in family.values())
        return 1

    counts = ((size(entry), entry.get("count", 1)) for entry in bandit["arms"])
    total = sum(each * (values[times[1:]] if isinstance(times, str) else times) for each, times in counts)
    return np.broadcast_to(np.asarray(total, np.int64), kept.shape)


def _rewards(bandit: dict[str, Any]) -> list[float]:
    """Bounds that follow from the families alone."""
    families = {entry["family"] for epoch in [bandit, *bandit.get("changes", ())] for entry in epoch["arms"]}
    if families & {"constant", "discrete", "gaussian", "uniform"}:
        return [-math.inf, math.inf]
    return [0.0, 1.0 if families <= {"bernoulli", "beta"} else math.inf]


def _recorded_steps(spec: dict[str, Any], cells: int) -> Any:
    record, last = spec.get("record") or {"points": max(1, 1_000_000 // cells), "scale": "linear"}, spec["steps"]
    if "every" in record:
        return np.append(np.arange(min(record["every"], last), last, min(record["every"], last)), last)
    if "steps" in record:
        return np.unique([*record["steps"], last])
    if record["scale"] == "log":
        return np.union1d(np.rint(_log_spaced(1, last, record["points"])[:-1]).astype(np.int64), [last])
    size = min(record["points"], last)
    points = np.arange(1, size + 1)
    return points * (last // size) - (-points * (last % size) // size)
