import pytest

from banditgrid.store.database import Database


@pytest.fixture
def database(database_url, tmp_path):
    database = Database(database_url, tmp_path)
    yield database
    database.close()
