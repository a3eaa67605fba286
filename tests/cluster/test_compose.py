"""docker-compose.yml, without Docker: its commands, settings and health checks run as local processes."""

import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.support import studies
from tests.support.cluster import COMMAND, Api, environment
from tests.support.processes import Process, free_port, until
from tests.support.servers import PASSWORD, Postgres, Redis, program

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "docker-compose.yml").read_text()
SERVICES = yaml.safe_load(TEXT)["services"]
SECRETS = {"POSTGRES_PASSWORD": PASSWORD, "REDIS_PASSWORD": PASSWORD, "BANDITGRID_TOKEN": "token-" + PASSWORD}


def test_only_the_api_is_published_and_only_on_loopback():
    ports = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert ports == {"api": ["127.0.0.1:8000:8000"]}


def test_no_secret_has_a_default():
    assert {(name, ":?") for name in SECRETS} | {("BANDITGRID_THREADS", ":-")} == set(
        re.findall(r"\$\{(\w+)(..)", TEXT)
    )


@pytest.mark.parametrize("name", SERVICES)
def test_nothing_runs_as_root(name):
    (image_user,) = re.findall(r"^USER (\w+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert (image_user if "build" in SERVICES[name] else SERVICES[name]["user"]) not in ("root", "0")


def localised(postgres_port, redis_port, api_port):
    """The services with their variables filled in, on loopback and on these ports."""
    text = re.sub(r"\$\{(\w+):[^}]*\}", lambda match: SECRETS.get(match[1], ""), TEXT)
    text = re.sub(r"@(postgres|redis):|0\.0\.0\.0", lambda match: "@127.0.0.1:" if match[1] else "127.0.0.1", text)
    ports = {"5432": postgres_port, "6379": redis_port, "8000": api_port}
    return yaml.safe_load(re.sub(rf"\b({'|'.join(ports)})\b", lambda match: str(ports[match[1]]), text))["services"]


def test_its_services_become_healthy_and_run_an_experiment(tmp_path):
    ports = free_port(), free_port(), free_port()
    services = localised(*ports)

    def env(name):
        return environment(BANDITGRID_HOME=tmp_path, **services[name]["environment"])

    def local(command):
        return [shutil.which(command[0], path=COMMAND.parent) or program(command[0]), *command[1:]]

    def healthy(name):
        check = local(services[name]["healthcheck"]["test"][1:])
        return subprocess.run(check, env=env(name), capture_output=True).returncode == 0

    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(port=ports[0], arguments=services["postgres"]["command"][1:]))
        postgres.new_database(services["postgres"]["environment"]["POSTGRES_USER"])  # as the image does
        stack.enter_context(Redis(port=ports[1], arguments=services["redis"]["command"][1:]))
        api = Api(tmp_path / "api.log", env("api"), local(services["api"]["command"]), ports[2])
        worker = Process(local(services["worker"]["command"]), tmp_path / "worker.log", env=env("worker"))
        assert not healthy("worker")
        for process in (worker, api):
            stack.callback(process.kill)
            process.start()
        for name in services:
            until(lambda name=name: healthy(name), what=f"{name} to be healthy")
        id = api.run(studies.study())
        assert studies.stored_bits(env("api")["BANDITGRID_DATABASE_URL"], id) == studies.undisturbed_bits(
            studies.study()
        )
