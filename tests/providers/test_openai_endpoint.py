import sys
import time
import traceback
from email.utils import formatdate

import pytest

from hindsight_core import InvalidInputError, MissingExtraError, ModelError
from hindsight_core.providers import OpenAIChat, OpenAIEmbedder
from tests.support.openai_server import OpenAIServer, Reply, refusal, said

HELLO = [{"role": "user", "content": "hello"}]
KEY = "plain-looking-words"


@pytest.mark.parametrize("ending", ["", "/", "//", " \n", "/chat/completions", "/embeddings/"])
def test_untidy_urls_and_keys_are_harmless(server, ending):
    assert OpenAIChat(base_url=f" {server.url}{ending}", api_key=f" {KEY}\r\n")(HELLO) == "Fine."
    assert (server.seen[0].path, server.seen[0].authorization) == ("/v1/chat/completions", f"Bearer {KEY}")


@pytest.mark.parametrize(
    "url", ["localhost:8000", "ftp://localhost", "http://", "http://localhost:port", "http://[", f"http://h/?k={KEY}"]
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InvalidInputError, match="base_url must be") as caught:
        OpenAIChat(base_url=url)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"“{KEY}”", f"{KEY}\u200b"])
def test_a_mangled_key_is_refused_without_being_quoted(server, key):
    with pytest.raises(InvalidInputError, match="Copy it again") as caught:
        OpenAIEmbedder(base_url=server.url, api_key=key)
    assert KEY not in str(caught.value)


def test_openai_itself_needs_a_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(InvalidInputError, match="needs an API key"):
        OpenAIChat()


def test_the_ambient_key_goes_only_to_the_ambient_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    OpenAIChat()(HELLO)
    with OpenAIServer() as other:
        OpenAIChat(base_url=other.url)(HELLO)
    assert [KEY in seen.authorization for seen in server.seen + other.seen] == [True, False]


def test_a_missing_client_names_the_extra(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(MissingExtraError, match=r"\[openai\]"):
        OpenAIChat(base_url=server.url)


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (refusal(401, f"Incorrect key {KEY}"), r"refused the API key \(401\). Check api_key"),
        (refusal(403, f"Not for {KEY}"), "may use this model"),
        (refusal(404, "No such model"), "404: No such model.*model's name.*/v1"),
        (refusal(429, "Pay up", code="insufficient_quota"), "credit"),
        (refusal(400, f"Bad \x1b[31m{KEY}" + " word" * 9_000), "400: Bad"),
    ],
)
def test_lasting_failures_are_explained_and_not_retried(server, reply, advice):
    server.rule = lambda body: reply
    chat = OpenAIChat(base_url=server.url.replace("//", f"//user:{KEY}@"), api_key=KEY)
    with pytest.raises(ModelError, match=advice) as caught:
        chat(HELLO)
    assert KEY not in "".join(traceback.format_exception(caught.value)) + repr(chat)
    assert str(caught.value).isprintable() and len(str(caught.value)) < 600
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "reply",
    [
        refusal(429),
        refusal(500),
        refusal(503, headers={"Retry-After": "soon"}),
        refusal(503, headers={"Retry-After": "nan"}),
        Reply(502, b"<html>Bad gateway</html>"),
        Reply(200, b"<html>Sign in</html>"),
        Reply(200, b"[" * 100_000),
        Reply(200, {"error": {"message": "upstream is down"}}),
        Reply(200, said("Half").body, cut=True),
    ],
)
def test_passing_failures_are_retried(server, reply):
    server.replies = [reply, reply]
    assert OpenAIChat(base_url=server.url)(HELLO) == "Fine."
    assert len(server.seen) == 3


@pytest.mark.parametrize("header", ["seconds", "milliseconds", "date"])
def test_retry_after_is_honoured(server, header):
    chat = OpenAIChat(base_url=server.url)
    chat(HELLO)
    headers = {
        "seconds": {"Retry-After": "0.3"},
        "milliseconds": {"Retry-After-Ms": "300"},
        "date": {"Retry-After": formatdate(time.time() + 2, usegmt=True)},
    }
    server.replies = [refusal(429, headers=headers[header])]
    assert chat(HELLO) == "Fine."
    assert server.seen[2].at - server.seen[1].at >= 0.3


def test_a_wait_longer_than_the_timeout_fails_and_still_holds(server):
    server.replies = [refusal(429, "Slow down", headers={"Retry-After": "300"})]
    chat = OpenAIChat(base_url=server.url)
    for _ in range(2):
        with pytest.raises(ModelError, match=r"429: Slow down.*left alone"):
            chat(HELLO)
    assert len(server.seen) == 1


def test_a_failing_server_gets_one_attempt_a_call_until_it_works(server):
    chat = OpenAIChat(base_url=server.url, max_retries=2)
    server.replies = [refusal(500)] * 4
    for attempts in (3, 4):
        with pytest.raises(ModelError, match="500"):
            chat(HELLO)
        assert len(server.seen) == attempts
    assert chat(HELLO) == "Fine."
    server.replies = [refusal(500)]
    assert chat(HELLO) == "Fine."


@pytest.mark.parametrize("fault", [{"delay": 5}, {"drip": 0.05}])
def test_a_slow_server_times_out_and_is_then_left_alone(server, fault):
    server.rule = lambda body: Reply(body=said("Late").body, **fault)
    chat = OpenAIChat(base_url=server.url, timeout=0.5)
    for advice in ("raise the timeout", "raise the timeout", "left alone"):
        with pytest.raises(ModelError, match=advice):
            chat(HELLO)
    server.rule = lambda body: None
    time.sleep(0.5)
    assert chat(HELLO) == "Fine."


def test_no_retry_is_waited_for_past_the_timeout(server, monkeypatch):
    monkeypatch.setattr("hindsight_core.providers.openai_endpoint._FIRST_WAIT_SECONDS", 8)
    server.replies = [refusal(500, "on fire")]
    with pytest.raises(ModelError, match="500: on fire"):
        OpenAIChat(base_url=server.url, timeout=5)(HELLO)
    assert len(server.seen) == 1


def test_a_stopped_server_is_named():
    with OpenAIServer() as stopped:
        chat = OpenAIChat(base_url=stopped.url, max_retries=0)
    with pytest.raises(ModelError, match=f"{stopped.url} cannot be reached"):
        chat(HELLO)
