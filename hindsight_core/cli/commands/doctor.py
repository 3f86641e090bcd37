"""`hindsight-memory doctor`, and what it examines. A finding that is not "ok" says how to cure it."""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib import metadata
from typing import Any, Literal, NamedTuple

import click
from rich.table import Column

from hindsight_core.cli.output import cell, counted, print_json, print_tables, table, whose
from hindsight_core.cli.target import Target, in_store, json_option, missing_file
from hindsight_core.engine import Engine
from hindsight_core.model.errors import HindsightError, StoreError
from hindsight_core.providers.chat import ChatModel, as_chat_model
from hindsight_core.providers.embedders import Embedder, as_embedder
from hindsight_core.recall.embedding import Embedding
from hindsight_core.semantic.facts.records import FactOptions
from hindsight_core.settings import read_env
from hindsight_core.working import WorkingOptions

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}

_MOST_COUNTED = 10_000
_THRESHOLD_MARGIN = 0.15
_DISTRIBUTION = "hindsight-memory"
_PACKAGES = ("hindsight_core", "hindsight_langchain", "hindsight_llamaindex")


@click.command("doctor")
@json_option
@in_store
def command(target: Target, as_json: bool) -> None:
    """Check the settings, servers, models and pending work.

    Each fault comes with its cure. A chat model, if one is set, is sent one short message.
    """
    findings = list(examine(target))
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        rows = table(Column("Check", no_wrap=True), Column("Status", no_wrap=True), "Detail")
        for check, status, detail in findings:
            rows.add_row(check, cell(status, _STYLES[status]), cell(detail))
        print_tables(rows)
    if any(finding.status == "failed" for finding in findings):
        sys.exit(1)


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
        scope = target.scope
    except HindsightError as error:
        yield Finding("Settings", "failed", str(error))
        return
    in_force = "\n".join(f"{entry.name} = {entry.shown} (from {entry.source})" for entry in settings.entries)
    yield Finding("Settings", "ok", in_force or "None are set, so the defaults hold.")
    yield from (Finding("Settings", "warning", warning) for warning in settings.warnings)
    yield Finding("Scope", "ok", f"Without --user and --agent, commands work on {whose(scope)}.")
    # Redis and Neo4j are checked apart from the store, so that one that is down hides no other fault.
    working, facts = arguments["working"], arguments["facts"]
    alone: dict[str, Any] = arguments | {"working": None, "facts": replace(facts, neo4j_url=None)}
    try:
        if path := missing_file(arguments["location"]):
            raise StoreError(f"There is none at {path}. Check --db; the first write or import makes one.")
        engine = Engine(**alone)
    except HindsightError as error:
        yield Finding("Store", "failed", str(error))
        yield from _run("Embedder", _embedder_alone(as_embedder(arguments["embedder"])))
    else:
        with closing(engine):
            yield Finding("Store", "ok", engine.store.name)
            yield from _run("Embedder", _embedder(engine.embedding, arguments["recall"].threshold))
            yield from _run("Pending work", _pending_work(engine))
    yield from _run("Chat model", _chat_model(arguments["llm"] and as_chat_model(arguments["llm"])))
    yield from _run("Redis", _redis(working))
    yield from _run("Neo4j", _neo4j(facts))


def _run(name: str, check: Iterator[Finding]) -> Iterator[Finding]:
    """One fault does not hide the next."""
    try:
        yield from check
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


def _embedder_alone(embedder: Embedder) -> Iterator[Finding]:
    yield Finding("Embedder", "ok", f"{_described(embedder)}.")


def _embedder(embedding: Embedding, threshold: float | None) -> Iterator[Finding]:
    described = _described(embedding.embedder)
    embedding.verify()
    yield Finding("Embedder", "ok", f"{described}, which fits the store.")
    if threshold is not None and threshold > (usual := embedding.calibration().threshold) + _THRESHOLD_MARGIN:
        yield Finding(
            "Threshold",
            "warning",
            f"{threshold:g} will hide most matches: with this embedder, texts on one topic start near {usual:.2f}. "
            "Lower MEMORY_SIMILARITY_THRESHOLD, or leave it unset.",
        )


def _described(embedder: Embedder) -> str:
    return f"{embedder.name}, {len(embedder.query('Is the embedder working?'))} dimensions"


def _chat_model(llm: ChatModel | None) -> Iterator[Finding]:
    if llm:
        llm([{"role": "user", "content": "Answer with the word OK."}])
    yield Finding("Chat model", "ok", "It answers." if llm else "None is set, and none is needed.")


def _redis(options: WorkingOptions) -> Iterator[Finding]:
    if options.redis_url:
        from hindsight_core.stores.redis_connection import RedisConnection

        RedisConnection(options.redis_url, options.redis_wait).close()
        yield Finding("Redis", "ok", "It answers.")


def _neo4j(options: FactOptions) -> Iterator[Finding]:
    if options.neo4j_url:
        from hindsight_core.semantic.facts.mirror import neo4j_problem

        problem = neo4j_problem(options)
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
    if unread := sum(not failure.will_retry for scope in engine.scopes() for failure in queue.failures(scope)):
        details.append(
            f"Facts could not be extracted from {counted(unread, 'episode')}. "
            "memory.extraction_failures() says why, and memory.retry_extraction() tries again."
        )
    yield Finding("Pending work", "warning" if details else "ok", "\n".join(details) or "None.")
