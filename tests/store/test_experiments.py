"""Accepting, listing and deleting, and the summary's SQL rows, on both databases."""

import gc
import re
import weakref

import pytest
from sqlalchemy import func, select, text, update

from banditgrid.core.errors import QueryError
from banditgrid.core.results.outcomes import STEP, Outcome
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import validate
from banditgrid.core.studies.game.study import GameStudy
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from banditgrid.store import experiments, schema, summary_rows
from banditgrid.store.errors import Incompatible, KeyReused, NotFound, TooManyUnfinished
from banditgrid.store.submissions import Submissions
from benchmarks.measure import example
from tests.core.support import page
from tests.support import studies
from tests.support.processes import until


@pytest.fixture
def service(database_url):
    with Service(Settings(database_url=database_url, threads=1, limits=Limits(unfinished=2))) as service:
        yield service


def run(service, spec):
    experiment = service.wait(service.submit(validate(spec)).id, 120)
    assert experiment.status == "succeeded", experiment.error
    return experiment


def test_pages_of_the_list_go_from_newest_to_oldest(service):
    ids = [run(service, studies.study()).id for _ in range(3)]
    first = service.list(limit=2)
    second = service.list(limit=2, cursor=first.next)
    assert ([each.id for each in first.items + second.items], second.next) == (ids[::-1], None)
    assert service.list(limit=3).next is None
    assert service.list(status="failed").items == []
    with pytest.raises(QueryError, match="cursor"):
        service.list(cursor="9" * 30)


def test_large_specs_shorten_a_page_and_none_is_skipped(service, monkeypatch):
    monkeypatch.setattr(experiments, "_LISTED_BYTES", 1)
    older, newer = (run(service, studies.study()).id for _ in range(2))
    first = service.list()
    second = service.list(cursor=first.next)
    assert [[each.id for each in page.items] for page in (first, second)] == [[newer], [older]]
    assert second.next is None


def test_an_experiment_of_another_engine_is_not_resumed_and_says_why(service, database):
    id = service.cancel(service.submit(validate(studies.endless())).id).id
    with database.writing() as connection:
        connection.execute(update(schema.experiments).values(engine_version=0))
    with pytest.raises(QueryError, match="engine version 0"):
        service.resume(id)
    assert service.get(id).status == "cancelled"


def test_an_experiment_of_another_engine_is_read_but_not_replayed(service, database):
    id = run(service, studies.study()).id
    with database.writing() as connection:
        connection.execute(update(schema.experiments).values(engine_version=0))
    with Service(service.settings) as upgraded:
        assert upgraded.results(id).read("summary").read_all().num_rows == 2
        with pytest.raises(QueryError, match="engine version 0"):
            upgraded.results(id).replay(0, None, ["left==0.3"])


def test_results_read_as_they_were_stored_whatever_the_register_has_become(service, monkeypatch):
    agents = [{"name": str(epsilon), "policy": "epsilon_greedy", "epsilon": epsilon} for epsilon in (0.1, 0.2)]
    id = run(service, studies.study(agents=agents, compare={"baseline": "0.1"})).id
    before = {table: service.results(id).read(table).read_all() for table in ("summary", "comparison")}
    outcomes = [Outcome("luck", "Luck", STEP), *reversed(service.plan(id).study.outcomes)]
    monkeypatch.setattr(GameStudy, "outcomes", outcomes)
    with Service(service.settings) as upgraded:
        assert all(upgraded.results(id).read(table).read_all() == rows for table, rows in before.items())


def test_an_outcome_with_no_sql_column_is_in_measures(service, database, monkeypatch):
    monkeypatch.setattr(summary_rows, "SUMMARY_MEASURES", schema.SUMMARY_MEASURES[2:])
    id = run(service, studies.study(runs=1, grid={"left": [0.5]})).id
    with database.reading() as connection:
        assert connection.scalar(select(schema.summary.c.measures).filter_by(experiment=id)) == {
            "optimal": 1,
            "optimal_se": None,
        }


def test_a_key_names_one_spec_and_is_honoured_even_when_the_service_is_full(service):
    spec, key = validate(studies.endless()), "any \0 text \ud800" * 999
    id = service.submit(spec, key).id
    service.submit(spec)
    with pytest.raises(TooManyUnfinished, match="BANDITGRID_MAX_UNFINISHED"):
        service.submit(spec)
    assert service.submit(spec, key).id == id
    with pytest.raises(KeyReused, match=id):
        service.submit(validate(studies.study()), key)
    assert len(service.list().items) == 2


