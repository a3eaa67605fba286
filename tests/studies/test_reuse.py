import pytest

import banditgrid
from banditgrid.core.planning import recording
from tests.studies.support import GREEDY, UCB, assert_same, coins

MORE_LEFT = {"left": [0.4, 0.3, 0.2], "e": [0.1, 0.3]}
MORE_E = {"left": [0.2, 0.4], "e": [0.1, 0.2, 0.3]}
PAIRED = {"compare": {"baseline": "ucb"}}
PRECISE = {"runs": 8192, "precision": {"metric": "regret", "se": 0.035}}
FLAGS = {"record": {"shares": True, "runs": True, "points": 4}}
EXACT = {"method": "exact", "runs": None}


def counted(values, **changes):
    """Cells with other numbers of arms and of steps, so that rows are numbered in other ways."""
    bandit = {"arms": [{"family": "bernoulli", "p": 0.4, "count": "$k"}]}
    return {"grid": {"k": values}, "steps": "5 * $k", "bandit": bandit, "agents": [UCB], "record": {"shares": True}}


def test_only_what_is_new_is_played_and_the_source_can_go(client):
    source = client.submit(coins(**PAIRED, **FLAGS)).wait()
    spec = coins(grid=MORE_LEFT, **PAIRED, **FLAGS)
    extended = client.submit({key: value for key, value in spec.items() if key != "seed"}, reuse=source.id)
    source.delete()
    assert (extended.origin.cells, extended.origin.imported, extended.origin.obstacles) == (6, False, [])
    assert_same(extended, client.submit(spec))
    assert extended.info().progress.pulls_done == extended.info().progress.pulls_total == 3 * 200 * 20


@pytest.mark.parametrize(
    ("old", "new", "reused", "obstacle"),
    [
        ({}, {}, 6, None),
        ({"agents": [GREEDY]}, {}, 4, None),
        ({}, {"agents": [UCB | {"name": "a"}, GREEDY, UCB | {"name": "b"}]}, 8, None),
        ({}, {"grid": {"left": [0.4]}, "agents": [GREEDY | {"epsilon": 0.3}]}, 1, None),
        ({}, {"where": ["e < left"], "grid": MORE_E}, 5, None),
        ({}, {"agents": [GREEDY | {"ties": "first"}, UCB]}, 2, None),
        (
            {"agents": [GREEDY | {"epsilon": "$e / 2"}]},
            {"agents": [GREEDY | {"epsilon": "$e / 2"}], "grid": MORE_E},
            4,
            None,
        ),
        (counted([3, 4]), counted([5, 3]), 1, None),
        (counted([5, 3]), counted([3, 4]), 1, None),
        (EXACT | PAIRED, EXACT | PAIRED | {"grid": MORE_E}, 6, None),
        (PAIRED, PAIRED | {"grid": MORE_E}, 6, None),
        (PAIRED | FLAGS, {"record": {"points": 4}}, 6, None),
        (PRECISE, PRECISE | {"grid": MORE_E}, 6, None),
        (PRECISE | PAIRED, PRECISE | PAIRED | {"grid": MORE_LEFT}, 6, None),
        (PRECISE | PAIRED, PRECISE | PAIRED | {"grid": MORE_E}, 0, "stop together"),
        (PRECISE | PAIRED, PRECISE, 0, "stop together"),
        ({}, PAIRED, 2, "same baseline"),
        (PAIRED, PAIRED | {"agents": [GREEDY, UCB | {"ties": "last"}]}, 0, "same baseline"),
        ({}, {"seed": 4}, 0, "`seed` differs"),
        ({}, {"runs": 201}, 0, "`runs` differs"),
        ({}, {"feedback": {"delay": 0, "batch": 2}}, 0, "`feedback` differs"),
        ({"engine_version": 1}, {}, 0, "`engine_version` is 1"),
        ({"engine_version": 1}, {"engine_version": 1}, 6, None),
        ({"record": {"points": 4}}, {}, 0, "other steps"),
        ({"record": {"points": 4}}, FLAGS, 0, "asked for less"),
        ({"record": {"points": 4, "average": True}}, {"record": {"points": 4}}, 0, "average"),
    ],
)
def test_the_bits_are_those_of_a_fresh_run(local, caplog, old, new, reused, obstacle):
    extended = local.submit(coins(**new), reuse=local.submit(coins(**old)).wait())
    assert extended.origin.cells == reused
    assert obstacle in caplog.text if obstacle else not extended.origin.obstacles
    assert_same(extended, local.submit(coins(**new)))


def test_a_larger_grid_keeps_the_default_steps_of_its_source(local, monkeypatch):
    monkeypatch.setattr(recording, "DEFAULT_ROWS", 60)
    experiment = local.submit(coins()).wait()
    for grid, reused in (MORE_LEFT, 6), (MORE_LEFT | {"e": [0.1, 0.2, 0.3]}, 9):
        experiment = local.submit(coins(grid=grid), reuse=experiment).wait()
        assert (experiment.origin.cells, experiment.spec["record"]["points"]) == (reused, 10)
    assert_same(experiment, local.submit(experiment.spec))


PLUG_IN = """
from typing import Literal
from banditgrid.core.toolkit import Policy

class Mine(Policy):
    policy: Literal["mine"]

    def choose(self, agent):
        return agent.any_arm()
"""


def test_a_changed_plug_in_is_played_again_and_the_others_are_not(local, install):
    spec = coins(agents=[GREEDY, {"policy": "mine"}])
    install("my_policy", PLUG_IN, "Mine")
    source = local.submit(spec).wait()
    assert local.submit(spec, reuse=source).origin.cells == 6
    local.close()  # its worker knows the plug-ins that it started with
    install("my_policy", PLUG_IN + "# changed\n", "Mine")
    origin = local.submit(spec, reuse=source).wait().origin
    assert (origin.cells, origin.obstacles) == (4, ["the source of its policy 'mine' differs"])


def test_a_source_with_no_finished_cell_gives_none(local):
    spec = coins(runs=10**9)
    source = local.submit(spec).cancel()
    assert local.submit(spec, reuse=source).cancel().origin.cells == 0
    with pytest.raises(banditgrid.NotFound):
        local.submit(spec, reuse="e0")


def test_the_command_says_what_it_reuses(cli, save):
    cli("run", save(coins()))
    assert "6 cells reused from e" in cli("run", save(coins(grid=MORE_E)), "--reuse", "last").err
    assert "6 cells reused from e" in cli("status", "last").out
