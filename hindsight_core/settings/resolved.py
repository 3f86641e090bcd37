"""The settings in force, and the arguments of `Hindsight` that they make."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hindsight_core.episodic.records import WRITE_STRATEGIES
from hindsight_core.model.checks import check_choice, check_number
from hindsight_core.model.retention import RetentionOptions
from hindsight_core.recall.options import RecallOptions
from hindsight_core.semantic.facts.records import FactOptions
from hindsight_core.semantic.lessons.records import LessonOptions
from hindsight_core.settings import services
from hindsight_core.settings.catalogue import Entry, blaming, values_of
from hindsight_core.stores.store import DEFAULT_FILE
from hindsight_core.working import WorkingOptions

_log = logging.getLogger("hindsight")

_SERVERS = ("postgres", "redis", "neo4j")


class Settings:
    def __init__(self, entries: Iterable[Entry], files: Iterable[Path], warnings: Iterable[str]) -> None:
        """Earlier `entries` overrule later ones."""
        self._groups: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        in_force = [e for e in entries if self._groups[e.setting.group].setdefault(e.setting.argument, e) is e]
        self.entries = tuple(entry for entry in in_force if entry.setting.group != "openai")
        self.files = tuple(files)
        self.warnings = (*warnings, *self._without_effect())

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{entry.name}={entry.shown}' for entry in self.entries)})"

    def arguments(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """A model that is overridden is not made. Options objects keep the settings that they leave at default."""
        for warning in self.warnings:
            _log.warning("%s", warning)
        arguments = dict(overrides)
        if arguments.get("location") is None:
            arguments["location"] = self._location()
        if "llm" not in arguments:
            arguments["llm"] = services.chat_model(self._groups, "llm")
        if "embedder" not in arguments:
            arguments["embedder"] = services.embedder(self._groups)
        for name in self._groups["hindsight"].keys() & {"profile", "traces", "span_text"}:
            arguments.setdefault(name, self._groups["hindsight"][name].value)
        if strategy := self._groups["hindsight"].get("write_strategy"):
            arguments.setdefault("write_strategy", check_choice(str(strategy), strategy.value, WRITE_STRATEGIES))
        for name, kind, derived in [
            ("recall", RecallOptions, {"reranker": services.reranker(self._groups["reranker"])}),
            ("working", WorkingOptions, self._working()),
            ("facts", FactOptions, self._facts()),
            ("lessons", LessonOptions, {}),
            ("retention", RetentionOptions, {}),
        ]:
            arguments[name] = self._options(name, kind(), derived, arguments.get(name))
        return arguments

    def _options(self, name: str, defaults: Any, derived: dict[str, Any], given: Any) -> object:
        given = defaults if given is None else given
        if not isinstance(given, type(defaults)):
            return given  # For Hindsight to refuse
        values = values_of(self._groups[name]) | derived
        with blaming(self._groups[name]):
            return replace(given, **{k: v for k, v in values.items() if getattr(given, k) == getattr(defaults, k)})

    def _location(self) -> str | Path:
        where = self._where("postgres")
        if where is None:
            return DEFAULT_FILE
        location: str | Path = where.value
        if where.setting.group == "postgres":
            location = services.read_server(where, self._groups["postgres"]).url()
        if isinstance(location, str) and "://" in location and "wait=" not in location:
            for wait in self._wait("wait").values():
                location = services.with_option(location, "wait", f"{wait:f}")
        return location

    def _working(self) -> dict[str, Any]:
        derived: dict[str, Any] = {}
        if llm := services.chat_model(self._groups, "condenser"):
            derived["llm"] = llm
        if server := self._server("redis"):
            derived |= {"redis_url": server.url(), **self._wait("redis_wait")}
        return derived

    def _facts(self) -> dict[str, Any]:
        if not (server := self._server("neo4j")):
            return {}
        parts = {"neo4j_user": server.user, "neo4j_password": server.password, "neo4j_database": server.database}
        return {
            "neo4j_url": f"{server.scheme}://{server.host}{server.query}",
            **{name: value for name, value in parts.items() if value},
            **self._wait("neo4j_wait_seconds"),
        }

    def _wait(self, argument: str) -> dict[str, float]:
        entry = self._groups["hindsight"].get("wait_seconds")
        return {argument: check_number(str(entry), entry.value, 0, 3_600)} if entry else {}

    def _server(self, name: str) -> services.Server | None:
        where = self._where(name)
        return services.read_server(where, self._groups[name]) if where else None

    def _rivals(self, name: str) -> list[Entry]:
        """The entries that say where a server is, the strongest first. For Postgres, a file is a rival too."""
        keys = [f"memory.{name}.url", f"memory.{name}.host", *(["memory.db"] if name == "postgres" else [])]
        return [entry for entry in self.entries if entry.setting.key in keys]

    def _where(self, name: str) -> Entry | None:
        return next(iter(self._rivals(name)), None)

    def _without_effect(self) -> Iterator[str]:
        for name in _SERVERS:
            rivals = self._rivals(name)
            for loser in rivals[1:]:
                if loser.source == rivals[0].source:
                    yield f"{loser} has no effect, since {rivals[0].name} is set."
            if not rivals:
                yield from _unused(self._groups[name].values(), f"without {name.upper()}_HOST or {name.upper()}_URL")
        embedding = self._groups["embedding"]
        if services.local_embedder(embedding):
            remote = [entry for argument, entry in embedding.items() if argument not in ("model", "folder")]
            yield from _unused(remote, "unless EMBEDDING_MODEL names a model on a server")
        elif "folder" in embedding:
            yield from _unused([embedding["folder"]], "on a model on a server")
        if "model" not in self._groups["reranker"]:
            yield from _unused(self._groups["reranker"].values(), "without MEMORY_RERANKER=local")
        if not (self._groups["llm"].keys() & {"model", "base_url", "api_key"} or self._groups["condenser"]):
            yield from _unused(self._groups["llm"].values(), "without LLM_MODEL, LLM_API_BASE or LLM_API_KEY")


def _unused(entries: Iterable[Entry], reason: str) -> Iterator[str]:
    if names := [str(entry) for entry in entries]:
        yield f"{', '.join(names)} {'has' if len(names) == 1 else 'have'} no effect {reason}."
