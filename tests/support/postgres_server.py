"""A real Postgres with pgvector on a free loopback port. `.ci/install-postgres` installs it."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote

import psutil
import psycopg
import pytest

BIN = Path(__file__).parents[2] / ".services" / "postgres" / "bin"
PASSWORD = "s3cr@t/w0rd"


class PostgresServer:
    """Use it in a `with` block. Keyword arguments are server settings."""

    def __init__(self, **settings):
        if not (BIN / "postgres").exists():
            pytest.skip("Postgres is not installed: run .ci/install-postgres")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": "", **settings}
        self._numbers = count()
        self._process = None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="hindsight-postgres-"))
        self._identity = {"cwd": self._folder}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._identity |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        try:
            (self._folder / "password").write_text(PASSWORD)
            options = "-D data -U postgres --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync"
            # A collation for people, as most servers have, so that relying on byte order shows.
            collation = "--locale-provider icu --icu-locale en"
            command = [BIN / "initdb", *options.split(), *collation.split()]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._identity)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._process and self._process.poll() is None:
            self._process.send_signal(signal.SIGQUIT)  # The immediate shutdown
            self._process.wait()
        shutil.rmtree(self._folder)

    def url(self, database="postgres", user="postgres", password=PASSWORD):
        return f"postgresql://{user}:{quote(password, safe='')}@127.0.0.1:{self.port}/{database}"

    def new_store(self):
        """The URL of a schema that does not exist yet."""
        return f"{self.url()}?schema=store_{next(self._numbers)}"

    def new_database(self, options=""):
        """The name of an empty database, without pgvector."""
        name = f"database_{next(self._numbers)}"
        self.run(f"CREATE DATABASE {name} {options}")
        return name

    def run(self, sql, database="postgres"):
        """As the administrator. Returns the rows, if any."""
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [BIN / "postgres", "-D", "data", *settings], stdout=log, stderr=log, **self._identity
            )
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError):
                self.run("SELECT 1")
                return
            time.sleep(0.05)
        raise RuntimeError(f"Postgres did not start:\n{(self._folder / 'log').read_text()}")

    def kill(self):
        """SIGKILL for the server and each of its processes."""
        server = psutil.Process(self._process.pid)
        server.suspend()  # So that it starts no more.
        children = server.children()
        for process in [*children, server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                while child.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)
