import pytest

pytestmark = pytest.mark.service

SECRETS = dict.fromkeys(["HINDSIGHT_MCP_TOKEN", "POSTGRES_PASSWORD", "REDIS_PASSWORD", "NEO4J_PASSWORD"], "made-up")


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(render, name):
    with pytest.raises(ValueError, match=f"Set {name} in .env"):
        render(**SECRETS | {name: ""})


def test_only_the_server_is_published_and_all_state_is_named(render):
    services = render(**SECRETS, COMPOSE_PROFILES="neo4j", NEO4J_HOST="neo4j")
    published = [(name, p["host_ip"], p["published"]) for name, s in services.items() for p in s.get("ports", [])]
    assert published == [("server", "127.0.0.1", "8080")]
    assert [volume["type"] for service in services.values() for volume in service["volumes"]] == ["volume"] * 5
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["server"]  # The image's


def test_neo4j_is_off_by_default_and_other_settings_pass_through(render):
    services = render(**SECRETS, MEMORY_RECALL_TOP_K=9, POSTGRES_HOST="localhost")
    assert services.keys() == {"server", "consolidation", "postgres", "redis"}
    variables = services["server"]["environment"]
    assert (variables["NEO4J_HOST"], variables["NEO4J_PASSWORD"]) == ("", "")
    assert (variables["MEMORY_RECALL_TOP_K"], variables["POSTGRES_HOST"]) == ("9", "postgres:5432")
