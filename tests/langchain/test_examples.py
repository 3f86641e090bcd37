"""The examples, run as a user would run them, from a copy outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.openai_server import OpenAIServer, Reply, said


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")


def run_example(file, **settings):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LLM_")} | settings
    return subprocess.run([sys.executable, file], env=environment, cwd=file.parent, capture_output=True, text=True)


def test_the_demo_learns_from_its_mistake(examples):
    done = run_example(examples / "learn_from_a_mistake.py")
    assert done.returncode == 0, done.stderr
    assert "The model is scripted" in done.stdout
    assert "worked with delay=0.25" in done.stdout
    assert "Call:  forecast(city=Berlin)" in done.stdout
    assert done.stdout.endswith("Failed calls: 1 without memory, 0 with it.\n")


def test_the_demo_fails_if_memory_makes_no_difference(examples):
    demo = examples / "learn_from_a_mistake.py"
    demo.write_text(demo.read_text().replace("Middleware(memory)", "Middleware(memory, record=False)"))
    done = run_example(demo)
    assert (done.returncode, "made no difference" in done.stderr) == (1, True)


def test_the_demo_uses_the_users_model(examples):
    def answer(body):
        last = body["messages"][-1]
        if last["role"] == "tool" and "429" not in last["content"]:
            return said("Here you are.")
        is_warned = "429" in last["content"]
        arguments = json.dumps({"items": ["mug", "rug"], "delay": 0.3 * is_warned})
        call = {"id": "call", "type": "function", "function": {"name": "check_stock", "arguments": arguments}}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        return Reply(body={"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]})

    with OpenAIServer() as server:
        server.rule = answer
        settings = {"LLM_API_KEY": "test-key", "LLM_API_BASE": server.url, "LLM_MODEL": "tiny"}
        done = run_example(examples / "learn_from_a_mistake.py", **settings)
    assert done.stdout.endswith("Failed calls: 1 without memory, 0 with it.\n"), done.stderr
    assert "scripted" not in done.stdout
    assert {(seen.authorization, seen.body["model"]) for seen in server.seen} == {("Bearer test-key", "tiny")}


def test_support_draws_on_the_policy_and_on_this_customers_complaint(examples):
    done = run_example(examples / "customer_support_langchain.py")
    assert done.returncode == 0, done.stderr
    known, stranger = done.stdout.split("The prompt for ")[1:]
    assert 'you told us: "My order 1042 has not arrived' in known
    assert "1042" not in stranger
    assert all('Our policy says: "Orders arrive' in answer for answer in (known, stranger))
