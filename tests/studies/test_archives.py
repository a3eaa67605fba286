import io
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import banditgrid
from tests.studies.support import GREEDY, UCB, assert_same, coins
from tests.studies.test_reuse import EXACT, FLAGS, PAIRED, PLUG_IN, PRECISE, counted


def exported(client, spec):
    experiment = client.submit(spec)
    experiment.export("study.zip")
    return experiment


def rewritten(**changes):
    """study.zip, with a function applied to the bytes of each of these members. None removes one."""
    with zipfile.ZipFile("study.zip") as old, zipfile.ZipFile("changed.zip", "w", zipfile.ZIP_DEFLATED) as new:
        members = {name: old.read(name) for name in old.namelist()}
        for name in members | changes:
            if (data := changes.get(name, bytes)(members.get(name))) is not None:
                new.writestr(name, data)
    return "changed.zip"


def in_json(**changes):
    return lambda data: json.dumps(json.loads(data) | changes)


def in_table(change):
    def changed(data):
        pq.write_table(change(pq.read_table(io.BytesIO(data))), sink := io.BytesIO())
        return sink.getvalue()

    return changed


def with_column(name, change):
    def changed(table):
        values = pa.array(change(table[name].to_pylist()), table[name].type)
        return table.set_column(table.column_names.index(name), name, values)

    return in_table(changed)


