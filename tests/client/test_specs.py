"""The forms that a spec can take."""

import json
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pydantic
import pytest
import yaml

import banditgrid
from banditgrid.client.specs import opened
from banditgrid.core.spec.limits import Limits
from tests.client.support import certain
from tests.support.studies import study

BAD_YAML = """\
runs: 1e2
steps: 10
bandit:
  arms:
    - family: bernoulli
      p: [0.5, 1.5]
agents: [{policy: greedy}]
"""


def data_of(spec):
    with opened(spec, Limits()) as data:
        return data


def test_every_form_gives_the_same_experiment(client, finished, tmp_path):
    text = yaml.safe_dump(certain())
    (tmp_path / "a.json").write_text(json.dumps(certain()))
    (tmp_path / "notepad.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    forms = [tmp_path / "a.json", str(tmp_path / "notepad.yaml"), text, json.dumps(certain())]
    for form in [*forms, banditgrid.Spec(**certain())]:
        assert client.submit(form).spec == finished.spec


def test_a_file_comes_before_an_example_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert data_of("testbed")["runs"] == 2000
    (tmp_path / "testbed").write_text("runs: 7")
    assert data_of("testbed") == {"runs": 7}


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (np.array([0.1, 0.7]), [0.1, 0.7]),
        (np.array([0.1, 0.7], np.float32), [0.1, 0.7]),
        (np.array([[1, 2], [3, 4]], np.uint8).T, [[1, 3], [2, 4]]),
        (pd.Series([0.1, 0.7], index=[5, 3]), [0.1, 0.7]),
        ((np.float16(0.1), np.int64(2**53 - 1), np.True_, np.str_("a")), [0.1, 2**53 - 1, True, "a"]),
        (np.float64(0.1) + 0.2, 0.1 + 0.2),
        (np.array(3), 3),
        (range(1, 6, 2), [1, 3, 5]),
        ([Decimal("0.1"), Fraction(1, 4)], [0.1, 0.25]),
    ],
)
def test_arrays_and_scalars_stand_for_lists_and_numbers(given, meant):
    assert repr(data_of({"x": given})["x"]) == repr(meant)


def test_numpy_works_in_a_dict_and_in_the_model(client):
    spec = study(seed=np.int64(1), runs=np.int32(64), grid={"left": np.array([0.3, 0.45], np.float32)})
    expected = banditgrid.Spec(**study()).to_data()
    assert client.submit(spec).spec == banditgrid.Spec(**spec).to_data() == expected


def test_the_model_takes_parts_of_another_and_refuses_nonsense():
    model = banditgrid.Spec(**study())
    assert banditgrid.Spec(**study(bandit=model.bandit, agents=model.agents)) == model
    with pytest.raises(pydantic.ValidationError, match="steps"):
        banditgrid.Spec(**study(steps=np.int64(0)))


def endless_nesting():
    values = []
    values.append(values)
    return values


@pytest.mark.parametrize(
    ("left", "pointer", "complaint"),
    [
        (np.array([0.1, np.nan]), "/grid/left/1", "NaN"),
        (np.ma.array([0.1, 0.2], mask=[False, True]), "/grid/left/1", "null"),
        ([10**5000], "/grid/left/0", "too large"),
        ({0.1}, "/grid/left", "set"),
        (range(10**12), "/grid/left", "BANDITGRID_MAX_BODY_BYTES"),
        (endless_nesting(), "/grid/left/0/0", "BANDITGRID_MAX_NESTING"),
    ],
    ids=["nan", "masked", "huge", "set", "long", "cycle"],
)
def test_what_json_cannot_hold_is_refused_at_its_place(left, pointer, complaint):
    with pytest.raises(banditgrid.SpecError, match=complaint) as refusal:
        banditgrid.run(study(grid={"left": left}))
    assert refusal.value.problems[0].pointer.startswith(pointer)


def test_a_fault_in_a_file_names_its_line(client, tmp_path):
    (tmp_path / "bad.yaml").write_text(BAD_YAML)
    with pytest.raises(banditgrid.SpecError, match=r"bad\.yaml:6: /bandit/arms/0/p.*1\.5"):
        client.submit(tmp_path / "bad.yaml")


def test_a_file_that_cannot_be_read_says_why(tmp_path):
    with pytest.raises(banditgrid.SpecError, match=r"no such file.*testbed"):
        data_of(tmp_path / "missing.yaml")
    with pytest.raises(banditgrid.SpecError, match="directory"):
        data_of(tmp_path)
    with pytest.raises(banditgrid.SpecError, match="BANDITGRID_MAX_BODY_BYTES"):
        data_of("/dev/zero")
