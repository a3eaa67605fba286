"""The inner loops on CPUs that are not at hand, as LLVM's `llvm-mca` models them: cycles for a pull, not measurements.

They cover an unrecorded step on its shortest path, with the random numbers of one cell. The model knows no cache misses
and no wrong guesses of branches. It needs `llvm-mca` 19 or later, which LLVM_MCA may name.
"""

import os
import re
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from functools import cache

import numpy as np

from banditgrid.core.kernel.memory.block import Arguments
from banditgrid.core.kernel.program import Program
from banditgrid.core.lanes.compiler import translated
from banditgrid.core.lanes.target import Target, writing_for
from banditgrid.core.lanes.values import I64
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.model import validate
from benchmarks.kernel import WORKLOADS
from benchmarks.measure import Report, SpecData, chosen

_X86, _ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
TARGETS = {
    "Zen 3": Target(_X86, "znver3", "+avx2"),
    "Zen 4": Target(_X86, "znver4", "+avx2,+avx512f"),
    "Skylake": Target(_X86, "skylake", "+avx2"),
    "Ice Lake": Target(_X86, "icelake-server", "+avx2,+avx512f"),
    "Neoverse N1": Target(_ARM, "neoverse-n1", ""),
    "Neoverse V2": Target(_ARM, "neoverse-v2", ""),
    "Apple M1": Target(_ARM, "apple-m1", ""),
}
_ITERATIONS = 100


def unrecorded(spec: SpecData, target: Target) -> str:
    """The assembly of a spec's first kernel, without what only a recorded step runs."""
    plan = Plan(validate(spec | {"runs": 1}))
    [(variant, _)] = plan.variants.among(np.array([0]))
    with writing_for(target):
        module = Program(plan.study.shape(variant), plan.study.write).module
    play = module.globals["play"]
    for block in play.blocks:
        for instruction in block.instructions:
            instruction.replace_usage(play.args[Arguments._fields.index("recording")], I64.type()(0))
    return translated(str(module), target, assembly=True).decode()


def inner_loops(assembly: str, routine: str) -> Iterator[list[str]]:
    """The instructions of the shortest way round each innermost loop."""
    body = re.search(rf"^{routine}:.*?^\.Lfunc_end", assembly, re.MULTILINE | re.DOTALL)[0]
    texts = re.split(r"^(?=\.LBB\w+:|(?:#|//) %bb\.\d+:)", body, flags=re.MULTILINE)
    blocks = [re.findall(r"^\t([a-z].*?)\s*(?:(?:# |//).*)?$", text, re.MULTILINE) for text in texts]
    places = {text.partition(":")[0]: place for place, text in enumerate(texts)}

    def successors(place: int) -> list[int]:
        jumps = [places[label] for label in re.findall(r"\.LBB\w+", "\n".join(blocks[place]))]
        return jumps if blocks[place] and re.match(r"(jmp|b|retq?)(\s|$)", blocks[place][-1]) else [*jumps, place + 1]

    for header in (place for place, text in enumerate(texts) if "This Inner Loop Header" in text):
        ways = [(len(blocks[header]), [header])]
        while header not in successors((way := min(ways))[1][-1]):
            ways.remove(way)
            ways += [(way[0] + len(blocks[to]), [*way[1], to]) for to in successors(way[1][-1]) if to < len(blocks)]
        yield [instruction for place in way[1] for instruction in blocks[place]]


@cache
def cycles(instructions: tuple[str, ...], target: Target) -> float:
    options = [f"-mtriple={target.triple}", f"-mcpu={target.cpu}", f"-iterations={_ITERATIONS}"]
    command = [os.environ.get("LLVM_MCA", "llvm-mca"), *options]
    report = subprocess.run(command, input="\n".join(instructions), capture_output=True, text=True, check=True).stdout
    return int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / _ITERATIONS


def main(options: Namespace) -> None:
    report = Report("Modelled cycles for a pull: playing, and drawing its random numbers", "work", *TARGETS)
    for workload in WORKLOADS[:-1]:  # Thompson's time goes into loops whose length is luck
        if chosen(workload.name, options.only):
            cells = []
            for target in TARGETS.values():
                assembly = unrecorded(workload.spec, target)
                loops = (inner_loops(assembly, routine) for routine in ("play", "fill"))
                totals = (sum(cycles(tuple(loop), target) for loop in some) / target.strip for some in loops)
                cells.append("{:.2f} + {:.2f}".format(*totals))
            report.row(workload.name, *cells)
