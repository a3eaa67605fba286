"""Personal tokens, and what belongs to whom."""

import hashlib

import httpx2
import pytest

from banditgrid.core.spec.limits import Limits
from tests.api.support import EXPERIMENTS, HOURS, SMALL, finished, problem, serving, submit

TOKENS = "/v1/tokens"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("team")


@pytest.fixture(scope="module")
def admin(home):
    with serving(home, token="the administrator's", limits=Limits(unfinished=1)) as http:
        http.headers["Authorization"] = "Bearer the administrator's"
        yield http


@pytest.fixture
def member(admin):
    """Makes clients with tokens of their own."""

    def make(name, **query):
        token = admin.post(TOKENS, params={"name": name, **query}).raise_for_status().json()["token"]
        return httpx2.Client(
            base_url=admin.base_url, headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False
        )

    yield make
    for token in admin.get(TOKENS).json()["items"]:
        admin.delete(f"{TOKENS}/{token['name']}").raise_for_status()
    for experiment in admin.get(EXPERIMENTS).json()["items"]:
        admin.delete(f"{EXPERIMENTS}/{experiment['id']}").raise_for_status()


def test_all_may_read_and_only_the_owner_or_the_administrator_may_change(admin, member):
    ada, bob = member("ada"), member("bob")
    hers, theirs = finished(ada, SMALL), finished(admin, SMALL)
    assert len(bob.get(f"{hers}/summary").json()["items"]) == 6
    for path in (hers, theirs):
        for refused in (bob.post(f"{path}/cancel"), bob.post(f"{path}/resume"), bob.delete(path)):
            assert "is not bob's" in problem(refused, 403)["detail"]
    assert [each["owner"] for each in bob.get(EXPERIMENTS).json()["items"]] == [None, "ada"]
    own = [[each["owner"] for each in one.get(f"{EXPERIMENTS}?mine=true").json()["items"]] for one in (ada, bob, admin)]
    assert own == [["ada"], [], [None]]
    assert (ada.post(f"{hers}/cancel").status_code, admin.delete(hers).status_code) == (200, 204)


def test_keys_and_the_limit_on_unfinished_work_go_by_owner(admin, member):
    team, key = [member("ada"), member("bob"), admin], {"Idempotency-Key": "k"}
    ids = [[one.post(EXPERIMENTS, json=HOURS, headers=key).json()["id"] for one in team] for _ in range(2)]
    assert ids[0] == ids[1]
    assert len(set(ids[0])) == 3
    problem(team[0].post(EXPERIMENTS, json=SMALL), 429)


def test_a_read_only_token_changes_nothing(admin, member):
    path, guest = finished(admin, SMALL), member("guest", read_only=True)
    assert guest.get(f"{path}/summary").is_success
    assert guest.post("/v1/estimates", json=SMALL).json()["cells"] == 6
    for refused in (guest.post(EXPERIMENTS, json=SMALL), guest.post(f"{path}/cancel"), guest.delete(path)):
        assert "may only read" in problem(refused, 403)["detail"]


def test_only_the_administrator_manages_tokens(admin, member):
    ada = member("ada")
    for refused in (ada.get(TOKENS), ada.post(f"{TOKENS}?name=eve"), ada.delete(f"{TOKENS}/ada")):
        problem(refused, 403)
    assert "has a token already" in problem(admin.post(f"{TOKENS}?name=ada"), 422)["detail"]
    assert "is not a name" in problem(admin.post(f"{TOKENS}?name==1"), 422)["detail"]
    problem(admin.delete(f"{TOKENS}/eve"), 404)
    assert [(each["name"], each["read_only"]) for each in admin.get(TOKENS).json()["items"]] == [("ada", False)]


def test_a_token_is_stored_hashed_and_dies_at_once_when_revoked(admin, member, home):
    ada = member("ada")
    path, secret = submit(ada, SMALL), ada.headers["Authorization"].removeprefix("Bearer ").encode()
    stored = b"".join(file.read_bytes() for file in home.glob("*.sqlite-wal"))
    assert (secret in stored, hashlib.sha256(secret).hexdigest().encode() in stored) == (False, True)
    admin.delete(f"{TOKENS}/ada").raise_for_status()
    problem(ada.get(path), 401)
    assert member("ada").delete(path).status_code == 204


def test_whoever_may_read_may_export_and_what_is_imported_or_reused_is_the_callers(admin, member):
    ada, reader = member("ada"), member("reader", read_only=True)
    path = finished(admin, SMALL)
    archive = reader.get(f"{path}/archive").raise_for_status().content
    for refused in (reader.post("/v1/archives", content=archive), reader.post(f"{path}/samples")):
        assert "may only read" in problem(refused, 403)["detail"]
    first, again = (ada.post("/v1/archives", content=archive, headers={"Idempotency-Key": "k"}).json() for _ in "12")
    assert (first["owner"], first["id"]) == ("ada", again["id"])
    reused = ada.post(EXPERIMENTS, json=SMALL, params={"reuse": first["id"]}).json()
    assert (reused["owner"], reused["status"], reused["origin"]["imported"]) == ("ada", "succeeded", True)
    assert "not a whole zip" in problem(ada.post("/v1/archives", content=archive[:-30]), 422)["detail"]
    assert "not a sample" in problem(ada.get(f"{path}/verification"), 422)["detail"]
