"""Keeps a developer's own servers and keys out of the tests."""

import os

_PREFIXES = ("HINDSIGHT_", "POSTGRES_", "REDIS_", "NEO4J_", "LLM_", "CONDENSER_", "EMBEDDING_", "MEMORY_", "OPENAI_")


def clear_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(_PREFIXES) and name != "HINDSIGHT_REQUIRE_SERVICES":
            monkeypatch.delenv(name)
