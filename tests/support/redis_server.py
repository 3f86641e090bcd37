"""A real Redis on a free loopback port, which tests can kill and restart."""

import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from shutil import which

import pytest

INSTALLED = Path(__file__).parents[2] / ".services" / "redis" / "bin" / "redis-server"
START_SECONDS = 60


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class RedisServer:
    """`settings` are those of redis.conf, with underscores for hyphens."""

    def __init__(self, folder, *, password=None, is_cluster=False, **settings):
        self._redis = pytest.importorskip("redis")
        self._program = INSTALLED if INSTALLED.exists() else which("redis-server")
        if not self._program:
            pytest.skip("Redis is not installed. Run .ci/install-redis.")
        self.port, bus_port = free_ports(2)
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}"
        self.client = self._redis.Redis("127.0.0.1", self.port, password=password, retry=None)
        self._is_cluster = is_cluster
        self._settings = {"bind": "127.0.0.1", "port": self.port, "dir": folder, "save": "", **settings}
        if password:
            self._settings["requirepass"] = password
        if is_cluster:
            self._settings |= {"cluster_enabled": "yes", "cluster_port": bus_port, "cluster_announce_ip": "127.0.0.1"}
        self._process = None

    def __enter__(self):
        try:
            self.start()
            if self._is_cluster:
                self.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
                self._wait_until(lambda: b"cluster_state:ok" in self.client.execute_command("CLUSTER", "INFO"))
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()

    def start(self):
        flags = [part for key, value in self._settings.items() for part in (f"--{key.replace('_', '-')}", str(value))]
        self._process = subprocess.Popen([self._program, *flags], stdout=subprocess.DEVNULL)
        self._wait_until(self.client.ping)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def _wait_until(self, is_ready):
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline and self._process.poll() is None:
            try:
                if is_ready():
                    return
            except self._redis.ConnectionError:
                pass
            time.sleep(0.02)
        raise RuntimeError("Redis did not start.")
