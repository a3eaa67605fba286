"""What is kept of numba's code is never stale, and never trusted."""

from typing import NamedTuple

import numba
import pytest
from numba.extending import register_jitable

from banditgrid.core.drivers import native
from banditgrid.core.lanes.jit import _frozen, jit

SCALE = 3


@register_jitable
def scaled(number):
    return SCALE * number


def plus_one(number):
    return scaled(number) + 1


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    monkeypatch.setenv("BANDITGRID_CACHE", str(tmp_path / "cache"))
    seen, compile = [], numba.core.registry.CPUDispatcher.compile

    def counting(self, signature):
        seen.extend([signature] if self.py_func is plus_one else [])
        return compile(self, signature)

    monkeypatch.setattr(numba.core.registry.CPUDispatcher, "compile", counting)
    return seen


def as_a_new_process_would():
    return jit("i8(i8)")(plus_one)(10)


def test_a_function_is_compiled_once_and_again_if_its_file_is_damaged(compilations, tmp_path):
    assert (as_a_new_process_would(), as_a_new_process_would(), len(compilations)) == (31, 31, 1)
    [path] = (tmp_path / "cache").iterdir()
    whole = path.read_bytes()
    for damaged in (b"", whole[:-100], bytes(len(whole)), whole[:2000] + bytes(50) + whole[2050:]):
        compilations.clear()
        path.write_bytes(damaged)
        assert (as_a_new_process_would(), as_a_new_process_would(), len(compilations)) == (31, 31, 1)


def test_a_folder_that_cannot_be_written_costs_only_time_and_one_warning(compilations, tmp_path, caplog):
    (tmp_path / "cache").write_text("not a folder")
    assert (as_a_new_process_would(), as_a_new_process_would(), len(compilations)) == (31, 31, 2)
    assert caplog.text.count("set BANDITGRID_CACHE") == 1


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("FAULT", 1),
        ("joins_at", lambda first, stop, last: first),
        ("Arguments", type("Arguments", (NamedTuple("Arguments", [("seed", int)]),), {})),
    ],
)
def test_the_key_changes_with_whatever_comes_from_another_file(monkeypatch, name, changed):
    before = repr(list(_frozen(native.drive, set())))
    assert " at 0x" not in before  # or each process would have a key of its own
    monkeypatch.setattr(native, name, changed)
    assert repr(list(_frozen(native.drive, set()))) != before


def test_the_key_follows_calls_to_the_constants_behind_them(monkeypatch):
    before = list(_frozen(plus_one, set()))
    monkeypatch.setitem(globals(), "SCALE", 4)
    assert list(_frozen(plus_one, set())) != before
