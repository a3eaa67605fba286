"""What the release stored can be exported, imported, verified and reused."""

import pytest

from tests.api.support import EXPERIMENTS
from tests.release import stored


@pytest.fixture(scope="module")
def http(released, plug_in):
    with released() as http:
        yield http


def ended(http, answer):
    record = http.get(f"{EXPERIMENTS}/{answer.raise_for_status().json()['id']}", params={"wait": 55}).json()
    assert record["status"] == "succeeded"
    return record


@pytest.mark.parametrize("name", stored.FINISHED)
def test_an_archive_of_it_plays_to_the_same_bits(http, name):
    path = stored.path_of(http, name)
    archive = http.get(f"{path}/archive").raise_for_status().content
    copy = ended(http, http.post("/v1/archives", content=archive))
    sample = ended(http, http.post(f"{EXPERIMENTS}/{copy['id']}/samples", params={"cells": 2}))
    assert http.get(f"{EXPERIMENTS}/{sample['id']}/verification").json()["examples"] == []
    reuse = {"reuse": path.rpartition("/")[2]}
    again = ended(
        http, http.post(EXPERIMENTS, json=copy["spec"] | {"engine_version": 1, "name": "again"}, params=reuse)
    )
    assert again["origin"]["cells"] == copy["cells"]
