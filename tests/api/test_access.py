"""The token, and the checks of Host and Origin that stand in for it on loopback."""

import re

import pytest

from banditgrid.api import serve as serving_module
from banditgrid.core.errors import BanditgridError
from tests.api.support import EXPERIMENTS, SMALL, problem, running, serving

TOKEN = "open-sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("locked"), token=TOKEN) as http:
        yield http


@pytest.mark.parametrize("host", ["localhost", "LocalHost:8000", "127.0.0.1", "127.0.0.2:1", "[::1]", "[::1]:8000"])
def test_loopback_hosts_are_served(http, host):
    assert http.get(EXPERIMENTS, headers={"Host": host}).status_code == 200
    assert http.get(EXPERIMENTS, headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize(
    "host", ["example.com", "localhost.example.com", "127.0.0.1.example.com:80", "localhost:1@example.com", "0.0.0.0"]
)
@pytest.mark.parametrize("path", [EXPERIMENTS, "/"])
def test_a_foreign_host_is_turned_away(http, host, path):
    assert "Host" in problem(http.get(path, headers={"Host": host}), 403)["detail"]


@pytest.mark.parametrize("origin", ["https://example.com", "null", "http://127.0.0.1:1", "http://localhost", ""])
def test_a_foreign_page_can_change_nothing(http, origin):
    with running(http) as path:
        problem(http.post(f"{path}/cancel", headers={"Origin": origin}), 403)
        problem(http.delete(path, headers={"Origin": origin}), 403)
        problem(http.post(EXPERIMENTS, json=SMALL, headers={"Origin": origin}), 403)
        assert http.get(path).json()["status"] in ("queued", "running")


def test_everything_needs_the_token_but_health_and_the_page(locked):
    paths = locked.get("/openapi.json", headers=BEARER).json()["paths"]
    calls = [(method, re.sub(r"{\w+}", "0", path)) for path, methods in paths.items() for method in methods]
    calls += [("get", path) for path in ("/", "/docs", "/openapi.json", "/unknown", "/static/swagger/swagger-ui.css")]
    opened = {path for method, path in calls if locked.request(method, path).status_code != 401}
    assert opened == {"/", "/healthz", "/readyz", "/static/swagger/swagger-ui.css"}
    assert not any(locked.request(method, path, headers=BEARER).status_code == 401 for method, path in calls)


@pytest.mark.parametrize(
    "header", ["Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", TOKEN, "Bearer é", "Basic é="]
)
@pytest.mark.parametrize("path", [EXPERIMENTS, "/docs"])
def test_a_wrong_token_is_refused(locked, header, path):
    response = locked.get(path, headers={"Authorization": header.encode()})
    assert TOKEN not in problem(response, 401)["detail"].replace("TOKEN", "")
    assert response.headers["WWW-Authenticate"].startswith("Basic" if path == "/docs" else "Bearer")


def test_a_browsers_password_opens_only_the_documentation(locked):
    statuses = [
        locked.get(path, auth=("anyone", TOKEN)).status_code for path in ("/docs", "/openapi.json", EXPERIMENTS)
    ]
    assert statuses == [200, 200, 401]
    problem(locked.get("/docs", auth=(TOKEN, "")), 401)


def test_the_open_folder_leads_nowhere_else(locked):
    assert locked.get("/static/%2E%2E/v1/experiments").status_code == 404
    assert locked.get("/static/%2E%2E/guards.py").status_code == 404


def test_with_the_token_any_host_is_served(locked):
    assert locked.get(EXPERIMENTS, headers={**BEARER, "Host": "bandits.example.com"}).status_code == 200


def test_answers_cannot_be_sniffed_as_pages(http, small):
    for path in (f"{small}/summary?format=csv", "/unknown"):
        assert http.get(path).headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "example.com"])
def test_serve_refuses_other_addresses_without_a_token(monkeypatch, host):
    monkeypatch.delattr(serving_module, "Server")  # so that nothing is bound even if the refusal fails
    with pytest.raises(BanditgridError, match="BANDITGRID_TOKEN"):
        serving_module.serve(host, 0)
