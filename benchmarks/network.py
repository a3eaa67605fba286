"""Hosts in Linux network namespaces, joined by a router that delays, throttles and drops their packets. Needs root."""

import ctypes
import fcntl
import heapq
import os
import select
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

_CLONE_NEWNET, _TUNSETIFF, _BARE_TUN = 0x40000000, 0x400454CA, 0x1001
_QUEUE_SECONDS = 0.2  # a link drops what would wait longer

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _this_namespace() -> int:
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


class Host:
    """Making one moves the calling thread into it."""

    def __init__(self, address: str, megabits: float) -> None:
        self.address, self.megabits, self.is_cut = address, megabits, False
        _check(_libc.unshare(_CLONE_NEWNET))
        self._namespace, self.wire = _this_namespace(), os.open("/dev/net/tun", os.O_RDWR)
        fcntl.ioctl(self.wire, _TUNSETIFF, struct.pack("16sH22x", b"wire", _BARE_TUN))
        commands = f"link set lo up\naddress add {address}/24 dev wire\nlink set wire up\n"
        subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)
        self._free_at = {"in": 0.0, "out": 0.0}

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Processes and sockets that this thread makes in here belong to the host."""
        before = _this_namespace()
        _check(_libc.setns(self._namespace, _CLONE_NEWNET))
        try:
            yield
        finally:
            _check(_libc.setns(before, _CLONE_NEWNET))
            os.close(before)

    def carry(self, way: str, size: int, now: float) -> float | None:
        """When a packet has crossed this host's link, unless it is dropped."""
        if self.is_cut or self._free_at[way] > now + _QUEUE_SECONDS:
            return None
        self._free_at[way] = max(now, self._free_at[way]) + 8e-6 * size / self.megabits
        return self._free_at[way]


class Network:
    """The calling thread moves into a host of its own, from which nothing but the other hosts can be reached."""

    def __init__(self, delay_seconds: float) -> None:
        self._delay = delay_seconds
        self._own = Host("10.0.0.1", 1000)
        self._hosts = {self._own.address: self._own}
        threading.Thread(target=self._route, daemon=True).start()

    def add_host(self, megabits: float = 1000) -> Host:
        with self._own.entered():
            host = Host(f"10.0.0.{len(self._hosts) + 1}", megabits)
        self._hosts = self._hosts | {host.address: host}
        return host

    def _route(self) -> None:
        on_the_way: list[tuple[float, int, int, bytes]] = []
        order = count()
        while True:
            wires = {host.wire: host for host in self._hosts.values()}
            pause = max(0.0, on_the_way[0][0] - time.monotonic()) if on_the_way else 0.05
            for wire in select.select(wires, [], [], pause)[0]:
                packet = os.read(wire, 2**16)
                target = self._hosts.get(socket.inet_ntoa(packet[16:20]))
                sent = target and wires[wire].carry("out", len(packet), time.monotonic())
                if target and sent and (arrived := target.carry("in", len(packet), time.monotonic())):
                    heapq.heappush(on_the_way, (max(sent, arrived) + self._delay, next(order), target.wire, packet))
            while on_the_way and on_the_way[0][0] <= time.monotonic():
                os.write(*heapq.heappop(on_the_way)[2:])