def test_an_archive_goes_into_any_store_and_is_verified_there(client, tmp_path, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("BANDITGRID_DATABASE_URL", f"sqlite:///{tmp_path}/first.sqlite")
        with banditgrid.Client() as first:
            original = exported(first, coins(**PAIRED, **FLAGS))
    copy = client.import_archive("study.zip")
    assert (copy.status, copy.spec, copy.origin.experiment) == ("succeeded", original.spec, original.id)
    assert_same(copy, original)
    before = len(client.list())
    outcome = copy.verify()
    assert (bool(outcome), outcome.cells, outcome.examples) == (True, 6, [])
    assert len(client.list()) == before
    copy.export("again.zip")
    assert_same(client.import_archive("again.zip"), original)
    with pytest.raises(banditgrid.DataError, match="it has 1 rows"):
        client.import_archive(rewritten(**{"tables/arms.parquet": in_table(lambda table: table[:1])}))
    assert len(client.list()) == before + 1
    first.close()


@pytest.mark.parametrize(
    "changes",
    [
        counted([5, 3]),
        EXACT | PAIRED,
        PRECISE | PAIRED | FLAGS,
        {"engine_version": 1, "agents": [GREEDY, {"policy": "thompson"}]},
    ],
)
def test_tables_of_every_shape_come_back(local, changes):
    original = exported(local, coins(**changes))
    copy = local.import_archive("study.zip")
    assert_same(copy, original)
    assert copy.verify(cells=1)


def test_it_takes_no_banditgrid_to_read(local):
    experiment = exported(local, coins())
    with zipfile.ZipFile("study.zip") as archive:
        manifest = json.loads(archive.read("manifest.json"))
        assert json.loads(archive.read("spec.json")) == experiment.spec
        assert manifest["tables"]["curves"]["keys"] == ["agent", "left", "e", "step"]
        assert pd.read_parquet(archive.open(manifest["tables"]["curves"]["file"])).equals(experiment.curves())


def test_verify_finds_one_changed_bit_and_reuse_tells_where_cells_come_from(cli, save, caplog):
    cli("run", save(coins()))
    cli("export", "last", "-o", "study.zip")
    nudged = with_column("regret", lambda values: [values[0] * (1 + 2**-52), *values[1:]])
    id = cli("import", rewritten(**{"tables/curves.parquet": nudged})).out.strip()
    assert "not played here" in cli("status", id).out
    outcome = cli("verify", id, code=1)
    assert outcome.out == "6 of 6 cells were played again, and 1 differ\n"
    assert "curves, agent 'epsilon_greedy', left 0.2, e 0.1, step 1: regret is stored as" in outcome.err
    for _ in range(2):  # at second hand too
        caplog.clear()
        cli("run", "spec.json", "--reuse", "last", "--quiet")
        assert "come from an imported archive" in caplog.text


def test_a_plug_in_travels_as_text_and_is_never_run(local, install, tmp_path):
    source = PLUG_IN.replace('["mine"]', '["mine"]\n    c: Annotated[Number, REAL]')
    source = source.replace("import Policy", "import REAL, Number, Policy").replace(
        "import Literal", "import Annotated, Literal"
    )
    install("my_policy", source, "Mine")
    original = exported(local, coins(agents=[{"policy": "mine", "c": "2 * $e"}, UCB]))
    assert local.import_archive("study.zip").verify()
    with zipfile.ZipFile("study.zip") as archive:
        assert archive.read("plugins/my_policy.py").decode() == source
    install("my_policy", source.replace('"mine"', '"other"'), "Mine")
    changes = {"plugins/my_policy.py": lambda _: b"open('ran', 'w')", "../escaped": lambda _: b""}
    copy = local.import_archive(rewritten(**changes))
    assert_same(copy, original)
    with pytest.raises(banditgrid.QueryError, match="'mine' is not installed"):
        copy.verify()
    assert not Path("ran").exists()
    assert not (tmp_path.parent / "escaped").exists()


def spec_with(**changes):
    return {"spec.json": in_json(**changes)}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"manifest.json": lambda _: None}, "has no manifest.json"),
        ({"manifest.json": in_json(format=2)}, "upgrade"),
        ({"manifest.json": in_json(policies={"ucb": ""})}, "policies"),
        ({"manifest.json": in_json(policies={"ucb": "built-in"})}, "different policies"),
        ({"manifest.json": in_json(plugins=["../x"])}, "has no plugins/..%2Fx.py"),
        ({"spec.json": lambda _: b"[" * 100_000}, "BANDITGRID_MAX_NESTING"),
        ({"spec.json": lambda _: b" " * 10**7}, "can need no more than"),
        (spec_with(steps=10**10), "BANDITGRID_MAX_STEPS"),
        (spec_with(seed=None), "no seed"),
        (spec_with(agents=[5]), "/agents/0"),
        (spec_with(runs=100), "`runs` is not"),
        (spec_with(grid={"left": [0.2, 0.45], "e": [0.1, 0.3]}), "row 3 has another `left`"),
        (spec_with(bandit={"data": {"file": "study.zip", "label": "x"}}), "has no dataset.parquet"),
        ({"tables/arms.parquet": lambda _: None}, "has no tables/arms.parquet"),
        ({"tables/arms.parquet": lambda data: data[:-9]}, "tables/arms.parquet"),
        ({"tables/arms.parquet": in_table(lambda table: table.drop(["share"]))}, "its columns"),
        ({"tables/arms.parquet": with_column("agent", lambda names: [None, *names[1:]])}, "another `agent`"),
        (
            {"tables/summary.parquet": with_column("regret", lambda all: [None] * len(all))},
            "row 1 has no finite `regret`",
        ),
        ({"tables/curves.parquet": with_column("reward", lambda all: [*all[1:], 1e999])}, "no finite `reward`"),
        ({f"{number}": lambda _: b"" for number in range(10_000)}, "members pass the limit"),
        ({f"{number}" * 10_000: lambda _: b"" for number in range(200)}, "list of members"),
    ],
)
def test_a_damaged_archive_is_refused_and_leaves_nothing(local, changes, words):
    exported(local, coins()).delete()
    with pytest.raises(banditgrid.DataError, match=words):
        local.import_archive(rewritten(**changes))
    with closing(sqlite3.connect("home/banditgrid.sqlite")) as database:
        for table in "experiments", "pages", "summary":
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_changed_bytes_are_refused_or_harmless(local):
    original = exported(local, coins(steps=2))
    whole, refused = Path("study.zip").read_bytes(), 0
    for place in [*range(0, len(whole), len(whole) // 20), *range(len(whole) - 400, len(whole), 9)]:
        Path("changed.zip").write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        try:
            assert local.import_archive("changed.zip").summary().equals(original.summary())
        except banditgrid.DataError:
            refused += 1
    assert refused > 20


def test_the_command_refuses_what_is_no_archive(cli, monkeypatch):
    assert "not a whole zip" in cli("import", "certain.json", code=2).err
    assert "cannot be read" in cli("import", "missing.zip", code=2).err
    monkeypatch.setenv("BANDITGRID_MAX_ARCHIVE_BYTES", "10")
    assert "BANDITGRID_MAX_ARCHIVE_BYTES" in cli("import", "certain.json", code=2).err


def test_a_dataset_travels_and_cannot_take_the_place_of_another(local, monkeypatch, tmp_path):
    Path("rows.csv").write_text("x,label\n" + "".join(f"{row},{'ab'[row % 3 == 0]}\n" for row in range(30)))
    original = exported(local, coins(grid={}, bandit={"data": {"file": "rows.csv", "label": "label"}}, agents=[UCB]))
    assert local.import_archive("study.zip").spec == original.spec
    monkeypatch.setenv("BANDITGRID_HOME", str(tmp_path / "other"))
    with banditgrid.Client() as other:
        with pytest.raises(banditgrid.DataError, match="has no tables"):
            other.import_archive(rewritten(**{"tables/arms.parquet": lambda _: None}))
        assert not other.datasets()
        copy = other.import_archive("study.zip")
        assert [one.id for one in other.datasets()] != [original.spec["bandit"]["data"]["id"]]
        assert_same(copy, original)
        assert copy.verify()
