"""`banditgrid tune` as a user types it, with its kernels compiled before, and its answers checked."""

import json
import subprocess
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from benchmarks.measure import Report, SpecData, chosen
from tests.support.cluster import COMMAND, environment

_STOP = {"rule": "posterior", "superiority": "$threshold", "inferiority": "(1 - $threshold) / 2"}
_CALIBRATION = {
    "steps": 2000,
    "looks": {"steps": list(range(300, 2001, 100))},
    "grid": {"threshold": [0.95, 0.999]},
    "bandit": {"arms": [{"family": "bernoulli", "p": [0.25] * 3}]},
    "agents": [{"policy": "thompson", "floor": 0.15, "stop": _STOP}],
}
_POWER = {
    "steps": "$n",
    "looks": {"points": 1},
    "grid": {"n": [2000, 50_000]},
    "bandit": {"arms": [{"family": "gaussian", "mean": [0, 0.05], "std": 1}]},
    "agents": [{"policy": "uniform", "stop": {"rule": "z_test"}}],
}
SEARCHES: dict[str, tuple[SpecData, str, str, float]] = {
    "18 looks, standard error 0.001": (_CALIBRATION | {"runs": 47_500}, "wrong", "<=", 0.05),
    "18 looks, 95% interval ± 0.001": (_CALIBRATION | {"runs": 182_500}, "wrong", "<=", 0.05),
    "size for 80% power (12,558)": (_POWER | {"runs": 1_000_000}, "correct", ">=", 0.8),
}


def tuned(spec: SpecData, target: str, home: Path) -> tuple[dict[str, float], float]:
    command = [COMMAND, "tune", "-", "--over", *spec["grid"], "--target", target, "--format", "json", "--quiet"]
    start = time.perf_counter()
    answer = subprocess.check_output(command, input=json.dumps(spec).encode(), env=environment(BANDITGRID_HOME=home))
    return json.loads(answer)["items"][0], time.perf_counter() - start


def main(options: Namespace) -> None:
    report = Report("Tuning, embedded (target for 18 looks: under 10 s)", "search", "seconds", "value", "metric", "se")
    for name, (spec, metric, symbol, level) in SEARCHES.items():
        if chosen(name, options.only):
            with tempfile.TemporaryDirectory() as home:
                for runs in 1000, 2000 if options.quick else spec["runs"]:
                    row, seconds = tuned(spec | {"seed": 1, "runs": runs}, f"{metric}{symbol}{level}", Path(home))
            [over], error = spec["grid"], row[f"{metric}_se"]
            report.row(name, seconds, f"{row[over]:g}", f"{row[metric]:.4f}", f"{error:.4f}")
            assert abs(row[metric] - level) < 6 * error, f"{name} gave {row}"
