"""All work that is left has a row in `chunks`, progress counts modelled work, and workers name their device."""

import io
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_FIRST_ROUND = 1024


def upgrade() -> None:
    op.add_column("workers", sa.Column("device", sa.Text, nullable=False, server_default="cpu"))
    op.add_column("workers", sa.Column("power", sa.Double, nullable=False, server_default="1"))
    for name in ("share", "done"):
        op.add_column("chunks", sa.Column(name, sa.Double, nullable=False, server_default="0"))
    # In place of a new column, which SQLite would put behind the long spec.
    op.alter_column("experiments", "chunk_seconds", new_column_name="share_cut")

    connection = op.get_bind()
    tables = sa.MetaData()
    tables.reflect(connection, only=["experiments", "chunks", "ranges", "partials", "pages"])
    experiments = tables.tables["experiments"]
    uncut = sa.select(*experiments.c["id", "spec", "cells"]).where(
        experiments.c.chunks_cut < experiments.c.chunks_total
    )
    for experiment in connection.execute(uncut).all():
        _add_uncut_work(connection, tables, experiment)

    # The model of costs is not at hand here, so every pull of a stored experiment counts the same.
    op.execute("UPDATE experiments SET share_cut = 1.0 * pulls_cut / pulls_total")
    op.execute("""
        UPDATE chunks SET
            share = 1.0 * pulls / (SELECT pulls_total FROM experiments WHERE experiments.id = chunks.experiment),
            done = CASE WHEN pulls > 0 THEN 1.0 * pulls_done / pulls ELSE 0 END
    """)
    op.drop_column("chunks", "pulls_done")
    for name in ("chunk_threads", "chunks_total", "chunks_cut"):
        op.drop_column("experiments", name)


def _add_uncut_work(connection: sa.Connection, tables: sa.MetaData, experiment: sa.Row[Any]) -> None:
    """Chunks were cut in order. So the cells that are finished or begun come first, and only the last lack runs."""
    experiments, chunks, ranges, partials, pages = (
        tables.tables[name] for name in ("experiments", "chunks", "ranges", "partials", "pages")
    )
    spec, own = experiment.spec, {"experiment": experiment.id}
    runs = 1 if spec["method"] == "exact" else spec["runs"]
    goal = min(runs, _FIRST_ROUND) if "precision" in spec else runs

    stops, runs_cut = {}, {}
    for first, runs_done in connection.execute(sa.select(*ranges.c["first", "runs_done"]).filter_by(**own)).all():
        part = io.BytesIO(
            connection.scalars(sa.select(partials.c.data).filter_by(**own, first=first, piece=0).limit(1)).one()
        )
        _, runs_by_cell = np.load(part), np.load(part)
        stops[first], runs_cut[first] = first + len(runs_by_cell), runs_done
    for chunk in connection.execute(sa.select(chunks).filter_by(**own)).all():
        stops[chunk.first] = chunk.stop
        runs_cut[chunk.first] = runs_cut.get(chunk.first, 0) + chunk.stop_run - chunk.first_run
    finished = connection.scalar(sa.select(sa.func.sum(pages.c.rows)).filter_by(**own, result="summary")) or 0
    begun = finished + sum(stop - first for first, stop in stops.items())

    for first, stop, first_run in [*((one, stops[one], runs_cut[one]) for one in stops), (begun, experiment.cells, 0)]:
        if (pulls := (stop - first) * (goal - first_run) * spec["steps"]) > 0:
            place = {"first": first, "stop": stop, "first_run": first_run, "stop_run": goal, "goal": goal}
            rest = {"active": b"", "pulls": pulls, "pulls_done": 0, "state": "pending", "attempts": 0}
            connection.execute(chunks.insert().values(own | place | rest))
            more = experiments.update().values(pulls_cut=experiments.c.pulls_cut + pulls)
            connection.execute(more.filter_by(id=experiment.id))
