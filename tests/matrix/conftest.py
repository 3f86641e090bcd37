import os
import socket
import ssl
from contextlib import ExitStack, closing

import pytest

from tests.matrix.threads import FACT, NOTE, Thread
from tests.support.stand_ins import STAND_INS
from tests.support.stand_ins.agents import AGENTS

_OWN_SETTINGS = ("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "LANGSMITH_", "LANGCHAIN_")


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """No client may use a developer's keys or proxy, or reach for any host but its stand-in."""
    for name in list(os.environ):
        if name.startswith(_OWN_SETTINGS) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    others, resolve, connect = [], socket.getaddrinfo, socket.socket.connect

    def check(host):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            others.append(host)
            raise OSError(f"{host} is not a stand-in")

    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest, **more: check(host) or resolve(host, *rest, **more))
    monkeypatch.setattr(socket.socket, "connect", lambda own, address: check(address[0]) or connect(own, address))
    # Nothing here uses TLS, and each client would spend longer on the certificates than on its requests.
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *_, **__: None)
    yield
    assert others == []


@pytest.fixture(params=STAND_INS)
def stand_in(request):
    with STAND_INS[request.param]() as server:
        yield server


@pytest.fixture
def memory(memory):
    memory.remember(NOTE, id="note")
    memory.add_fact(*FACT)
    return memory


@pytest.fixture
def start(stand_in, memory):
    """Starts a thread between an agent of a framework and the stand-in."""
    with ExitStack() as stack:

        def start(framework, *mode, memory=memory, **options):
            agent = AGENTS[framework](stand_in.name, stand_in.url, memory, *mode, **options)
            return Thread(stack.enter_context(closing(agent)).say, stand_in, agent)

        yield start
