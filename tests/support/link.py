"""A slow network link to a server on this machine."""

import socket
import threading
import time
from contextlib import contextmanager, suppress


@contextmanager
def slow_link(port, bytes_per_second):
    """The port that leads to `port`, so slowly in each direction."""

    def carry(source, target):
        with suppress(OSError), source:
            while data := source.recv(2**15):
                time.sleep(len(data) / bytes_per_second)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for ends in [(near, far), (far, near)]:
                    threading.Thread(target=carry, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
