"""The command as a real process: signals, terminals and pipes."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from subprocess import PIPE

import pytest

import banditgrid
from tests.client.support import certain
from tests.cluster.odd_command import ODD_COMMAND
from tests.support.cluster import COMMAND, environment
from tests.support.processes import until
from tests.support.studies import endless, many_cells


@pytest.fixture(autouse=True)
def _heed_ctrl_c():
    """A shell's background job ignores it, and would pass that on to the command."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@contextmanager
def started(*arguments, stderr=PIPE, command=(COMMAND,), **variables):
    env = environment(BANDITGRID_HOME=os.environ["BANDITGRID_HOME"], **variables)
    with subprocess.Popen(
        [*command, *arguments], stdin=PIPE, stdout=PIPE, stderr=stderr, env=env, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def pulls_done(client):
    return sum(record.progress.pulls_done for record in client.list())


def test_work_outlasts_ctrl_c_sigterm_and_a_kill(cli, save):
    spec = save(many_cells(runs=20_000))
    slowly = {"BANDITGRID_CHUNK_SECONDS": 0.01, "BANDITGRID_LEASE_SECONDS": 2, "BANDITGRID_THREADS": 1}
    command, done = ["run", spec], 0
    with banditgrid.Client() as client:
        for number, code in [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]:
            with started(*command, **slowly) as process:
                until(lambda before=done: pulls_done(client) > before)
                process.send_signal(number)
                out, err = process.communicate(timeout=60)
            assert (process.returncode, out) == (code, "") and "Traceback" not in err
            if number != signal.SIGKILL:
                command = re.search("To go on: banditgrid (.*)", err)[1].split()
            done = pulls_done(client)
            assert 0 < done < 500 * 20_000 * 200
    options = ["--table", "curves", "--format", "csv"]
    assert cli(*command, *options).out == cli("run", spec, *options).out


def test_ctrl_c_hands_back_work_that_cannot_be_cut_short(cli, save):
    with started("run", save(certain(name="deaf")), command=ODD_COMMAND, BANDITGRID_LEASE_SECONDS=600) as process:
        assert process.stdout.readline() == "deaf\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and "To go on" in process.stderr.read().splitlines()[-1]
    with banditgrid.Client() as client:
        assert client.get("last").wait(30).status == "succeeded"  # long before the lease would have run out


def test_ctrl_c_leaves_an_experiment_on_its_server(save, embedded_api):
    with started("run", save(endless()), "--server", embedded_api.url) as process:
        id = re.match(r"Experiment (\w+)", process.stderr.readline())[1]
        process.send_signal(signal.SIGINT)
        advice = process.stderr.read()
        assert process.wait() == 130
    with banditgrid.Client(embedded_api.url) as client:
        status = client.get(id).status
        client.delete(id)
    assert status in ("queued", "running") and f"banditgrid cancel {id} --server {embedded_api.url}" in advice


def test_a_terminal_gets_a_bar_with_the_time_left(save):
    screen, terminal = pty.openpty()
    seen = bytearray()

    def shows(pattern):
        seen.extend(os.read(screen, 10_000))
        return re.search(pattern, seen.decode(errors="replace"))

    with started("run", save(endless()), stderr=terminal, TERM="xterm", BANDITGRID_CHUNK_SECONDS=0.1) as process:
        os.close(terminal)
        until(lambda: shows(r"━.*0%, [\d.,]+ \w+ left"))
        process.send_signal(signal.SIGINT)
        until(lambda: shows(r"\x1b\[\?25h"))  # the cursor comes back
        assert process.wait(60) == 130
    os.close(screen)


def test_two_commands_share_a_new_data_folder_and_one_reads_a_pipe():
    with started("run", "certain.json", "-q") as first, started("run", "-", "-q") as second:
        piped = second.communicate(json.dumps(certain()), timeout=120)
        assert first.communicate(timeout=120) == piped
    assert (first.returncode, second.returncode, piped[1]) == (0, 0, "") and piped[0].startswith("Certain\n")


def test_a_reader_that_leaves_early_causes_no_complaint(cli, save):
    cli("run", save(certain(steps=5000)))
    with started("results", "last", "--table", "curves", "--format", "csv") as process:
        assert process.stdout.readline().startswith("agent,left,step")
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, "")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "banditgrid.cli", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\| +(\w+)$", report, re.MULTILINE))


def test_commands_import_only_what_they_need(cli, embedded_api):
    cli("list")  # which makes the tables
    assert imported_by("--help") & {"typer", "pydantic", "numpy", "rich", "sqlalchemy"} == {"typer"}
    assert not imported_by("run", "certain.json") & {"pandas", "alembic", "celery", "fastapi", "httpx2", "vl_convert"}
    assert not imported_by("run", "certain.json", "--server", embedded_api.url) & {"pandas", "numba", "sqlalchemy"}
