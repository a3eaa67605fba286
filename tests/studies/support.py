from banditgrid.core.errors import QueryError
from banditgrid.core.results.outcomes import TABLES

GREEDY = {"policy": "epsilon_greedy", "epsilon": "$e"}
UCB = {"policy": "ucb"}


def coins(**changes):
    return {
        "seed": 3,
        "runs": 200,
        "steps": 20,
        "grid": {"left": [0.2, 0.4], "e": [0.1, 0.3]},
        "bandit": {"arms": [{"family": "bernoulli", "p": ["$left", 0.5]}]},
        "agents": [GREEDY, UCB],
    } | changes


def tables(experiment):
    found = {}
    for name in TABLES:
        try:
            found[name] = experiment.to_arrow(name).read_all()
        except QueryError:
            continue
    return found


def assert_same(first, second):
    ours, theirs = tables(first), tables(second)
    assert ours.keys() == theirs.keys() >= {"summary", "curves", "arms"}
    for name, table in ours.items():
        assert table.equals(theirs[name]), name
