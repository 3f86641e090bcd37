"""A real server, and a scripted chat model."""

from langchain_core.language_models.fake_chat_models import FakeListChatModel

from tests.support.neo4j_server import PASSWORD, Neo4jServer

ANSWER = '[{"head": "Acme", "relation": "SELLS", "tail": "anvils"}]'


def prepare(request):
    server = Neo4jServer().__enter__()
    request.addfinalizer(server.__exit__)
    chat_model = FakeListChatModel(responses=[ANSWER])
    return {"server": server, "url": server.url, "password": PASSWORD, "chat_model": chat_model}


def check(names):
    found = names["server"].run("MATCH ({user_id: 'alice'})-[f:FACT]->(b) RETURN f.relation, b.name")
    assert sorted(found) == [["sells", "anvils"], ["works at", "Acme"]]
