"""A thread goes on in another process, from nothing but the files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.matrix.other_process import agent_in
from tests.matrix.threads import FACT, NOTE, Thread
from tests.support.stand_ins.agents import AGENTS


@pytest.fixture(scope="module")
def worker():
    """One for all the cases, since importing the clients takes seconds. It gets no keys and no proxy."""
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "HOME") if name in os.environ}
    command = [sys.executable, "-m", "tests.matrix.other_process"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], env=environment, **pipes) as process:
        yield process


@pytest.mark.parametrize("framework", AGENTS)
def test_a_thread_goes_on_in_another_process(worker, stand_in, tmp_path, framework):
    def ask_the_worker(text):
        print(json.dumps([*place, text]), file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline())

    place = [str(tmp_path), framework, stand_in.name, stand_in.url]
    with agent_in(*place) as (agent, memory):
        memory.remember(NOTE)
        memory.add_fact(*FACT)
        here, there = Thread(agent.say, stand_in, agent), Thread(ask_the_worker, stand_in)
        assert NOTE in here.refund()[0].text
        assert FACT[2] in there.track()[0].text
        here.say("Thanks", "You are welcome.")
    here.assert_only_grew()
