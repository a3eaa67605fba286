"""Tables for people, and files."""

import json
import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from banditgrid.cli.digest import readable
from banditgrid.cli.output import write
from tests.client.support import certain


def text_of(width=1000, **columns):
    table = pa.table(columns, metadata={"banditgrid.spec": json.dumps({"compare": {"baseline": "base"}})})
    return readable(table.to_reader(), 60, width, is_summary=False)


def test_values_go_to_the_second_digit_of_their_errors():
    text = text_of(agent=["a", "bb"], runs=[2000, 2000], regret=[1234.5678, 2.3456], regret_se=[1.234, 0.5678])
    assert text.splitlines() == [
        "runs 2,000; mean ± standard error",
        "",
        "agent           regret",
        "a      1,234.57 ± 1.23",
        "bb         2.35 ± 0.57",
    ]


def test_a_small_difference_keeps_its_digits_beside_a_large_one():
    rows = {"difference": [0.0025, -34.0], "se": [0.00003, 4.0], "low": [0.00244, -42.0], "high": [0.00256, -26.0]}
    assert [line.split() for line in text_of(metric=["reward", "regret"], **rows).splitlines()[-2:]] == [
        ["reward", "0.002500", "±", "0.000030", "0.002440", "0.002560"],
        ["regret", "-34.0", "±", "4.0", "-42.0", "-26.0"],
    ]


@pytest.mark.parametrize("size", [1e-90, 1e-12, 1e90])
def test_extreme_values_stay_short_and_keep_their_size(size):
    value, _, error = text_of(regret=[3 * size], regret_se=[size]).splitlines()[-1].split()
    assert (value, error) == (f"{3 * size:g}", f"{size:g}")


def test_what_is_too_wide_goes_below_and_is_not_cut_off():
    lines = text_of(width=20, agent=["日本", "b"], reward=[1.5, 2.5], regret=[3.5, 4.5]).splitlines()
    assert lines[:3] == ["agent  reward", "日本    1.500", "b       2.500"]
    assert lines[4:] == ["agent  regret", "日本    3.500", "b       4.500"]


def test_runs_that_all_agree_claim_no_error_of_zero():
    text = text_of(agent=["a", "b", "c"], reward=[0.0, 0.25, 0.3], reward_se=[0.0, 0.031, 1e-18])
    assert [line.split()[1:] for line in text.splitlines()[3:6]] == [
        ["0.000", "±", "?"],
        ["0.250", "±", "0.031"],
        ["0.300", "±", "?"],
    ]
    assert "? All runs gave one value: either it cannot vary, or the runs are too few" in text


def test_a_missing_interval_is_explained():
    text = text_of(metric=["regret", "size"], difference=[0.0, 1.0], se=[0.0, 0.0], low=[None] * 2, high=[None] * 2)
    assert text.splitlines()[3].split() == ["regret", "0", "±", "?", "?", "?"]
    assert "too few" in text


def test_one_run_has_no_errors_to_show(cli, save):
    table = cli("run", save(certain(runs=1))).out.splitlines()
    assert "±" not in "".join(table[3:]) and table[4].split()[:6] == ["first", "0", "0", "0", "0", "10"]


def test_the_pair_studys_cells_print_as_a_digest(cli, save):
    chance = {"min": 0.01, "max": 0.99, "step": 0.01}
    pairs = certain(
        method="exact",
        steps=1,
        grid={"left": chance, "right": chance, "guess": {"min": 0.1, "max": 1, "step": 0.1}},
        where=["left < right"],
        bandit={"arms": [{"family": "bernoulli", "p": ["$left", "$right"]}]},
        agents=[{"policy": "greedy", "initial": "$guess", "initial_weight": 1}],
    )
    lines = cli("run", save(pairs)).out.splitlines()
    assert len(lines) < 40 and lines[-1].startswith("48,510 rows")
    # The one pull is a toss, and over all pairs the means average 1/3 and 2/3.
    assert lines[-3].split() == ["1", "4,851", "0.5000", "0.5000", "0.5000", "0.1667"]


def test_rows_sets_where_the_digest_begins(cli):
    assert len(cli("run", "certain.json", "--table", "curves", "--rows", 40).out.splitlines()) == 4 + 40 + 2
    assert "40 rows" in cli("results", "last", "--table", "curves", "--rows", 39).out
    assert cli("results", "last", "--filter", "left>1").out == "No rows.\n"


def test_names_stay_text(cli, save):
    name = "[red]=1+1\u202e"
    run = cli("run", save(certain(name=name, agents=[{"name": name, "policy": "epsilon_greedy", "epsilon": 0}])))
    for outcome in (run, cli("list"), cli("status", "last")):
        assert r"[red]=1+1\u202e" in outcome.out and "\u202e" not in outcome.out


def test_the_name_of_the_file_picks_the_format(cli):
    assert cli("run", "certain.json", "-o", "out.parquet").out == ""
    for name in ("out.csv", "out.json", "out.txt"):
        cli("results", "last", "-o", name)
    items = pd.DataFrame(json.loads(Path("out.json").read_text())["items"])
    for frame in (pd.read_parquet("out.parquet"), pd.read_csv("out.csv"), items):
        assert frame["regret"].tolist() == [10, 0, 0, 0]
    assert Path("out.txt").read_text() == cli("results", "last", "-o", "-").out
    cli("results", "last", "--format", "json", "-o", "out.csv")
    assert Path("out.csv").read_text() == Path("out.json").read_text()


def test_a_file_is_replaced_only_by_a_whole_one(folder):
    def interrupted():
        yield b"half"
        raise KeyboardInterrupt

    file, link = folder / "out.csv", folder / "link.csv"
    file.write_text("old")
    file.chmod(0o600)
    link.symlink_to(file)
    with pytest.raises(KeyboardInterrupt):
        write(interrupted(), link)
    assert file.read_text() == "old" and sorted(os.listdir()) == ["certain.json", "link.csv", "out.csv"]
    write([b"new"], link)
    assert (file.read_text(), file.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_full_disk_loses_no_results(cli):
    complaint = cli("run", "certain.json", "-o", "/dev/full", code=1).err
    assert "No space left" in complaint
    assert "Certain" in cli(*complaint.partition("kept: banditgrid ")[2].split()).out
