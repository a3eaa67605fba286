"""Runs that end early: under a far cap, time should follow the mean stop, whatever the longest runs do."""

from argparse import Namespace

from banditgrid.core.running.rounds import run_whole
from benchmarks.measure import Report, example, prepared, seconds_of

NEVER = 1e-90  # a delta that no run meets


def main(options: Namespace) -> None:
    title = "A cap of 10^6 steps, beside games that all last as long as the mean stop, on one core"
    report = Report(title, "policy", "mean stop", "99% stop by", "seconds", "all alike", "ratio", "at most")
    spec = example("best-arm") | {"runs": 256 if options.quick else 8192}
    for agent in spec["agents"]:
        capped, found = prepared(spec | {"agents": [agent]}), []
        seconds = seconds_of(lambda capped=capped, found=found: found.append(run_whole(capped)["summary"]))
        size, longest = found[0]["size"][0], found[0]["size_p99"][0]
        endless = agent | ({"stop": agent["stop"] | {"delta": NEVER}} if "stop" in agent else {"delta": NEVER})
        alike = prepared(spec | {"agents": [endless], "steps": round(size)})
        even = seconds_of(lambda alike=alike: run_whole(alike))
        report.row(agent["policy"], size, longest, seconds, even, seconds / even, 4)
