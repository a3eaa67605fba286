"""What a user waits for at the command, in Python and over HTTP: on the testbed, on 48,510 cells, and on a trial.

The pair study gets few runs, since reading its results does not depend on them. The server is a real cluster.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from statistics import median

import banditgrid
from benchmarks.measure import Report, SpecData, chosen, example, seconds_of
from benchmarks.remote import cluster_on_every_core
from tests.support.cluster import COMMAND, Api, environment

Cases = dict[str, Callable[[], object]]

TARGETS = {
    "banditgrid --help": "< 300",
    "  run, no cache and no data": "testbed < 15,000",
    "  run": "testbed < 2,500",
    "  summary()": "< 1,000",
    "  GET one cell's curve": "< 50",
}
_IDEA = """
from typing import Literal
from banditgrid.core.toolkit import Policy

class Idea(Policy):
    policy: Literal["idea"]

    def choose(self, agent):
        return agent.highest(lambda arm: arm.if_tried(arm.q + {bonus} / arm.n))
"""


def main(options: Namespace) -> None:
    pairs = example("pairs-greedy") | {"runs": 97}  # a prime gives the means all their digits
    shop = example("shop")
    if options.quick:
        shop["runs"] = 97
        pairs["grid"] |= {"left": [0.4], "guess": [1]}
    inputs = [(example("testbed"), ["epsilon==0.1"]), (pairs, ["left==0.4", "right==0.6", "guess==1"])]
    inputs.append((shop, ["agent==bandit", "lift==0.05"]))
    report = Report("Interfaces, in milliseconds", "case", "testbed", "pair study", "shop", "target".rjust(16))

    def measure(*columns: Cases) -> None:
        for name in columns[0]:
            if chosen(name, options.only):
                times = [typical(cases[name], options) for cases in columns]
                report.row(name, *times, *[""] * (len(inputs) - len(times)), TARGETS.get(name, ""))

    with tempfile.TemporaryDirectory() as folder:
        os.environ["BANDITGRID_HOME"] = folder
        measure(*(command_cases(spec, Path(tempfile.mkdtemp(dir=folder))) for spec, _ in inputs))
        with banditgrid.Client() as client:
            measure(*(client_cases("Python, embedded", client, *one) for one in inputs))
            measure(own_policy_cases(client, Path(folder)))
    with cluster_on_every_core() as cluster, banditgrid.Client(cluster.api.url) as client:
        measure(*(client_cases("Python, remote", client, *one) for one in inputs))
        measure(*(http_cases(cluster.api, *one) for one in inputs))


def typical(action: Callable[[], object], options: Namespace) -> float:
    return 1000 * median(seconds_of(action) for _ in range(1 if options.quick else 3))


def command_cases(spec: SpecData, folder: Path) -> Cases:
    """Each is a new process, from its start to its end."""
    (folder / "spec.json").write_text(json.dumps(spec))

    def call(*words: object, **variables: object) -> None:
        env = environment(**{"BANDITGRID_HOME": folder} | variables)
        subprocess.run(list(map(str, words)), cwd=folder, env=env, capture_output=True, check=True)

    def cold() -> None:
        empty = tempfile.mkdtemp(dir=folder)
        call(COMMAND, "run", "spec.json", BANDITGRID_HOME=empty, BANDITGRID_CACHE=empty)

    call(COMMAND, "run", "spec.json")
    return {
        "banditgrid --help": lambda: call(COMMAND, "--help"),
        "  run, no cache and no data": cold,
        "  run": lambda: call(COMMAND, "run", "spec.json"),
        "  estimate": lambda: call(COMMAND, "estimate", "spec.json"),
        "  results, as a table or digest": lambda: call(COMMAND, "results", "last"),
        "  results, all curves to CSV": lambda: call(COMMAND, "results", "last", "--table=curves", "-o", "a.csv"),
        "  results, all curves to Parquet": lambda: call(
            COMMAND, "results", "last", "--table=curves", "-o", "a.parquet"
        ),
        "  plot, to PNG": lambda: call(COMMAND, "plot", "last", "-o", "a.png"),
        "  report": lambda: call(COMMAND, "report", "last", "-o", "a.html"),
        "a script that runs to a DataFrame": lambda: call(
            sys.executable, "-c", "import banditgrid; banditgrid.run('spec.json').summary()"
        ),
    }


def client_cases(title: str, client: banditgrid.Client, spec: SpecData, cell: list[str]) -> Cases:
    experiment, other = (client.submit(spec, progress=False).wait() for _ in range(2))
    return {
        f"{title}: submit to success": lambda: client.submit(spec, progress=False).wait(),
        "  summary()": experiment.summary,
        "  curves()": experiment.curves,
        "  curves() of one cell": lambda: experiment.curves(filters=cell),
        "  to_xarray()": experiment.to_xarray,
        "  plot(), before rendering": experiment.plot,
        "  plot(), to SVG": lambda: experiment.plot().render("svg"),
        "  plot() of two metrics": lambda: experiment.plot(metric=["regret", "optimal"]),
        "  plot() beside another experiment": lambda: experiment.plot(beside=other),
        "  plot() of one run": lambda: experiment.plot("run", filters=cell),
        "  to_latex() of one cell's curve": lambda: experiment.to_latex("curves", filters=cell),
        "  report()": experiment.report,
    }


def own_policy_cases(client: banditgrid.Client, folder: Path) -> Cases:
    """On the testbed. Each edit gives a kernel that was never compiled."""
    spec, file = example("testbed") | {"grid": {}, "agents": [{"policy": "idea"}]}, folder / "idea.py"

    def edit() -> None:
        file.write_text(_IDEA.format(bonus=random.random()))

    def run() -> None:
        banditgrid.load_policy(file)
        client.submit(spec, progress=False).wait()

    return {
        "A policy with no install: edit to success": lambda: (edit(), run()),
        "  run again, unchanged": run,
        "  check_policy()": lambda: (edit(), banditgrid.check_policy(file)),
    }


def http_cases(api: Api, spec: SpecData, cell: list[str]) -> Cases:
    path = f"/v1/experiments/{api.run(spec)}"

    def summary_in_pages() -> None:
        query: dict[str, str | int] = {"limit": 10_000}
        while cursor := api.http.get(f"{path}/summary", params=query).raise_for_status().json()["next"]:
            query["cursor"] = cursor

    return {
        "HTTP: submit to success": lambda: api.run(spec),
        "  POST an estimate": lambda: api.http.post("/v1/estimates", json=spec).raise_for_status(),
        "  GET the summary, in JSON pages": summary_in_pages,
        "  GET one cell's curve": lambda: api.http.get(f"{path}/curves", params={"filter": cell}).raise_for_status(),
    }
