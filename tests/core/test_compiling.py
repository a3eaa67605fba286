"""Kernels are compiled once, serve every value of a number, and take bounded memory and disk."""

import gc

import psutil
import pytest

from banditgrid.core.drivers.cpu import CPU
from banditgrid.core.drivers.driver import KEPT_KERNELS
from banditgrid.core.lanes import cache, compiler
from tests.core.support import EXPLORER, STANDARD, assert_same_tables, coins, run, spec


def forget_kernels():
    CPU.kernels.clear()
    compiler.compiled.cache_clear()


@pytest.fixture
def sources(monkeypatch, tmp_path):
    """What gets compiled from now on, with nothing in memory and an empty folder."""
    run(spec())  # numba's own functions still come from the usual folder
    monkeypatch.setenv("BANDITGRID_CACHE", str(tmp_path))
    forget_kernels()
    seen, translated = [], compiler.translated
    monkeypatch.setattr(
        compiler, "translated", lambda source, target: seen.append(source) or translated(source, target)
    )
    return seen


def formula(text, **params):
    return {"policy": "index", "formula": text, "params": params}


def with_numbers(part, whole):
    """A spec for each kind of place that holds a number."""
    bells = [STANDARD | {"mean": STANDARD | {"mean": part}, "count": 2}]
    world = {"drift": {"std": part}, "turnover": part, "changes": [{"at": whole, "arms": bells}]}
    decay = {"schedule": "linear", "until": whole, "final": part}
    return {
        "agent": spec(coins(part, 0.95), EXPLORER | {"initial": part, "initial_weight": whole, "decay": decay}),
        "world": spec(bells, {"policy": "ucb", "window": whole}, world=world, feedback={"batch": whole, "delay": 1}),
        "formula": spec(coins(part, 0.95), formula("mean + c / n", c=part)),
    }


@pytest.mark.parametrize("place", with_numbers(0, 0))
def test_sweeping_a_number_never_compiles_again(sources, place):
    grid = {"part": {"min": 0.1, "max": 0.9, "step": 0.1}, "whole": {"min": 2, "max": 9, "step": 1}}
    if place == "formula":
        del grid["whole"]
    run(with_numbers("$part", "$whole")[place] | {"grid": grid})
    for seed, (part, whole) in enumerate([(0.25, 3), (0.75, 40)]):
        run(with_numbers(part, whole)[place] | {"seed": seed, "runs": 3 * whole, "steps": 10 * whole})
    assert len(sources) == 1


def test_a_kernel_is_compiled_once_for_a_machine_unless_its_file_is_damaged(sources, tmp_path):
    def in_a_new_process():
        forget_kernels()
        return run(spec())

    first = in_a_new_process()
    assert_same_tables(first, in_a_new_process())
    assert len(sources) == 1
    [path] = tmp_path.glob("*.kernel")
    path.write_bytes(path.read_bytes()[:-100])
    assert_same_tables(first, in_a_new_process())
    assert len(sources) == 2


def load_small_routines(numbers):
    for number in numbers:
        compiler.compiled(f"define i64 @answer() {{ ret i64 {number} }}")


def loaded():
    gc.collect()
    return sum(type(each) is compiler.Compiled for each in gc.get_objects())


def test_old_formulas_leave_the_disk_and_the_memory(sources, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "KEPT_ON_DISK", 3)
    held_elsewhere = loaded()
    for text in ("mean + n", "mean - n", "mean * n", "mean / n", "n - mean"):
        run(spec(None, formula(text)))
    assert (len(sources), len(list(tmp_path.glob("*.kernel")))) == (5, 3)
    assert len(CPU.kernels) == 5 <= CPU.kernels.maxsize == KEPT_KERNELS
    CPU.kernels.clear()
    load_small_routines(range(compiler.KEPT_IN_MEMORY))
    assert loaded() <= held_elsewhere + compiler.KEPT_IN_MEMORY


def test_code_that_was_dropped_gives_its_memory_back(sources, monkeypatch):
    def executable_bytes():
        maps = psutil.Process().memory_maps(grouped=False)
        return sum(each.size for each in maps if "x" in each.perms and each.path == "[anon]")

    monkeypatch.setattr(cache, "KEPT_ON_DISK", 3)
    empty = executable_bytes()
    load_small_routines(range(compiler.KEPT_IN_MEMORY))
    full = executable_bytes()
    load_small_routines(range(1000, 1000 + 2 * compiler.KEPT_IN_MEMORY))
    assert empty < full >= executable_bytes()
