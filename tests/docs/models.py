"""The server on this page is a local, scripted one."""

from tests.support.openai_server import OpenAIServer


def prepare(request):
    server = OpenAIServer().__enter__()
    request.addfinalizer(server.__exit__)
    return {"url": server.url, "key": "made-up"}


def check(names):
    assert [hit.text for hit in names["found"].episodes] == ["我对花生过敏"]
    assert names["moved"] == 1
