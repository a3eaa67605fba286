"""What the release stored keeps opening, whole, on both databases."""

import json

import pytest

from tests.api.support import finished
from tests.release import stored
from tests.release.golden import FOLDER, digests_of, golden

READ = json.loads((FOLDER / "stored.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def http(released, plug_in):
    with released() as http:
        yield http


def as_far_as(known, found):
    """`found` without the keys that `known` lacks, at any depth: a later version may say more."""
    if isinstance(known, dict) and isinstance(found, dict):
        return {key: as_far_as(known[key], found[key]) for key in known if key in found}
    if isinstance(known, list) and isinstance(found, list) and len(known) == len(found):
        return list(map(as_far_as, known, found))
    return found


@pytest.mark.parametrize("name", stored.STORED)
def test_the_record_is_as_it_was(http, name):
    assert as_far_as(READ[name]["record"], stored.record(http, name)) == READ[name]["record"]


@pytest.mark.parametrize("name", stored.STORED)
def test_every_table_is_as_it_was_in_every_format(http, name):
    for format in ("json", "csv", "parquet"):
        assert stored.tables(http, name, format) == READ[name]["tables"], format


@pytest.mark.parametrize("name", stored.STORED)
def test_every_plot_shows_what_it_did(http, name):
    assert as_far_as(READ[name]["plots"], stored.plots(http, name)) == READ[name]["plots"]


@pytest.mark.parametrize("name", [name for name in stored.STORED if name != "exact"])
def test_a_replay_is_the_same_game(http, name):
    assert stored.replay(http, name) == READ[name]["replay"]


def test_a_comparison_gets_today_s_intervals(http):
    rows = stored.frames(http, "two_coins", "parquet")["comparison"]
    varied, agreed = rows.query("se > 0"), rows.query("se == 0")
    assert len(varied) > 30
    assert ((varied.low < varied.difference) & (varied.difference < varied.high)).all()
    assert len(agreed) and not (agreed.low == agreed.high).any()


def test_a_released_plug_in_plays_as_it_did(released, plug_in):
    with released() as http:
        http.delete(stored.path_of(http, "plug_in")).raise_for_status()
        finished(http, stored.STORED["plug_in"] | {"name": "plug_in"})
        assert stored.tables(http, "plug_in", "parquet") == READ["plug_in"]["tables"]


@pytest.mark.parametrize("name", stored.CANCELLED)
def test_a_cancelled_experiment_goes_on_to_the_bits_of_an_undisturbed_one(released, name):
    with released() as http:
        path = stored.path_of(http, name)
        http.post(f"{path}/resume").raise_for_status()
        assert http.get(path, params={"wait": 55}).json()["status"] == "succeeded"
        assert digests_of(stored.STORED[name], stored.frames(http, name, "parquet")) == golden(name)
