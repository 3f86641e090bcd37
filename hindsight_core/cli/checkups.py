"""What `doctor` examines. A finding that is not "ok" says how to cure it."""

from collections.abc import Callable, Iterator
from importlib import metadata
from typing import Literal, NamedTuple

from hindsight_core.cli.output import counted
from hindsight_core.cli.target import Target, missing_file
from hindsight_core.facade.engine import Engine
from hindsight_core.facade.hindsight import Hindsight
from hindsight_core.model.errors import HindsightError
from hindsight_core.settings import read_env
from hindsight_core.transfer.sections import scopes_of

_MOST_COUNTED = 10_000
_DISTRIBUTION = "hindsight-memory"
_PACKAGES = ("hindsight_core", "hindsight_langchain", "hindsight_llamaindex")


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str


def examine(target: Target) -> Iterator[Finding]:
    """Changes no memory, and makes no file."""
    yield _packages()
    try:
        settings = read_env(target.env_file, target.config)
        arguments = settings.arguments({"location": target.db})
    except HindsightError as error:
        yield Finding("Settings", "failed", str(error))
        return
    in_force = "\n".join(f"{entry.name} = {entry.shown} (from {entry.source})" for entry in settings.entries)
    yield Finding("Settings", "ok", in_force or "None are set, so the defaults hold.")
    yield from (Finding("Settings", "warning", warning) for warning in settings.warnings)
    if path := missing_file(arguments["location"]):
        yield Finding("Store", "failed", f"There is none at {path}. Check --db; the first write or import makes one.")
        return
    try:
        hindsight = Hindsight(**arguments)
    except HindsightError as error:
        yield Finding("Redis" if "Redis" in str(error) else "Store", "failed", str(error))
        return
    with hindsight:
        yield Finding("Store", "ok", hindsight._engine.store.name)
        for name, check in _CHECKS.items():
            try:
                yield from check(hindsight._engine)
            except HindsightError as error:
                yield Finding(name, "failed", str(error))


def _packages() -> Finding:
    owners = metadata.packages_distributions()
    for package in _PACKAGES:
        if others := sorted({name for name in owners.get(package, []) if name.replace("_", "-") != _DISTRIBUTION}):
            return Finding(
                "Packages",
                "failed",
                f"{others[0]}, from another project, also installs {package}, and the two overwrite each other. "
                f"Run `pip uninstall {others[0]}`, then install Hindsight again from its path or git URL.",
            )
    return Finding("Packages", "ok", f"{_DISTRIBUTION} {metadata.version(_DISTRIBUTION)}, with no clash of names.")


def _embedder(engine: Engine) -> Iterator[Finding]:
    embedding = engine.embedding
    dimension = len(embedding.embedder.query("Is the embedder working?"))
    embedding.verify()
    yield Finding("Embedder", "ok", f"{embedding.embedder.name}, {dimension} dimensions, which fits the store.")


def _chat_model(engine: Engine) -> Iterator[Finding]:
    if engine.llm:
        engine.llm([{"role": "user", "content": "Answer with the word OK."}])
    yield Finding("Chat model", "ok", "It answers." if engine.llm else "None is set, and none is needed.")


def _redis(engine: Engine) -> Iterator[Finding]:
    if engine.working.options.redis_url:
        engine.working.scopes()
        yield Finding("Redis", "ok", "It answers.")


def _neo4j(engine: Engine) -> Iterator[Finding]:
    if engine.facts.options.neo4j_url:
        problem = engine.facts.neo4j_problem()
        yield Finding("Neo4j", "failed" if problem else "ok", problem or "It answers.")


def _pending_work(engine: Engine) -> Iterator[Finding]:
    details = []
    if unembedded := engine.store.index.count_pending():
        details.append(
            f"Not embedded yet, and found by keyword only: {counted(unembedded, 'memory', 'memories')}. "
            "Once the embedder works, run `hindsight-memory reembed`."
        )
    queue = engine.facts.extraction.queue
    if waiting := len(queue.waiting(_MOST_COUNTED)):
        details.append(
            f"Waiting to have facts extracted: {counted(waiting, 'episode')}{' or more' * (waiting == _MOST_COUNTED)}. "
            "With the chat model set and working, run `hindsight-memory reembed`."
        )
    if unread := sum(not failure.will_retry for scope in scopes_of(engine) for failure in queue.failures(scope)):
        details.append(
            f"Facts could not be extracted from {counted(unread, 'episode')}. "
            "memory.extraction_failures() says why, and memory.retry_extraction() tries again."
        )
    yield Finding("Pending work", "warning" if details else "ok", "\n".join(details) or "None.")


_CHECKS: dict[str, Callable[[Engine], Iterator[Finding]]] = {
    "Embedder": _embedder,
    "Chat model": _chat_model,
    "Redis": _redis,
    "Neo4j": _neo4j,
    "Pending work": _pending_work,
}