@pytest.mark.parametrize("id", ["e123", "", "\0", "\ud800", "' OR 1=1 --"])
def test_an_unknown_id_is_not_found(service, id):
    for call in (service.get, service.cancel, service.delete, service.resume, service.results):
        with pytest.raises(NotFound):
            call(id)
    assert service.states([id]) == {}


def test_delete_leaves_nothing(service, database):
    service.delete(run(service, studies.study()).id)
    with database.reading() as connection:
        for table in schema.metadata.tables.values():
            assert table is schema.workers or connection.scalar(select(func.count()).select_from(table)) == 0


def test_pages_of_a_later_format_are_refused(service, database):
    id = run(service, studies.study()).id
    with database.writing() as connection:
        connection.execute(update(schema.pages).values(format=schema.FORMAT + 1))
    with pytest.raises(Incompatible, match="upgrade"):
        service.results(id).read("summary").read_all()


@pytest.mark.parametrize("changes", [{"runs": 1}, {"runs": 40}, {"method": "exact", "steps": 5}], ids=str)
def test_the_sql_rows_hold_the_summary(service, database, changes):
    agents = [
        {"name": 'ε\'); DROP "t"\\', "policy": "epsilon_greedy", "epsilon": "$epsilon"},
        {"name": "plain", "policy": "epsilon_greedy", "epsilon": 0.5},
    ]
    grid = {"left": [1e-07, 0.125, 1], "epsilon": [0, 0.07]}
    id = run(service, studies.study(grid=grid, agents=agents, **changes)).id
    expected = service.results(id).read("summary").read_all().to_pylist()
    with database.reading() as connection:
        rows = connection.execute(select(schema.summary).order_by("cell")).mappings().all()
        query = "SELECT count(*) FROM summary WHERE CAST(axes ->> 'epsilon' AS float) = 0.07"
        assert connection.scalar(text(query)) == 3
    assert len(rows) == 3 * 2 + 3
    for cell, (row, wanted) in enumerate(zip(rows, expected, strict=True)):
        assert (row["experiment"], row["cell"]) == (id, cell)
        assert row["axes"] == {axis: wanted[axis] for axis in grid if wanted[axis] is not None}
        assert all(row[name] == wanted.get(name) for name in ("agent", "step", "runs", *schema.SUMMARY_MEASURES))


def test_the_query_of_the_manual_ranks_the_testbed(service, database):
    """Over 1,000 steps, Sutton and Barto's figure 2.2 has 0.1 ahead of 0.01, and that ahead of greedy."""
    id = run(service, example("testbed")).id
    with database.reading() as connection:
        rows = connection.execute(text(re.search(r"```sql\n(.*?)```", page("results"), re.DOTALL)[1])).all()
    assert [(row.id, row.epsilon) for row in rows] == [(id, 0.1), (id, 0.01), (id, 0)]


def test_a_keyed_submit_succeeds_whenever_a_delete_meets_it(service, monkeypatch):
    spec, with_key = validate(studies.study()), Submissions._with_key
    first = service.submit(spec, "key").id
    monkeypatch.setattr(Submissions, "_with_key", lambda *call: service.delete(first) or with_key(*call))
    second = service.submit(spec, "key").id
    assert [each.id for each in service.list().items] == [second] != [first]
    monkeypatch.setattr(Submissions, "_with_key", lambda *call: (with_key(*call), service.delete(second))[0])
    assert service.submit(spec, "key").id == second


def test_a_deleted_experiment_leaves_the_memory(service):
    id = run(service, studies.study()).id
    kept = [weakref.ref(service.plan(id)), weakref.ref(service.results(id).manifest)]
    service.delete(id)
    until(lambda: gc.collect() >= 0 and not any(each() for each in kept), 10)


def test_a_very_long_game_takes_only_its_own_thread_and_those_behind_it_say_why_they_wait(database_url):
    def under_way(spec):
        id = service.submit(validate(spec)).id
        until(lambda: service.get(id).progress.pulls_done)
        return id

    with Service(Settings(database_url=database_url, threads=2)) as service:
        first = under_way(studies.one_long_game())
        run(service, studies.study())
        under_way(studies.one_long_game())
        last = service.submit(validate(studies.study()))
        assert last.waiting == "waiting for its turn: the workers are playing 2 other experiments"
        service.cancel(first)
        service.cancel(service.list(status="running").items[0].id)
        assert service.wait(last.id, 60).status == "succeeded"
