"""Datasets through HTTP, the client and the command, on both databases and on a cluster."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import banditgrid
from banditgrid.core.spec.data import Data
from banditgrid.core.spec.limits import Limits
from banditgrid.store.database import Database
from banditgrid.store.datasets import DatasetStore
from banditgrid.worker.datasets import DatasetCache
from tests.api.support import EXPERIMENTS, problem, serving
from tests.cli.conftest import cli  # noqa: F401
from tests.datasets.support import CLEAN, spec

DATASETS = "/v1/datasets"
ID = hashlib.sha256(CLEAN.encode()).hexdigest()


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("datasets"), token="admin", limits=Limits(dataset_bytes=2000)) as client:
        client.headers["Authorization"] = "Bearer admin"
        yield client


@pytest.fixture(params=["embedded", "remote"])
def client(request, tmp_path, monkeypatch):
    monkeypatch.setenv("BANDITGRID_HOME", str(tmp_path / "home"))
    with banditgrid.Client(
        request.getfixturevalue("embedded_api").url if request.param == "remote" else None
    ) as client:
        yield client


def regret(experiment):
    return experiment.to_arrow("summary").read_all()["regret"].to_pylist()


def test_a_file_of_many_pieces_is_stored_once_and_comes_back_whole(database_url, tmp_path):
    x = np.random.default_rng(1).random(400_000)
    content = pd.DataFrame({"x": x, "y": x > 0.5}).to_parquet()
    database = Database(database_url, tmp_path)
    store = DatasetStore(database)
    with ThreadPoolExecutor(3) as pool:
        added = [*pool.map(lambda _: store.add(BytesIO(content), None, None, Limits()), range(3))]
    assert added == store.all() * 3
    assert added[0].stored_bytes == len(content) > 3 * 2**20

    cache, data = DatasetCache(store), Data(id=added[0].id, label="y", scale="none")
    records = cache(data, Limits()).records()
    assert np.array_equal(records["features"][:, 0], x.astype(np.float32))
    assert cache(data.model_copy(update={"order": "file"}), Limits()).records() is records

    store.delete(added[0].id)
    with pytest.raises(banditgrid.SpecError, match="/bandit/data/id: there is no dataset"):
        cache(data, Limits())
    database.close()


def test_an_upload_answers_with_the_files_hash_its_rows_and_its_columns(http):
    answer = http.post(DATASETS, content=CLEAN, params={"name": "sales\0.csv"})
    dataset = answer.json()
    assert (answer.status_code, dataset["id"], dataset["name"], dataset["rows"]) == (201, ID, "sales.csv", 4)
    assert (dataset["columns"], dataset["types"]) == (["price", "device", "bought"], ["number", "text", "text"])
    assert http.get(answer.headers["Location"]).json() == dataset == http.post(DATASETS, content=CLEAN).json()
    assert http.get(DATASETS).json()["items"].count(dataset) == 1


def test_bad_uploads_are_refused_and_leave_nothing(http):
    before = http.get(DATASETS).json()
    assert "row 5 of the data" in problem(http.post(DATASETS, content=CLEAN + "1,2\n"), 422)["detail"]
    assert "--data-binary" in problem(http.post(DATASETS, files={"file": CLEAN.encode()}), 422)["detail"]
    for content in (CLEAN * 100, iter([CLEAN.encode()] * 100)):  # with and without a length
        assert "BANDITGRID_MAX_DATASET_BYTES" in problem(http.post(DATASETS, content=content), 413)["detail"]
    assert http.get(DATASETS).json() == before


def test_a_server_never_opens_a_path(http, tmp_path):
    (path := tmp_path / "sales.csv").write_text(CLEAN)
    assert "POST /v1/datasets" in problem(http.post(EXPERIMENTS, json=spec(file=str(path))), 422)["detail"]
    for id in (str(path), "0" * 64):
        assert problem(http.post(EXPERIMENTS, json=spec(id=id)), 422)["errors"][0]["pointer"] == "/bandit/data/id"


def test_only_its_owner_or_the_administrator_deletes_a_dataset(http):
    def token(name, **query):
        secret = http.post("/v1/tokens", params={"name": name, **query}).json()["token"]
        return {"Authorization": f"Bearer {secret}"}

    ada, bob, guest, content = token("ada"), token("bob"), token("guest", read_only=True), CLEAN + "1,desk,no\n"
    problem(http.post(DATASETS, content=content, headers=guest), 403)
    path = http.post(DATASETS, content=content, headers=ada).headers["Location"]
    assert http.post(DATASETS, content=content, headers=bob).json()["owner"] == "ada"
    problem(http.delete(path, headers=bob), 403)
    assert http.delete(path, headers=ada).status_code == 204
    problem(http.get(path), 404)


def test_a_dataset_stays_while_an_experiment_uses_it(client):
    frame = pd.read_csv(BytesIO(CLEAN.encode())).assign(stays=1)
    experiment = client.submit(spec(file=frame))
    assert regret(experiment) == [6]
    id = experiment.spec["bandit"]["data"]["id"]
    assert client.upload(frame.set_axis([*"abcd"])).id == id
    with pytest.raises(banditgrid.QueryError, match=f"is used by experiment {experiment.id}"):
        client.delete_dataset(id)
    experiment.delete()
    client.delete_dataset(id)
    assert id not in [dataset.id for dataset in client.datasets()]
    with pytest.raises(banditgrid.NotFound):
        client.delete_dataset(id)


def test_a_specs_file_lies_beside_it_and_its_faults_point_to_its_line(client, tmp_path):
    (path := tmp_path / "spec.json").write_text(json.dumps(spec(file="sales.csv"), indent=1))
    with pytest.raises(banditgrid.SpecError, match=r"spec.json:9: /bandit/data/file: there is no file '.*sales.csv'"):
        client.estimate(path)
    (tmp_path / "sales.csv").write_text(CLEAN + "1,2\n")
    with pytest.raises(banditgrid.SpecError, match=r"spec.json:9: /bandit/data/file: row 5 of the data"):
        client.estimate(path)
    (tmp_path / "sales.csv").write_text(CLEAN)
    assert regret(client.submit(path)) == [6]
    assert regret(client.submit(banditgrid.Spec(**spec(file=str(tmp_path / "sales.csv"))))) == [6]


@pytest.mark.parametrize(
    ("table", "message"),
    [(pd.DataFrame({"mixed": [1, "a"]}), "column mixed"), (7, "a DataFrame"), ("none.csv", "no file")],
)
def test_what_is_no_table_is_refused(client, table, message):
    with pytest.raises(banditgrid.DataError, match=message):
        client.upload(table)


def test_the_command_uploads_lists_and_deletes(cli, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("BANDITGRID_HOME", str(tmp_path / "home"))
    (path := tmp_path / "sales.csv").write_text(CLEAN)
    assert cli("dataset", "upload", path).out.split() == f"id {ID} rows 4 number price text device, bought".split()
    assert cli("dataset", "list").out.splitlines()[1].split()[:3] == [ID, "4", "3"]
    cli("dataset", "delete", ID)
    cli("dataset", "delete", ID, code=3)
    cli("dataset", "upload", tmp_path, code=2)


def test_workers_fetch_a_dataset_from_the_database(cluster):
    api = cluster.api
    id = api.run(spec(id=api.http.post(DATASETS, content=CLEAN).json()["id"]))
    assert pd.read_csv(BytesIO(api.csv(id, "summary").encode()))["regret"].tolist() == [6]
    problem(api.http.delete(f"{DATASETS}/{ID}"), 409)
