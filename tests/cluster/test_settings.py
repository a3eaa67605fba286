import traceback

import pytest

from banditgrid.core.errors import BanditgridError
from banditgrid.core.spec.limits import Limits
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from tests.support.processes import free_port

SECRET = "hunter2"


def test_settings_come_from_the_environment(monkeypatch):
    for name, value in {"THREADS": " 3 ", "MAX_PULLS": "1e6", "LEASE_SECONDS": "2.5", "TOKEN": ""}.items():
        monkeypatch.setenv(f"BANDITGRID_{name}", value)
    settings = Settings()
    assert (settings.threads, settings.limits.pulls, settings.lease_seconds, settings.token) == (3, 10**6, 2.5, None)


@pytest.mark.parametrize("value", ["0", "-1", "many", "1.5", "nan", "inf"])
@pytest.mark.parametrize("name", ["BANDITGRID_THREADS", "BANDITGRID_MAX_CELLS"])
def test_a_bad_number_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(BanditgridError, match=f"{name}.*{value}"):
        Settings()


def test_what_is_unset_or_blank_has_its_default(monkeypatch, tmp_path):
    for name, value in {"HOME": "~/data", "MAX_CELLS": " ", "CHUNK_SECONDS": ""}.items():
        monkeypatch.setenv(f"BANDITGRID_{name}", value)
    monkeypatch.setenv("HOME", str(tmp_path))
    settings = Settings()
    assert (settings.home, settings.limits, settings.chunk_seconds) == (tmp_path / "data", Limits(), 1)
    assert (settings.lease_seconds, Settings(broker_url="redis://127.0.0.1").lease_seconds) == (4, 12)


def test_printing_settings_shows_no_secret():
    urls = {"database_url": f"postgresql://u:{SECRET}@127.0.0.1/d", "broker_url": f"redis://:{SECRET}@127.0.0.1"}
    assert SECRET not in repr(Settings(token=SECRET, **urls))


@pytest.mark.parametrize(
    ("field", "form"),
    [
        ("database_url", "postgresql://user:{secret}@{nobody}/name"),
        ("database_url", "postgres://user@{nobody}/name?password={secret}"),
        ("database_url", "postgresql://user:a@{secret}@{nobody}/name"),
        ("database_url", "postgresql://user:{secret}"),
        ("database_url", "mysql://user:{secret}@{nobody}/name"),
        ("database_url", "password={secret}"),
        ("broker_url", "redis://:{secret}/x@{nobody}/0"),
        ("broker_url", "redis://:{secret}#@{nobody}/0"),
        ("broker_url", "amqp://user:{secret}@{nobody}"),
    ],
)
def test_a_url_that_does_not_work_gives_an_error_without_its_password(field, form):
    url = form.format(secret=SECRET, nobody=f"127.0.0.1:{free_port()}")
    with pytest.raises(BanditgridError, match=r"must look like|is unavailable") as caught:
        Service(Settings(**{field: url})).list()
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_wrong_password_is_reported_and_not_shown(postgres):
    with pytest.raises(BanditgridError, match="authentication failed") as caught:
        Service(Settings(database_url=f"postgresql://banditgrid:{SECRET}@127.0.0.1:{postgres.port}/postgres")).list()
    assert SECRET not in str(caught.value)


def test_an_unusable_data_folder_is_named(tmp_path):
    (tmp_path / "file").write_text("not a folder")
    with pytest.raises(BanditgridError, match=r"cannot keep data in .*file"):
        Service(Settings(home=tmp_path / "file"))
    (tmp_path / "banditgrid.sqlite").write_text("not a database" * 100)
    with pytest.raises(BanditgridError, match=r"banditgrid.sqlite.*not a database"):
        Service(Settings(home=tmp_path)).list()
