"""The service on threads of one process."""

import json
import signal

import pytest

from banditgrid.core.running.chunks import pulls
from banditgrid.core.spec.model import validate
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from banditgrid.worker import runner
from tests.cluster.odd_command import ODD_COMMAND, odd_play
from tests.support import studies
from tests.support.cluster import COMMAND, environment
from tests.support.processes import Process, until


@pytest.fixture
def settings(tmp_path):
    url = f"sqlite:///{tmp_path}/banditgrid.sqlite"
    return Settings(home=tmp_path, database_url=url, threads=1, chunk_seconds=0.005)


@pytest.fixture
def played(monkeypatch):
    """The pulls of each chunk that this process plays to its end."""
    sizes, play = [], runner.play

    def counting(plan, chunk, threads, control, gpu):
        partial = play(plan, chunk, threads, control, gpu)
        sizes.append(pulls(plan, chunk))
        return partial

    monkeypatch.setattr(runner, "play", counting)
    return sizes


def command_run(tmp_path, spec, name="run", command=(COMMAND,)):
    path = tmp_path / f"{name}.json"
    path.write_text(json.dumps(spec))
    env = environment(BANDITGRID_HOME=tmp_path, BANDITGRID_THREADS=1, BANDITGRID_CHUNK_SECONDS=0.005)
    return Process([*command, "run", path], tmp_path / f"{name}.log", env=env).start()


@pytest.mark.parametrize("spec", [studies.many_cells(40), studies.many_runs(2**17)], ids=["cells", "runs"])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_same_bits_on_either_database_and_any_threads(settings, database_url, spec, threads):
    with Service(settings.model_copy(update={"database_url": database_url, "threads": threads})) as service:
        experiment = service.wait(service.submit(validate(spec)).id, 120)
    assert experiment.status == "succeeded", experiment.error
    assert studies.stored_bits(database_url, experiment.id) == studies.undisturbed_bits(spec)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_work_survives_the_end_of_the_command_and_is_not_done_again(tmp_path, settings, played, number):
    spec = studies.many_cells(200)
    (tmp_path / "gate").touch()
    command = command_run(tmp_path, spec, command=ODD_COMMAND)
    with Service(settings) as service:
        (experiment,) = until(lambda: service.list().items)
        until(lambda: studies.stored_bits(settings.database_url, experiment.id), what="the first chunk's results")
        command.end(number)
        stopped = service.get(experiment.id)
        assert not stopped.ended
        service.resume(experiment.id)
        assert service.wait(experiment.id, 120).status == "succeeded"
    assert 0 < sum(played) == stopped.progress.pulls_total - stopped.progress.pulls_done < 200 * 10_000 * 200
    assert studies.stored_bits(settings.database_url, experiment.id) == studies.undisturbed_bits(spec)


def test_an_abandoned_experiment_stays_asleep_until_it_is_asked_for(settings):
    with Service(settings) as service:
        abandoned = service.submit(validate(studies.endless())).id
    with Service(settings) as service:
        before = service.get(abandoned)
        assert f"banditgrid resume {abandoned}" in before.waiting
        assert service.wait(service.submit(validate(studies.many_cells(20))).id, 120).status == "succeeded"
        assert service.get(abandoned) == before
    with Service(settings) as service:
        service.serve()
        until(lambda: service.get(abandoned).progress.pulls_done > before.progress.pulls_done)


def test_a_cancelled_experiment_can_be_resumed(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("BANDITGRID_HOME", str(tmp_path))
    monkeypatch.setattr(runner, "play", odd_play)
    (tmp_path / "gate").touch()
    spec = studies.many_cells(200)
    with Service(settings) as service:
        id = service.submit(validate(spec)).id
        until(lambda: service.get(id).progress.pulls_done)
        assert service.cancel(id).status == "cancelled"
        (tmp_path / "gate").unlink()
        service.resume(id)
        assert service.wait(id, 120).status == "succeeded"
        assert service.cancel(id).status == service.resume(id).status == "succeeded"
    assert studies.stored_bits(settings.database_url, id) == studies.undisturbed_bits(spec)


def test_two_commands_at_once_on_a_new_data_folder_both_succeed(tmp_path, settings):
    spec = studies.many_cells(100)
    commands = [command_run(tmp_path, spec, name) for name in ("one", "two")]
    until(lambda: not any(command.alive for command in commands))
    with Service(settings) as service:
        experiments = service.list().items
    assert [each.status for each in experiments] == ["succeeded"] * 2, [command.log for command in commands]
    for experiment in experiments:
        assert studies.stored_bits(settings.database_url, experiment.id) == studies.undisturbed_bits(spec)


def test_a_fault_of_the_spec_fails_at_once(settings, monkeypatch):
    attempts, play = [], runner.play
    monkeypatch.setattr(runner, "play", lambda *arguments: (attempts.append(1), play(*arguments))[1])
    spec = studies.study(grid={"left": [0.3]}, agents=[{"policy": "index", "formula": "log(mean - 2)"}])
    with Service(settings) as service:
        experiment = service.wait(service.submit(validate(spec)).id, 120)
    assert (experiment.status, len(attempts)) == ("failed", 1)
    assert "NaN" in experiment.error
