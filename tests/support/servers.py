"""Throwaway Postgres and Redis servers on free loopback ports."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import psycopg
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.processes import Process, free_port, is_running, until

PASSWORD = "pw" + secrets.token_hex(8)


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin") or (debian and debian[-1])
    assert found, f"{name} is not installed: scripts/test installs it"
    return found


class Server(Process):
    """Runs for the length of a `with` block."""

    def __init__(self, port, address):
        self.folder = Path(tempfile.mkdtemp(prefix="banditgrid-"))
        self.address, self.port = address, port or free_port()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        if self.alive:
            self.thaw()
            self.end(signal.SIGINT)
        shutil.rmtree(self.folder)


class Postgres(Server):
    def __init__(self, durable=False, port=None, arguments=(), address="127.0.0.1"):
        """Only if it is `durable` does it wait for the disk. Killing its processes loses nothing either way."""
        super().__init__(port, address)
        user = {"cwd": self.folder}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            user["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        data, password = self.folder / "data", self.folder / "password"
        password.write_text(PASSWORD)
        password.chmod(0o644)
        options = [
            "--username=banditgrid",
            f"--pwfile={password}",
            "--auth=password",
            "--no-sync",
            "--no-locale",
            "-Eutf8",
        ]
        subprocess.run([program("initdb"), *options, data], check=True, stdout=subprocess.DEVNULL, **user)
        (data / "pg_hba.conf").write_text("host all all samenet password")
        settings = [f"port={self.port}", f"listen_addresses={address}", "unix_socket_directories=", f"fsync={durable}"]
        command = [program("postgres"), "-D", data, *(f"--{setting}" for setting in settings), *arguments]
        Process.__init__(self, command, self.folder / "log", **user)

    def url(self, database="postgres"):
        return f"postgresql://banditgrid:{PASSWORD}@{self.address}:{self.port}/{database}"

    def ready(self):
        try:
            psycopg.connect(self.url(), connect_timeout=2).close()
        except psycopg.OperationalError:
            return False
        return True

    def kill(self):
        backends = self.children() if self.alive else []
        super().kill()
        # A new server refuses to start while any of them still has the shared memory.
        until(lambda: not any(map(is_running, backends)), what="Postgres's backends to end")

    def new_database(self, name=None):
        """The URL of an empty database."""
        name = name or "test_" + secrets.token_hex(4)
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class PgBouncer(Server):
    """In transaction mode, with so few sessions that its clients must share them."""

    def __init__(self, postgres, sessions=2, certificate=None):
        super().__init__(None, postgres.address)
        self.folder.chmod(0o755)
        (self.folder / "users").write_text(f'"banditgrid" "{PASSWORD}"')
        settings = {"listen_addr": self.address, "listen_port": self.port, "unix_socket_dir": ""}
        settings |= {
            "auth_type": "plain",
            "auth_file": "users",
            "pool_mode": "transaction",
            "default_pool_size": sessions,
        }
        if certificate:
            files = {"client_tls_cert_file": certificate, "client_tls_key_file": certificate.with_suffix(".key")}
            settings |= {"client_tls_sslmode": "require", **files}
        lines = ["[databases]", f"* = host={self.address} port={postgres.port}", "[pgbouncer]"]
        (self.folder / "settings.ini").write_text("\n".join([*lines, *(f"{k} = {v}" for k, v in settings.items()), ""]))
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        Process.__init__(self, [program("pgbouncer"), "settings.ini"], self.folder / "log", cwd=self.folder, **user)

    url, ready = Postgres.url, Postgres.ready


class Redis(Server):
    def __init__(self, port=None, arguments=None, password=PASSWORD, certificate=None, address="127.0.0.1"):
        """With a `certificate`, it speaks TLS alone."""
        super().__init__(port, address)
        ports, scheme, options = ["--port", self.port], "redis", {}
        if certificate:
            files = ["--tls-cert-file", certificate, "--tls-key-file", certificate.with_suffix(".key")]
            ports = ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no", *files]
            scheme, options = "rediss", {"ssl_ca_certs": certificate}
        settings = [*ports, "--bind", address, *(arguments or ["--save", "", "--requirepass", password])]
        Process.__init__(self, [program("redis-server"), *settings], self.folder / "log", cwd=self.folder)
        self.url = f"{scheme}://:{quote(password, safe='')}@{self.address}:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, retry=Retry(NoBackoff(), 1), **options)

    def ready(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


def self_signed(folder, address="127.0.0.1"):
    """The file of a new certificate for `address`. Its key lies beside it."""
    path = folder / f"{address}.crt"
    names = ["-subj", "/CN=banditgrid", "-addext", f"subjectAltName=IP:{address}"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", path.with_suffix(".key")]
    subprocess.run([program("openssl"), "req", "-x509", *names, *key, "-out", path], check=True, capture_output=True)
    return path
