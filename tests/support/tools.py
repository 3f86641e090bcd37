"""Builders for calls of general tools. Their outputs are model-written, in the real programs' wording."""

from tests.support.lessons import START
from tests.support.runs import assistant, run


def sh(command, output="", code=0):
    ending = f"\n[Command {'failed' if code else 'succeeded'} with exit code {code}]"
    return "bash", {"command": command}, output + ending


def sql(query, result):
    return "sql", {"query": query}, result


def http(url, status, body="", **more):
    return "http", {"url": url, **more}, f'{{"status_code": {status}, "body": "{body}"}}'


def record(memory, request, *calls, at=START, answer="Done.", **fields):
    return memory.record_run([*run(request, *calls), assistant(answer)], at=at, **fields)


def taught(memory):
    return {(lesson.subject, lesson.error): lesson.fix for lesson in memory.lessons()}


NO_BRANCH = sh("git push origin main", "error: src refspec main does not match any\nerror: failed to push some refs", 1)
PUSHED = sh("git push origin dev", "To remote.git")
NO_MODULE = "Traceback (most recent call last):\n  File \"a.py\", line 1\nModuleNotFoundError: No module named 'kiosk'"
TESTS_FAIL = "FAILED tests/test_a.py::test_sum - assert 1 == 2\n1 failed, 3 passed in 0.1s"
