"""Tables and replays over HTTP. SMALL has no chance in it, so its values are worked out by hand."""

import io
import json
from importlib.metadata import version

import pyarrow.parquet as pq
import pytest

from tests.api.support import SMALL, csv_rows, finished, problem, running
from tests.support.processes import until

METRICS = [f"{metric}{end}" for metric in ("optimal", "reward", "average_reward", "regret") for end in ("", "_se")]

# With left = 0 the hopeful agent loses one pull and moves on; the other's estimates stay tied at 0, so it never does.
SUMMARY = [
    ("hopeful", 0, 0.5, 1),
    ("hopeful", 0, 1, 1),
    ("hopeful", 1, 0.5, 0),
    ("hopeful", 1, 1, 0),
    ("=1+1", 0, None, 5),
    ("=1+1", 1, None, 0),
]


def items(http, path, *columns, **params):
    rows = http.get(path, params=params).raise_for_status().json()["items"]
    return [tuple(row[column] for column in columns) for row in rows]


def parquet(response):
    return pq.read_table(io.BytesIO(response.raise_for_status().content))


def test_the_summary_has_a_row_for_each_cell(http, small):
    assert items(http, f"{small}/summary", "agent", "left", "guess", "regret") == SUMMARY
    assert set(items(http, f"{small}/summary", "step", "runs", "regret_se")) == {(5, 40, 0)}


def test_curves_have_the_columns_in_order(http, small):
    text = http.get(f"{small}/curves", params={"format": "csv"}).text
    assert text.partition("\n")[0].split(",") == ["agent", "left", "guess", "step", "runs", *METRICS]
    assert [row["step"] for row in csv_rows(text)] == ["1", "2", "3", "4", "5"] * 6


@pytest.mark.parametrize("table", ["summary", "curves", "arms"])
def test_the_formats_agree(http, small, table):
    rows = http.get(f"{small}/{table}").json()["items"]
    assert parquet(http.get(f"{small}/{table}", params={"format": "parquet"})).to_pylist() == rows
    assert [
        {name: text.removeprefix("'") if name == "agent" else json.loads(text or "null") for name, text in row.items()}
        for row in csv_rows(http.get(f"{small}/{table}", params={"format": "csv"}).text)
    ] == rows


def test_parquet_says_where_it_came_from(http, small):
    response = http.get(f"{small}/summary", params={"format": "parquet"})
    metadata = parquet(response).schema.metadata
    experiment = http.get(small).json()
    assert json.loads(metadata[b"banditgrid.spec"]) == experiment["spec"]
    assert (metadata[b"banditgrid.seed"], metadata[b"banditgrid.complete"]) == (b"7", b"true")
    assert metadata[b"banditgrid.version"].decode() == version("banditgrid")
    assert response.headers["Content-Disposition"] == f'attachment; filename="{experiment["id"]}-summary.parquet"'


def test_one_run_has_no_standard_error(http):
    assert set(items(http, finished(http, SMALL | {"runs": 1}) + "/summary", "runs", "regret_se")) == {(1, None)}


def test_arms_have_their_shares(http, small):
    shares = items(http, f"{small}/arms", "arm", "share", filter=["left==0", "guess==1"])
    assert shares == [(0, pytest.approx(1 / 5)), (1, pytest.approx(4 / 5))]


def test_a_comparison_needs_a_baseline(http, small):
    assert "compare" in problem(http.get(f"{small}/comparison"), 404)["detail"]
    path = finished(http, SMALL | {"compare": {"baseline": "=1+1"}}) + "/comparison"
    differences = items(http, path, "left", "guess", "difference", filter="metric==regret")
    assert differences == [(0, 0.5, -4), (0, 1, -4), (1, 0.5, 0), (1, 1, 0)]
    assert items(http, path, "agent", agent="=1+1") == []


@pytest.mark.parametrize(
    ("params", "rows"),
    [
        ({"agent": "=1+1"}, [4, 5]),
        ({"filter": "agent===1+1"}, [4, 5]),
        ({"filter": " left == 1e0 "}, [2, 3, 5]),
        ({"filter": "guess!=1"}, [0, 2]),
        ({"filter": ["left<1", "regret>=1", "regret<5"]}, [0, 1]),
        ({"agent": "=1+1", "filter": "guess>0"}, []),
        ({"filter": "step<5"}, []),
    ],
)
def test_filters_pick_rows(http, small, params, rows):
    found = items(http, f"{small}/summary", "agent", "left", "guess", "regret", **params)
    assert found == [SUMMARY[row] for row in rows]


