"""Games that a rule ends, held against the rule applied by hand to the replays of an agent that never stops."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr

from banditgrid.core.drivers.control import Control
from banditgrid.core.running.chunks import first_round, work
from banditgrid.core.running.rounds import play
from tests.core.support import (
    STANDARD,
    UNIFORM,
    assert_same_bits,
    coins,
    constants,
    games,
    planned,
    refusal,
    run,
    spec,
)

DELTA = 0.2
RULE = {"stop": {"rule": "glr", "delta": DELTA}}
STOPPER = UNIFORM | RULE | {"name": "stopper", "ties": "first"}
FRACTIONS = [{"family": "beta", "a": [2, 4, 9], "b": 4}]


def kl(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def sample(pulls, rewards, arms):
    n = np.bincount(pulls, minlength=arms)
    with np.errstate(invalid="ignore"):
        return n, np.bincount(pulls, rewards, arms) / n


def by_hand(pulls, rewards, means, sign, known_by):
    """One run's decision, and what each of its steps counts. `means` are by step and arm."""
    steps, arms = means.shape
    for size in range(1, steps + 1):
        n, q = sample(pulls[: known_by(size)], rewards[: known_by(size)], arms)
        choice = np.argmax(sign * np.nan_to_num(q))
        pooled = (n[choice] * q[choice] + n * q) / np.maximum(n[choice] + n, 1)
        evidence = np.delete(n[choice] * kl(q[choice], pooled) + n * kl(q, pooled), choice).min()
        if stopped := n.all() and evidence > np.log((np.log(n.sum()) + 1) / DELTA):
            break
    n, q = sample(pulls[:size], rewards[:size], arms)
    merits, error, later = sign * means, q - means[size - 1], np.arange(steps) >= size
    spread = np.array([rewards[:size][pulls[:size] == arm].std(ddof=1) for arm in range(arms)])
    pulled = np.where(later, choice, pulls)
    gaps = merits.max(1) - merits[np.arange(steps), pulled]
    right = merits[size - 1].argmax() == choice
    return {
        "size": size,
        "stopped": stopped & (np.arange(1, steps + 1) >= size),
        "correct": stopped & right & (np.arange(1, steps + 1) >= size),
        "wrong": stopped & (not right) & (np.arange(1, steps + 1) >= size),
        "optimal": gaps == 0,
        "reward": np.where(later, means[:, choice], rewards),
        "regret": gaps.cumsum(),
        "lift_bias": sign * (error[choice] - error[1]) if stopped and choice != 1 else np.nan,
        "pulls": n,
        "won": stopped & (np.arange(arms) == choice),
        "chosen": np.arange(arms) == choice,
        "bias": np.where(n > 1, error, np.nan),
        "coverage": np.where(n > 1, abs(error) <= 1.96 * spread / np.sqrt(n), np.nan),
        "share": np.bincount(pulled, minlength=arms) / steps,
    }


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("arms", "world", "feedback"),
    [
        (coins(0.75, 0.3, 0.4), {}, {}),
        (
            FRACTIONS,
            {"best": "lowest", "changes": [{"at": 150, "arms": [FRACTIONS[0] | {"b": 12}]}]},
            {"batch": 4, "delay": 7},
        ),
    ],
)
def test_every_outcome_follows_from_the_pulls_and_rewards(arms, world, feedback):
    steps, runs, sign = 600 if feedback else 150, 24, -1 if world else 1
    batch, delay = feedback.get("batch", 1), feedback.get("delay", 0)
    data = spec(arms, STOPPER, UNIFORM, world=world | {"control": 1}, feedback=feedback, steps=steps, runs=runs)
    endless = games(data, cell=1)
    found = [
        by_hand(*one, sign, lambda step: max(0, step // batch * batch - delay))
        for one in zip(endless.pulls, endless.rewards, endless.true_means, strict=True)
    ]
    assert 0 < sum(one["size"] < steps for one in found) < runs
    tables = {name: rows[rows.agent == "stopper"] for name, rows in run(data).items()}
    for name in found[0]:
        rows = tables["arms" if name in tables["arms"] else "curves" if name in tables["curves"] else "summary"]
        values = pd.DataFrame([one[name] for one in found], dtype=float)
        np.testing.assert_allclose(rows[name], values.mean(), atol=1e-9, err_msg=name)
        if name != "share":
            np.testing.assert_allclose(rows[f"{name}_se"], values.sem(), atol=1e-7, err_msg=name)
    earned = np.mean([one["reward"].cumsum() for one in found], axis=0)
    np.testing.assert_allclose(tables["curves"].average_reward * tables["curves"].step, earned)
    assert tables["summary"].size_p50.item() == sorted(one["size"] for one in found)[runs // 2 - 1]


def test_an_agent_with_no_rule_keeps_its_values_beside_one_that_stops():
    arms, thompson = coins(0.75, 0.3, 0.4), {"policy": "thompson"}
    alone, beside = run(spec(arms, thompson, steps=150)), run(spec(arms, thompson, STOPPER, steps=150))
    for name, rows in alone.items():
        assert_same_bits(rows, beside[name].loc[beside[name].agent == "thompson", rows.columns])
    row = beside["summary"].iloc[0]
    assert (row["size"], row.stopped, row.correct, row.wrong) == (150, 0, 0, 0)
    assert np.isnan(row.lift_bias)
    assert list(beside["summary"].columns[3:10:2]) == ["stopped", "correct", "wrong", "size"]


# Arms that pay 1 and 0 in turn have a statistic of n ln 2 after an even n steps, and of 3 ln 3 - 2 ln 2 = 1.91 after 3.
# The threshold is 2.35 after 3 steps and 2.48 after 4, so every run stops at step 4.
IN_TURN = {"policy": "index", "formula": "-n", "ties": "first"} | RULE


def test_delta_may_depend_on_t():
    late = IN_TURN | {"stop": {"rule": "glr", "delta": "1e-30 if t < 10 else 0.2"}}
    assert list(run(spec(constants(0, 1), late, steps=40))["summary"]["size"]) == [10]


def test_the_steps_after_the_stop_take_no_time_and_go_to_the_choice():
    data = spec(constants(0, 1), IN_TURN, steps=10**9, runs=1000)  # played one by one, these would take hours
    tables = run(data, seconds=1e9)
    [row] = tables["summary"].itertuples()
    assert (row.size, row.correct, row.regret, row.average_reward) == (4, 1, 2, 1 - 2e-9)
    assert list(tables["arms"].share) == [2e-9, 1 - 2e-9]
    assert list(tables["curves"].stopped[:5]) == [0, 0, 0, 1, 1]
    assert list(tables["curves"].step[[999, 1000, 1900]]) == [1000, 1010, 10_100]

    plan, control = planned(data), Control()
    chunk = first_round(plan)
    play(plan, chunk, 1, control)
    assert control.work_done == pytest.approx(work(plan, chunk))


def test_a_replay_shows_the_choice_after_the_stop():
    game = games(spec(constants(0, 1), IN_TURN, steps=40), runs=[0])
    assert list(game.pulls[0]) == [0, 1, 0] + [1] * 37
    assert list(game.n[0, -1]) == [2, 2]


def test_skipping_steps_changes_no_value():
    data = spec([{"family": "bernoulli", "p": ["$p", 0.3, 0.4]}], STOPPER, steps=3000, runs=300)
    beside_a_cell_that_plays_on = run(data | {"grid": {"p": [0.75, 0.4]}})["summary"]
    sparse = run(data | {"grid": {"p": [0.75]}, "record": {"steps": [700]}}, threads=2, seconds=1e-4)["summary"]
    assert_same_bits(sparse, beside_a_cell_that_plays_on[:1])
    assert sparse.stopped.item() == 1 > beside_a_cell_that_plays_on.stopped[1]


def test_pulls_of_replaced_arms_count_and_missing_arms_have_no_rows():
    arms = [{"family": "bernoulli", "p": {"family": "uniform", "low": 0, "high": 1}, "count": "$k"}]
    tables = run(spec(arms, STOPPER, world={"turnover": 0.02}, grid={"k": [3, 5]}, steps=300))
    sums = tables["arms"].groupby("k").agg({"arm": "count", "pulls": "sum", "share": "sum", "chosen": "sum"})
    np.testing.assert_allclose(sums, np.transpose([[3, 5], tables["summary"]["size"], [1, 1], [1, 1]]))


def test_compare_and_precision_take_the_decision():
    data = spec(coins(0.75, 0.3, 0.4), STOPPER, UNIFORM, steps=150, runs=10**5, compare={"baseline": "uniform"})
    tables = run(data | {"precision": {"metric": "correct", "se": 0.01}})
    row, differences = tables["summary"].iloc[0], tables["comparison"].set_index("metric")
    assert row.correct_se <= 0.01 < row.correct_se * np.sqrt(2)
    for name, baseline in {"stopped": 0, "correct": 0, "wrong": 0, "size": 150}.items():
        assert tuple(differences.loc[name, ["difference", "se"]]) == pytest.approx(
            (row[name] - baseline, row[f"{name}_se"])
        )


def test_a_name_is_reserved_only_where_it_is_a_column():
    data = spec([{"family": "bernoulli", "p": 0.5, "count": "$size"}], grid={"size": [2]})
    assert "size" in planned(data).grid.axes
    assert "cannot be named 'size'" in refusal(data | {"agents": [STOPPER]}).detail


@pytest.mark.parametrize(
    ("data", "pointer", "cause"),
    [
        (spec([STANDARD, STANDARD], STOPPER), "/agents/0/stop", "glr needs rewards between 0 and 1"),
        (spec(coins(0.5), STOPPER), "/agents/0/stop", "at least two arms"),
        (spec(None, STOPPER, method="exact"), "/method", "'stopper' can stop"),
    ],
)
def test_refusals(data, pointer, cause):
    problem = refusal(data)
    assert problem.pointer == pointer
    assert cause in problem.detail


def test_an_arm_that_was_never_tried_is_not_chosen_for_having_lost_nothing():
    data = spec(coins(0.5, 0.5), STOPPER | {"weights": [0, 1]}, world={"best": "lowest"}, steps=60)
    assert list(run(data)["arms"].chosen) == [0, 1]
