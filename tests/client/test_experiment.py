"""The handle, embedded and remote."""

import pandas as pd
import pytest

import banditgrid
from tests.client.support import certain, failing, with_formula
from tests.support.studies import endless, study


@pytest.fixture
def running(client):
    experiment = client.submit(endless())
    yield experiment
    experiment.delete()


def test_summary_has_a_row_for_each_cell(finished):
    summary = finished.summary()
    assert summary[["agent", "left", "step", "runs", "optimal", "regret"]].to_numpy().tolist() == [
        ["first", 0, 10, 64, 0, 10],
        ["first", 1, 10, 64, 1, 0],
        ["last", 0, 10, 64, 1, 0],
        ["last", 1, 10, 64, 1, 0],
    ]
    assert summary.attrs == {"experiment": finished.id, "seed": 1, "complete": True}
    assert (finished.status, finished.progress, finished.name) == ("succeeded", 1, "Certain")


def test_agent_and_filters_pick_rows(finished):
    assert finished.curves("first", ["left==0", "step>7"])["regret"].tolist() == [8, 9, 10]
    assert finished.arms("last", "left==0")["share"].tolist() == [0, 1]
    nothing = finished.curves(filters="left==0.5")
    assert nothing.empty and nothing.columns.equals(finished.curves().columns)


def test_replay_gives_one_game(finished):
    game = finished.replay(3, "last", "left==0", steps=2)
    columns = ["step", "arm", "reward", "true_mean_0", "true_mean_1"]
    assert game[columns].to_numpy().tolist() == [[1, 1, 1, 0, 1], [2, 1, 1, 0, 1]]
    assert game.attrs == {"agent": "last", "axes": {"left": 0}, "run": 3}


def test_a_trials_replay_has_a_row_for_each_look(client):
    trial = client.submit(certain(looks={"every": 4})).replay(3, "last", "left==0", steps=5)
    columns = ["step", "share_1", "pulls_0", "pulls_1", "reward_1", "n_1", "active_0"]
    assert trial[columns].to_numpy().tolist() == [[4, 1, 0, 4, 4, 4, 1], [8, 1, 0, 4, 4, 8, 1]]


def test_compare_uses_the_specs_baseline(client):
    differences = client.submit(certain(compare={"baseline": "last"})).compare(filters="metric==regret")
    assert differences[["agent", "left", "difference"]].to_numpy().tolist() == [["first", 0, 10], ["first", 1, 0]]


def test_compare_with_another_baseline_plays_again_once(client, finished):
    with pytest.raises(banditgrid.QueryError, match="name a baseline among 'first', 'last'"):
        finished.compare()
    with pytest.raises(banditgrid.SpecError, match="no agent is named 'frist'"):
        finished.compare("frist")
    assert finished.compare("first", filters="metric==regret")["difference"].tolist() == [-10, 0]
    again = finished.against("first")
    assert again.id == finished.against("first").id != finished.id
    assert again.curves().equals(finished.curves())


def test_plot_gives_a_figure_of_the_results(finished, tmp_path):
    finished.plot("curves", metric="regret", filters="left==0").save(tmp_path / "regret.svg")
    drawing = (tmp_path / "regret.svg").read_text().lower()
    assert all(word in drawing for word in ("<svg", "regret", "first", "last"))
    with pytest.raises(banditgrid.QueryError, match="regert"):
        finished.plot(metric="regert")


def test_embedded_and_remote_give_the_same_frames(embedded_api):
    spec = study(seed=None)
    here = banditgrid.run(spec)
    with banditgrid.Client(embedded_api.url) as client:
        there = client.submit(here.spec)
        assert type(here) is type(there) is banditgrid.Experiment
        for read in (banditgrid.Experiment.summary, banditgrid.Experiment.curves, banditgrid.Experiment.arms):
            pd.testing.assert_frame_equal(read(here), read(there), check_exact=True)
        pd.testing.assert_frame_equal(here.replay(1, filters="left==0.3"), there.replay(1, filters="left==0.3"))


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ({"table": "sumary"}, "unknown table 'sumary'"),
        ({"table": "comparison"}, "`compare`"),
        ({"agent": "nobody"}, "unknown agent 'nobody'"),
        ({"filters": "lfet==1"}, "unknown column 'lfet'"),
        ({"filters": "left=1"}, "left=1"),
    ],
)
def test_a_bad_query_is_refused_without_waiting(running, query, complaint):
    with pytest.raises(banditgrid.QueryError, match=complaint):
        running.to_arrow(**query)


def test_timeout_cancel_and_resume(running):
    with pytest.raises(TimeoutError):
        running.wait(timeout=0.05)
    assert running.cancel().status == "cancelled"
    with pytest.raises(banditgrid.ExperimentCancelled):
        running.summary()
    assert running.summary(partial=True).attrs["complete"] is False
    assert running.resume().status in ("queued", "running")


def test_a_handle_outlives_its_clients_block(client):
    with client:
        experiment = client.submit(certain(runs=10**6))
    assert experiment.wait(timeout=120).summary()["regret"].tolist() == [10, 0, 0, 0]


def test_list_get_and_delete(client):
    older, newer = (client.submit(certain(name=name)).wait() for name in ("older", "newer"))
    assert [record.name for record in client.list(2, "succeeded")] == ["newer", "older"]
    assert client.get(older.id).spec == older.spec
    client.delete(newer.id)
    for use in (newer.summary, newer.info, newer.delete):
        with pytest.raises(banditgrid.NotFound):
            use()


@pytest.mark.parametrize("id", ["", "..", "a/b", "a?b", "é", "0" * 13])
def test_an_unknown_id_is_not_found(client, id):
    with pytest.raises(banditgrid.NotFound):
        client.get(id)


def test_a_key_makes_one_experiment(client):
    key, spec = "première étude / 1", certain(seed=None)
    assert client.submit(spec, idempotency_key=key).id == client.submit(spec, idempotency_key=key).id
    with pytest.raises(banditgrid.QueryError, match=r"(?i)key"):
        client.submit(certain(steps=11), idempotency_key=key)
    with pytest.raises(banditgrid.QueryError, match="key"):
        client.submit(spec, idempotency_key="")  # as a script's unset variable gives


def test_estimate_counts_and_offers_the_exact_method(client):
    cost = client.estimate(certain())
    assert (cost.cells, cost.pulls, cost.exact_possible) == (4, 4 * 64 * 10, True)


def test_the_exact_method(client):
    # The first pull is either arm. Greedy then keeps an arm that paid, and tosses again after a zero.
    spec = study(method="exact", runs=None, steps=2, grid={"left": [0.2]}, agents=[{"policy": "greedy"}])
    curves = client.submit(spec).curves()
    assert curves["optimal"].tolist() == pytest.approx([0.5, (0.5 + 0.5 / 2) / 2 + 0.8 / 2 / 2], abs=1e-12)
    assert curves["runs"].isna().all() and (curves["optimal_se"] == 0).all()


def test_a_formula(client):
    # Each arm is tried once, and from then on this pulls the worse one.
    assert client.submit(with_formula("-mean")).summary()["regret"].tolist() == [9, 0]
    with pytest.raises(banditgrid.ExperimentFailed, match="NaN"):
        client.submit(failing()).summary()


def test_runs_until_precise(client):
    # The first pull is best with probability 1/2, so the error is 0.5 / sqrt(runs): below 0.01 from 2,500 on.
    experiment = client.submit(study(runs=10**6, steps=1, precision={"metric": "optimal", "se": 0.01}))
    assert experiment.summary()["runs"].tolist() == [4096, 4096]
    assert experiment.progress == 1
