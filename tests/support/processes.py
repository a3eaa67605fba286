"""Processes that can be started, killed, frozen and started again."""

import os
import random
import re
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil


def until(condition, seconds=60, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.03)
    return value


def free_port():
    """Below the ports that the system hands to clients, so it is still free when a server restarts."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Process:
    def __init__(self, command, log_path, **options):
        self._command = [str(word) for word in command]
        self._options = options
        self._log_path = log_path
        self._popen = None
        self.ended_on_purpose = False

    def start(self):
        with open(self._log_path, "ab") as log:
            self._popen = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)
        self.ended_on_purpose = False
        until(lambda: self.check_alive() and self.ready(), what=self._command[0])
        return self

    def ready(self):
        return True

    def check_alive(self):
        assert self.alive, f"{self._command[0]} ended:\n{self.log}"
        return True

    @property
    def pid(self):
        return self._popen.pid

    @property
    def alive(self):
        return self._popen is not None and self._popen.poll() is None

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")

    def children(self):
        return psutil.Process(self.pid).children(recursive=True)

    def cpu_seconds(self):
        """Of the process and its descendants."""
        return sum(sum(each.cpu_times()[:4]) for each in [psutil.Process(self.pid), *self.children()])

    def peak_megabytes(self):
        """The most memory that it or any one descendant has had resident, as Linux records it."""
        statuses = "".join(Path(f"/proc/{each.pid}/status").read_text() for each in [self, *self.children()])
        return max(map(int, re.findall(r"VmHWM:\s*(\d+) kB", statuses))) / 1024

    def signal_all(self, number):
        """Signal the process and its descendants."""
        for pid in [self.pid, *(child.pid for child in self.children())]:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def freeze(self):
        self._popen.send_signal(signal.SIGSTOP)  # first, so that it starts no child meanwhile
        self.signal_all(signal.SIGSTOP)

    def thaw(self):
        self.signal_all(signal.SIGCONT)

    def kill(self):
        self.ended_on_purpose = True
        if self.alive:
            self.freeze()
            self.signal_all(signal.SIGKILL)
            self._popen.wait()

    def end(self, number=signal.SIGTERM):
        """Signal the process alone, and return its exit code."""
        self.ended_on_purpose = True
        self._popen.send_signal(number)
        return self._popen.wait(60)
