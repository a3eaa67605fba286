"""UCB1 typed as a formula, beside the built-in policy."""

from argparse import Namespace

from benchmarks.measure import Report, SpecData, example, sustained_rate

FORMULA = {"policy": "index", "formula": "mean + c * sqrt(log(t) / n)", "params": {"c": 2**0.5}}
BANDITS: dict[str, SpecData] = {
    "two Bernoulli arms": {"arms": [{"family": "bernoulli", "p": [0.4, 0.5]}]},
    "five Bernoulli arms": example("formula")["bandit"],
    "testbed": example("testbed")["bandit"],
}


def main(options: Namespace) -> None:
    title = "UCB1 as a formula, in million pulls a second on one core"
    report = Report(title, "arms", "formula", "built in", "ratio", "target")
    for name, bandit in BANDITS.items():
        typed, built_in = (
            sustained_rate({"seed": 1, "steps": 1000, "bandit": bandit, "agents": [agent]}, 0.1 if options.quick else 1)
            for agent in (FORMULA, {"policy": "ucb"})
        )
        report.row(name, typed / 1e6, built_in / 1e6, typed / built_in, 0.5)
