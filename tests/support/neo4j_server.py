"""A real Neo4j Community server, without APOC, on a free loopback port. `.ci/install-neo4j` installs it."""

import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import neo4j
import pytest

from hindsight_core import FactOptions

HOME = Path(__file__).parents[2] / ".services" / "neo4j"
PASSWORD = "s3cr@t/w0rd"
_SETTINGS = """
server.default_listen_address=127.0.0.1
server.bolt.enabled=true
server.bolt.listen_address=127.0.0.1:{port}
server.bolt.advertised_address=127.0.0.1:{port}
server.http.enabled=false
server.memory.pagecache.size=64m
db.tx_log.preallocate=false
dbms.security.auth_enabled=true
dbms.usage_report.enabled=false
"""
_JAVA = ["java", "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{HOME}/lib/*"]


class Neo4jServer:
    """Use it in a `with` block."""

    def __init__(self):
        if not (HOME / "version").exists():
            pytest.skip("Neo4j is not installed: run .ci/install-neo4j")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"bolt://127.0.0.1:{self.port}"
        self._process = None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="hindsight-neo4j-"))
        (self._folder / "neo4j.conf").write_text(_SETTINGS.format(port=self.port))
        try:
            self._launch()
            self._wait(f"ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO '{PASSWORD}'", "neo4j", "system")
            self._wait("RETURN 1", PASSWORD, "neo4j")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

    def options(self, **others):
        return FactOptions(**{"neo4j_url": self.url, "neo4j_password": PASSWORD, **others})

    def run(self, cypher, password=PASSWORD, database="neo4j", **parameters):
        with (
            neo4j.GraphDatabase.driver(self.url, auth=("neo4j", password)) as driver,
            driver.session(database=database, notifications_min_severity="OFF") as session,
        ):
            return session.run(cypher, parameters).values()

    def start(self):
        self._launch()
        self._wait("RETURN 1", PASSWORD, "neo4j")

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    @contextmanager
    def frozen(self):
        """It keeps its connections open, and answers none."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def _launch(self):
        folders = [f"--home-dir={self._folder}", f"--config-dir={self._folder}"]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [*_JAVA, "org.neo4j.server.CommunityEntryPoint", *folders], stdout=log, stderr=log, cwd=self._folder
            )

    def _wait(self, cypher, password, database):
        deadline = time.monotonic() + 300
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(neo4j.exceptions.DriverError, neo4j.exceptions.TransientError):
                self.run(cypher, password, database)
                return
            time.sleep(0.5)
        raise RuntimeError(f"Neo4j did not start:\n{(self._folder / 'log').read_text()[-3000:]}")
