"""Files as people save them, and what is said of those that cannot be used."""

import io
import math
import tracemalloc
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow.parquet import write_table

from banditgrid.core.errors import DataError, SpecError
from banditgrid.core.spec.limits import Limits
from tests.datasets.support import CLEAN, encoded

HEADER, *ROWS = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
LOG = {"arm": "shown", "reward": "paid", "propensity": "chance"}


def lines(*rows):
    return "\n".join(rows) + "\n"


def parquet(**columns):
    write_table(pa.table(columns), file := io.BytesIO(), row_group_size=3)
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas between tabs": GERMAN.replace(";", "\t"),
    "decimal commas in quotes": CLEAN.replace("1.5", '"1,5"').replace("3.5", '"3,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "title": "Sales, by device\n\n" + CLEAN,
    "title that a spreadsheet pads": "Sales,,\nExported,2024-05-01,\n,,\n" + CLEAN,
    "empty rows": lines("", HEADER, "", ROWS[0], ",,", "  ", *ROWS[1:], "", ",,"),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": lines(" PRICE,Device , Bought", *ROWS),
    "quotes": lines(*('"' + row.replace(",", '","') + '"' for row in (HEADER, *ROWS))),
    "a delimiter at each end of line": CLEAN.replace("\n", ",\n"),
    "pandas's index": pd.read_csv(io.StringIO(CLEAN)).to_csv(),
    "Excel in German": "\ufeff" + ("Verkäufe, Mai;;\n;;\n" + GERMAN + ";;\n").replace("\n", "\r\n"),
    "Parquet with an index": pd.read_csv(io.StringIO(CLEAN)).set_axis([7, 2, 9, 4]).to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_it_is_saved_a_table_gives_the_same_numbers(name):
    facts, records = encoded(SAVED[name])
    assert [feature.lower() for feature in facts.features] == ["price", "device=desk", "device=phone"]
    assert (facts.arms, records["arm"].tolist()) == (["no", "yes"], [1, 0, 1, 1])
    # The price is 2.5 ± 1. A quarter of the devices are desks, so their deviation is √3 / 4.
    rare, usual = math.sqrt(3), 1 / math.sqrt(3)
    expected = [[-1, -usual, usual], [1, rare, -rare], [-1, -usual, usual], [1, -usual, usual]]
    assert records["features"] == pytest.approx(np.array(expected))
    assert facts.largest_feature == pytest.approx(rare)


def test_semicolons_are_found_when_every_cell_has_a_comma():
    facts, records = encoded("a;b;bought\n1,5;2,125;0,5\n-1,5;1e3;1,5\n3,5;4,250;0,5\n", scale="none")
    assert (facts.arms, records["features"].tolist()) == (["0.5", "1.5"], [[1.5, 2.125], [-1.5, 1000], [3.5, 4.25]])


def test_features_are_those_listed_in_their_order():
    facts, records = encoded(CLEAN, features=["DEVICE", " price"], scale="none")
    assert facts.features == ["device=desk", "device=phone", "price"]
    assert records["features"].tolist() == [[0, 1, 1.5], [1, 0, 3.5], [0, 1, 1.5], [0, 1, 3.5]]
    assert encoded(CLEAN, features=[])[1]["features"].shape == (4, 0)


def test_an_accent_or_a_space_is_the_same_however_it_is_written():
    assert encoded(lines("bought", "a b", "a\u00a0b"))[0].counts == [2]
    assert encoded(lines("bought", "caf\u00e9", "cafe\u0301"))[0].counts == [2]


def test_a_constant_column_is_0():
    assert encoded(lines("a,b,bought", *["0.1,x,1"] * 3))[1]["features"].tolist() == [[0, 0]] * 3


def test_numbers_as_labels_sort_by_value_and_keep_all_digits():
    big = 2**60
    assert encoded(lines("bought", "10", "9", f"{big + 1}", f"{big}"))[0].arms == ["9", "10", f"{big}", f"{big + 1}"]


def test_a_log_has_rewards_and_propensities_and_they_are_no_features():
    facts, records = encoded("x,shown,paid,chance\n1,b,TRUE,0.25\n3,NA,false,0.75\n", **LOG)
    assert (facts.features, facts.arms) == (["x"], ["NA", "b"])
    assert [records[key].tolist() for key in ("arm", "reward", "propensity")] == [[1, 0], [1, 0], [0.25, 0.75]]


def test_parquet_keeps_its_types():
    content = parquet(
        postcode=["01234", "99999"] * 2,
        day=[date(2024, 5, 1)] * 4,
        price=[Decimal("1.25")] * 4,
        member=[True, False] * 2,
        bought=pa.array(["b", "a"] * 2).dictionary_encode(),
    )
    facts, records = encoded(content, scale="none")
    assert facts.features == ["postcode=01234", "postcode=99999", "day=2024-05-01", "price", "member"]
    assert (records["features"][3].tolist(), records["arm"].tolist()) == ([0, 1, 1, 1.25, 0], [1, 0, 1, 0])


def test_a_category_that_no_row_has_is_no_arm():
    assert encoded(pd.DataFrame({"bought": pd.Categorical(["b", "c"], ["c", "a", "b"])}).to_parquet())[0].arms == [
        *"bc"
    ]


def test_a_faulty_column_that_is_not_used_does_no_harm():
    assert encoded("id,note,x,bought\nu1,,1,a\nu2,7,3,b\n", features=["x"])[1]["features"].tolist() == [[-1], [1]]


def test_late_rows_can_change_a_columns_type_and_memory_stays_within_twice_the_records():
    rows = 300_000
    content = ("note,x,bought\n" + f"{'n' * 30},1,0\n" * (rows - 1) + "n,0.5,other\n").encode()
    tracemalloc.start()
    try:
        facts, records = encoded(content, features=["x"], scale="none")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (facts.arms, facts.counts, records["features"].sum()) == (["0", "other"], [rows - 1, 1], rows - 0.5)
    assert peak < 2 * records.nbytes


def cell(row, column, fault):
    return f"row {row} of the data, column '{column}': .*{fault}"


REFUSED = {
    "empty cell": (CLEAN.replace("3.5,desk", ",desk"), {}, cell(2, "price", "missing")),
    "NA": (CLEAN.replace("3.5,desk", "NA,desk"), {}, cell(2, "price", "missing")),
    "empty text": (CLEAN.replace("desk", ""), {}, cell(2, "device", "missing")),
    "empty label": (CLEAN.replace(",no", ","), {}, "/label: " + cell(2, "bought", "missing")),
    "NaN": (parquet(x=[1, 2, 3, math.nan], bought=[1] * 4), {}, cell(4, "x", "missing")),
    "infinity": (CLEAN.replace("3.5,desk", "inf,desk"), {}, cell(2, "price", "inf is not between")),
    "too large": (CLEAN.replace("3.5,desk", "1e50,desk"), {"scale": "none"}, cell(2, "price", "too large")),
    "word": (CLEAN.replace("3.5,desk", "free,desk"), {}, cell(2, "price", "'free' is not a number")),
    "unit": (CLEAN.replace(".5", ".5%"), {}, cell(1, "price", "not a plain number")),
    "thousands": ("x\tbought\n999\ta\n1,234\tb\n", {}, cell(2, "x", "'1,234' is not a plain number")),
    "German thousands": ("x;y;bought\n1;0,5;a\n1.234;1,5;b\n", {}, cell(2, "x", "'1.234' is read as text")),
    "short row": (CLEAN.replace("desk,no", "desk"), {}, cell(2, "bought", "2 cells for the header's 3")),
    "long last row": (CLEAN + "1,desk,no,7\n", {}, cell(5, "bought", "4 cells for the header's 3")),
    "short row under a title": ("Sales\n\n" + CLEAN + "1\n", {}, cell(5, "device", "ends before")),
    "open quote": (CLEAN.replace(",no", ',"no'), {}, cell(2, "bought", "never closed")),
    "propensity of 0": ("shown,paid,chance\na,1,0.5\nb,0,0\n", LOG, "/propensity: " + cell(2, "chance", "not 0$")),
    "propensity in percent": ("shown,paid,chance\na,1,50\n", LOG, cell(1, "chance", "at most 1, not 50")),
    "text as reward": ("shown,paid,chance\na,yes,1\n", LOG, "/reward: " + cell(1, "paid", "'yes' is not a number")),
    "id": (lines("user,bought", *(f"u{row},a" for row in range(3000))), {}, cell(257, "user", "256 features.* id")),
    "no such column": (CLEAN, {"label": "bougth"}, "/label: there is no column 'bougth'; did you mean 'bought'"),
    "label as feature": (CLEAN, {"features": ["Bought"]}, "/features: the column 'bought' is used twice"),
    "lists": (parquet(x=[[1], [2]], bought=[1, 2]), {}, "'x' holds neither numbers nor text"),
    "one name twice": ("a,a,bought\n1,2,3\n", {}, "2 columns are named 'a'"),
    "nothing": ("\n", {}, "the file is empty"),
    "only a header": (HEADER + "\n", {}, "header"),
    "UTF-16": (CLEAN.encode("utf-16"), {}, "save it as 'CSV UTF-8'"),
    "Latin-1": (CLEAN.replace("desk", "télé").encode("latin-1"), {}, "save it as 'CSV UTF-8'"),
    "cut Parquet": (parquet(bought=[1])[:-9], {}, "the Parquet file is damaged"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_fault_is_named_with_its_place(name):
    content, data, message = REFUSED[name]
    with pytest.raises((DataError, SpecError), match=message):
        encoded(content, **data)


@pytest.mark.parametrize("content", [CLEAN, SAVED["Parquet with an index"]], ids=["CSV", "Parquet"])
@pytest.mark.parametrize(
    ("limit", "needed"), [("dataset_rows", 4), ("dataset_columns", 3), ("features", 3), ("arms", 2)]
)
def test_each_limit_holds_exactly(content, limit, needed):
    assert encoded(content, Limits(**{limit: needed}))[0].rows == 4
    with pytest.raises(SpecError, match=f"BANDITGRID_MAX_{limit.upper()}"):
        encoded(content, Limits(**{limit: needed - 1}))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from([CLEAN.encode(), GERMAN.encode(), SAVED["Parquet with an index"]]), st.data())
def test_a_damaged_file_is_read_or_refused(content, data):
    at = data.draw(st.integers(0, len(content)))
    damage = data.draw(st.binary(max_size=2) | st.text(',;"\n\r\t \\1', max_size=4).map(str.encode))
    try:
        facts, records = encoded(content[:at] + damage + content[at + len(damage) :])
    except (DataError, SpecError):
        return
    assert facts.rows == len(records) and np.isfinite(records["features"]).all()
