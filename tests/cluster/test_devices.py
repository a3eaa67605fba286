"""A worker whose GPU is the CPU's driver in disguise, and fails on demand."""

import pytest

from banditgrid.core.drivers.cpu import Cpu
from banditgrid.core.errors import DeviceError, OutOfDeviceMemory, SettingsError
from banditgrid.core.running import devices
from banditgrid.core.spec.model import validate
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from tests.support import studies


class Card(Cpu):
    name = "Test card"

    def __init__(self, faults):
        self.faults, self.tasks = faults, 0

    def values(self, *shape):
        self.tasks += 1
        if self.tasks > 2 and self.faults:
            raise self.faults.pop()
        return super().values(*shape)

    def tasks_at_once(self, threads):
        return 1

    def shrink(self):
        return True


@pytest.fixture
def settings(database_url, monkeypatch):
    monkeypatch.setattr(devices, "probe", lambda gpu: None)
    return Settings(database_url=database_url, device="cuda", threads=1, chunk_seconds=0.005)


@pytest.mark.parametrize(
    ("faults", "device"),
    [([OutOfDeviceMemory("no room")] * 12, "Test card"), ([DeviceError("it fell off the bus")], "cpu")],
    ids=["more often than a chunk has attempts", "for good"],
)
def test_a_fault_of_the_gpu_loses_nothing(settings, monkeypatch, faults, device):
    card, spec = Card(list(faults)), studies.many_cells(40)
    monkeypatch.setattr(devices, "open_gpu", lambda: card)
    with Service(settings) as service:
        experiment = service.wait(service.submit(validate(spec)).id, 120)
        assert [worker.device for worker in service.workers()] == [device]
    assert (experiment.status, card.faults) == ("succeeded", [])
    assert studies.stored_bits(settings.database_url, experiment.id) == studies.undisturbed_bits(spec)


def test_nothing_is_submitted_if_a_gpu_is_demanded_in_vain(settings, monkeypatch):
    def no_gpu():
        raise DeviceError("there is no card")

    monkeypatch.setattr(devices, "open_gpu", no_gpu)
    with Service(settings) as service:
        with pytest.raises(SettingsError, match=r"BANDITGRID_DEVICE.*no card"):
            service.submit(validate(studies.study()))
        assert service.list().items == []
