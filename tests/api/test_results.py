"""However rows were cut into pages, they come out in order, filtered as plain Python would."""

import operator
import subprocess
import sys
from itertools import chain, count, product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import delete, insert

from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import validate
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from banditgrid.store import schema
from banditgrid.store.database import Database
from banditgrid.store.errors import NotFound
from banditgrid.store.pages import BAND_ROWS, PAGE_ROWS, Pages, encode
from banditgrid.store.reading.results import Results
from tests.api.support import SMALL

CELLS = [*product(["hopeful"], [0, 1], [0.5, 1]), *product(["=1+1"], [0, 1], [None])]
COLUMNS = ["agent", "left", "guess", "step", "regret"]
CURVES = [
    dict(zip(COLUMNS, (*cell, step, row), strict=True)) for row, (cell, step) in enumerate(product(CELLS, range(1, 6)))
]
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
OPERATORS["!="] = operator.ne


class Stored:
    """An experiment whose curves a test replaces: every value in a row is that row's number."""

    def __init__(self, service, spec):
        self.service = service
        self.database = Database(None, service.settings.home)
        self.id = service.submit(validate(spec)).id
        assert service.wait(self.id, 55).status == "succeeded"
        self.plan = service.plan(self.id)

    def store(self, pages):
        with self.database.writing() as connection:
            connection.execute(delete(schema.pages).filter_by(experiment=self.id, result="curves"))
            for numbers in pages:
                rows = {"row": np.array(numbers)} | dict.fromkeys(self.plan.tables["curves"].values, np.array(numbers))
                for record in encode(self.id, "curves", rows):
                    connection.execute(insert(schema.pages).values(record))

    def results(self, **changes):
        experiment = self.service.get(self.id).model_copy(update=changes)
        return Results(experiment, self.plan.manifest, Pages(self.database, self.id), Limits(), lambda: self.plan)


def pages_read(monkeypatch):
    read, pages = Pages.read, []
    monkeypatch.setattr(Pages, "read", lambda *call: pages.extend(call[2]) or read(*call))
    return pages


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(Settings(home=tmp_path_factory.mktemp("results"), threads=1)) as service:
        yield service


@pytest.fixture(scope="module")
def stored(service):
    return Stored(service, SMALL)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(
    page_of=st.lists(st.integers(-1, 5), min_size=len(CURVES), max_size=len(CURVES)),
    agent=st.sampled_from([None, "hopeful", "=1+1"]),
    filters=st.lists(
        st.tuples(st.sampled_from(COLUMNS[1:]), st.sampled_from(list(OPERATORS)), st.sampled_from([0, 0.5, 1, 3, 17])),
        max_size=2,
    ),
    limit=st.integers(1, 12),
    at_once=st.integers(1, 6),
)
def test_any_cutting_reads_the_same(stored, page_of, agent, filters, limit, at_once):
    """Page -1 stands for rows that are not finished."""
    stored.store([row for row, page in enumerate(page_of) if page == wanted] for wanted in set(page_of) - {-1})
    expected = [
        row
        for row, page in zip(CURVES, page_of, strict=True)
        if page >= 0 and agent in (None, row["agent"])
        if all(row[name] is not None and OPERATORS[op](row[name], value) for name, op, value in filters)
    ]
    texts = ["".join(map(str, one)) for one in filters]
    results = stored.results()
    with patch("banditgrid.store.reading.results._PAGES_AT_ONCE", at_once):
        assert results.read("curves", agent, texts).read_all().select(COLUMNS).to_pylist() == expected
    cursor = None
    for start in count(0, limit):
        page, cursor = results.page("curves", agent, texts, limit, cursor)
        assert page.select(COLUMNS).to_pylist() == expected[start : start + limit]
        assert (cursor is None) == (start + limit >= len(expected))
        if cursor is None:
            break


def test_given_cells_narrow_a_query(stored):
    stored.store([range(30)])
    rows = stored.results().read("curves", filters=["step==1", "left==1"], cells=np.array([5, 0, 2])).read_all()
    assert rows["regret"].to_pylist() == [10, 25]


def test_a_walk_that_began_early_does_not_end_as_complete(stored):
    stored.store([range(10, 30)])
    _, cursor = stored.results(status="running").page("curves", None, [], 15, None)
    stored.store([range(30)])
    page, cursor = stored.results().page("curves", None, [], 15, cursor)
    assert (page.num_rows, cursor, page.schema.metadata[b"banditgrid.complete"]) == (5, None, b"false")


def test_only_the_pages_of_the_chosen_cells_are_read_and_only_when_due(service, monkeypatch):
    long = Stored(service, SMALL | {"runs": 1, "steps": PAGE_ROWS})
    long.store([range(6 * PAGE_ROWS)])
    pages = pages_read(monkeypatch)
    batches = long.results().read("curves", filters=["left==1"])
    assert pages == []
    assert next(batches)["regret"][0].as_py() == 2 * PAGE_ROWS
    assert [page.first_row // PAGE_ROWS for page in pages] == [2]
    assert batches.read_all().num_rows == 2 * PAGE_ROWS
    assert [page.first_row // PAGE_ROWS for page in pages] == [2, 3, 5]


def test_chunks_whose_rows_lie_far_apart_are_read_a_band_at_a_time(service, monkeypatch):
    """As under `compare`, each chunk has a few rows of every agent."""
    wide = Stored(service, SMALL)
    steps = BAND_ROWS // 4
    wide.plan = Plan(validate(SMALL | {"steps": steps, "record": {"every": 1}}))
    chunks = [[chunk, 5 * steps + chunk] for chunk in range(600)]
    wide.store(chunks)
    assert wide.results().read("curves").read_all()["regret"].to_pylist() == sorted(chain(*chunks))
    pages = pages_read(monkeypatch)
    assert wide.results().read("curves", "=1+1", ["left==1"]).read_all().num_rows == 600
    assert sum(page.rows for page in pages) == 600


def test_an_experiment_deleted_meanwhile_is_an_error_and_not_an_empty_table(service):
    doomed = Stored(service, SMALL)
    results = doomed.results()
    begun = results.read("curves")
    service.delete(doomed.id)
    with pytest.raises(NotFound):
        begun.read_all()
    with pytest.raises(NotFound):
        results.read("curves")


def test_exporting_does_not_import_pandas(stored):
    script = f"""
import pathlib, sys
from banditgrid.store.reading.export import export
from banditgrid.service.service import Service, Settings
results = Service(Settings(home=pathlib.Path(sys.argv[1]))).results("{stored.id}")
assert all(b"".join(export(format, results.read("summary"))) for format in ("csv", "json", "parquet"))
print("pandas" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script, stored.service.settings.home], text=True) == "False\n"