def test_a_file_with_no_rows_keeps_its_columns(http, small):
    assert http.get(f"{small}/arms?format=csv&filter=left>1").text == "agent,left,guess,arm,share\n"
    assert parquet(http.get(f"{small}/arms?format=parquet&filter=left>1")).shape == (0, 5)


def test_pages_follow_one_another(http, small):
    pages, cursor = [], {}
    while not pages or pages[-1]["next"]:
        pages.append(http.get(f"{small}/curves", params={"filter": "step>1", "limit": 8, **cursor}).json())
        cursor = {"cursor": pages[-1]["next"]}
    assert [(len(page["items"]), page["complete"]) for page in pages] == [(8, True)] * 3
    assert [row for page in pages for row in page["items"]] == http.get(f"{small}/curves?filter=step>1").json()["items"]


@pytest.mark.parametrize("format", ["json", "csv", "parquet"])
@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"agent": "nobody"}, "'hopeful'"),
        ({"filter": "lft==1"}, "'left'"),
        ({"filter": "left=1"}, "left==0.4"),
        ({"filter": "left==0,5"}, "'0,5'"),
        ({"filter": "regret<nan"}, "finite"),
        ({"filter": ["left>1", "step==1e999"]}, "finite"),
        ({"filter": "agent<z"}, "== or !="),
        ({"filter": "agent==\0"}, "unknown agent"),
        ({"filter": ["step>0"] * 101}, "limit of 100"),
        ({"agent": ["hopeful", "=1+1"]}, "one name"),
        ({"left": "1"}, "no parameter 'left'"),
        ({"filters": "left==1"}, "no parameter 'filters'; did you mean 'filter'"),
        ({"cursor": "-1"}, "cursor"),
        ({"limit": 100_001}, "limit"),
    ],
)
def test_a_bad_query_is_refused_before_any_row(http, small, format, params, words):
    assert words in problem(http.get(f"{small}/curves", params={"format": format, **params}), 422)["detail"]


def test_finished_cells_can_be_read_but_never_as_the_whole(http):
    grid = {"left": {"min": 0, "max": 1, "count": 100}, "guess": {"min": 0, "max": 1, "step": 0.001}}
    with running(http, SMALL | {"runs": 20_000, "steps": 1000, "grid": grid}) as path:
        page = until(lambda: (found := http.get(f"{path}/summary?limit=2").json())["next"] and found)
        assert page["complete"] is False
        assert [row["runs"] for row in page["items"]] == [20_000, 20_000]
        for status in ("running", "cancelled"):
            refusal = problem(http.get(f"{path}/summary?format=csv"), 409)["detail"]
            assert status in refusal and "partial=true" in refusal
            response = http.get(f"{path}/summary?format=parquet&partial=true")
            assert response.headers["Banditgrid-Complete"] == "false"
            assert "-partial.parquet" in response.headers["Content-Disposition"]
            assert parquet(response).schema.metadata[b"banditgrid.complete"] == b"false"
            assert parquet(response).num_rows > 2
            http.post(f"{path}/cancel")


def test_a_run_is_replayed(http, small):
    game = http.get(f"{small}/runs/39", params={"filter": ["left==0", "guess==0.5"], "steps": 3}).json()
    assert game == {
        "agent": "hopeful",
        "axes": {"left": 0, "guess": 0.5},
        "run": 39,
        "pulls": [0, 1, 1],
        "rewards": [0, 1, 1],
        "true_means": [[0, 1]] * 3,
        "payouts": [[0, 1]] * 3,
        "q": [[0, 0.5], [0, 1], [0, 1]],
        "n": [[1, 0], [1, 1], [1, 2]],
    }


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("0", "6 cells match, but one is needed: name an agent"),
        ("0?agent=hopeful&filter=left==0", "guess==0.5"),
        ("0?filter=agent!=hopeful", "2 cells match, but one is needed: add filters such as left==0"),
        ("0?filter=left==0.5", "no cell"),
        ("0?filter=step==1", "'step'"),
        ("40?filter=left==0&filter=guess==1", "40"),
        (f"{10**30}?filter=left==0&filter=guess==1", "run"),
        ("-1", "run"),
    ],
)
def test_a_replay_needs_one_cell_and_one_of_its_runs(http, small, query, words):
    assert words in problem(http.get(f"{small}/runs/{query}"), 422)["detail"]


def test_a_table_can_hold_the_cells_of_a_plot(http, small):
    query = {"filter": ["guess==1", "left==0", "regret>0"], "as_plotted": True}
    assert items(http, f"{small}/summary", "agent", "regret", **query) == [("hopeful", 1), ("=1+1", 5)]
    assert len(http.get(f"{small}/summary", params=query | {"format": "csv"}).text.splitlines()) == 1 + 2
