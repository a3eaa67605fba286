"""Specs that share one compiled kernel, and ways to read a figure."""

from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


def agent(name, epsilon=0, **more):
    return {"name": name, "policy": "epsilon_greedy", "epsilon": epsilon, **more}


def coins(p, *agents, **more):
    arms = [{"family": "bernoulli", "p": p}]
    return {"seed": 1, "runs": 40, "steps": 10, "bandit": {"arms": arms}, "agents": list(agents), **more}


# Arm 0 never pays and arm 1 always does. `stuck` takes arm 0 for ever; `hopeful` leaves it after one pull.
SURE = coins(
    [0, 1],
    agent("stuck", ties="first"),
    agent("hopeful", ties="first", initial=1),
    name="Sure things",
    compare={"baseline": "stuck"},
)

SWEEP = coins([0.3, 0.6], agent("explorer", "$epsilon"), grid={"epsilon": [0, 0.1, 0.5]}, name="Sweep")

# Solved exactly. The first pull is a coin toss between the arms, so `reward` at step 1 is (left + right) / 2.
TENTHS = {"min": 0.1, "max": 0.9, "step": 0.1}
TRIANGLES = coins(
    ["$left", "$right"],
    {"policy": "greedy", "initial": "$guess", "initial_weight": 1},
    name="Triangles",
    method="exact",
    grid={"left": TENTHS, "right": TENTHS, "guess": [0.5, 1]},
    where=["left < right"],
)

# With p = 0 no arm ever pays, and with p = 1 the new one always does. `rash` takes any leader on the first day, `sound`
# only a clear one, and `never` none. Until it stops, a run loses half of each day's 100 rewards.
TRIAL = {
    "name": "Sure trial",
    "seed": 1,
    "runs": 400,
    "steps": 500,
    "looks": {"every": 100, "unit": "day"},
    "grid": {"p": [0, 1]},
    "bandit": {"arms": [{"name": ["old", "new"], "family": "bernoulli", "p": [0, "$p"]}]},
    "agents": [
        {"name": name, "policy": "uniform", "stop": {"rule": "posterior", "superiority": threshold}}
        for name, threshold in {"rash": 0.1, "sound": 0.999, "never": 1}.items()
    ],
    "record": {"shares": True},
    "compare": {"baseline": "never"},
}


def rows(figure):
    return figure.to_dict()["data"]["values"]


def chosen(figure):
    return figure.to_dict()["usermeta"]


def drawn(figure):
    return ElementTree.fromstring(figure.render("svg"))


def texts(figure, role=None):
    """The text that Vega really draws, in all or in parts such as `legend-label`. Lines are joined by spaces."""
    svg = drawn(figure)
    groups = [group for group in svg.iter(f"{SVG}g") if f"role-{role}" in group.get("class", "").split()]
    return [" ".join(text.itertext()) for part in (groups if role else [svg]) for text in part.iter(f"{SVG}text")]


def caption(figure):
    return "".join(figure.to_dict()["title"]["subtitle"]).strip()
