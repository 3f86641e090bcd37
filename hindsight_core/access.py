"""All that the rest of Hindsight may ask of a user's `Memory` beyond its public methods."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

from hindsight_core.corrections.records import Correction
from hindsight_core.corrections.retention import prune_when_due
from hindsight_core.corrections.updating import Edit
from hindsight_core.engine import Engine
from hindsight_core.episodic.erasures import ErasureTest
from hindsight_core.episodic.runs import ErrorTest
from hindsight_core.episodic.task import Task
from hindsight_core.episodic.validation import clean_metadata, task_of
from hindsight_core.items.kind import Items
from hindsight_core.kind import Replacement, Search
from hindsight_core.memory import Memory, _start, _update
from hindsight_core.model.scope import Scope
from hindsight_core.providers.local import begin_embedding
from hindsight_core.recall.context import Said
from hindsight_core.recall.options import RecallOptions
from hindsight_core.recall.query import read_query
from hindsight_core.recall.where import read_where
from hindsight_core.result import Recall
from hindsight_core.semantic.facts.records import Fact
from hindsight_core.semantic.facts.validation import claim_of
from hindsight_core.threads import Workers
from hindsight_core.traces.table import TraceTable
from hindsight_core.working.options import WorkingOptions


class Defaults(NamedTuple):
    recall: RecallOptions
    working: WorkingOptions
    is_error: ErrorTest
    keeps_traces: bool


def defaults_of(memory: Memory) -> Defaults:
    engine = memory._engine
    return Defaults(memory._recall_options, engine.conversations.options, engine.recorder.is_error, engine.keeps_traces)


def in_timezone(memory: Memory, timezone: str | tzinfo | None) -> Memory:
    if timezone is None:
        return memory
    copied = _copy(memory)
    copied._recall_options = memory._engine.recall_options.overridden(timezone=timezone)
    return copied


def narrowed(memory: Memory, where: object = None, metadata: object = None) -> Memory:
    """The same memory, of which every recall and listing has this filter too, and every write this metadata."""
    if where is None and metadata is None:
        return memory
    copied = _copy(memory)
    copied._where += read_where(where)
    copied._metadata = {**memory._metadata, **clean_metadata(metadata)}
    return copied


def workers_of(memory: Memory) -> Workers:
    return memory._engine.workers


def engine_of(memory: Memory) -> Engine:
    """For importing, which writes to any scope."""
    return memory._engine


def items_of(memory: Memory) -> Items:
    return memory._engine.items


def watch_for_erasure(memory: Memory) -> ErasureTest:
    return memory._engine.erasures.watch(memory._scope)


def recall_uncut(
    memory: Memory, query: str, task_type: str | None, options: RecallOptions, said: Sequence[Said] = (), **search: Any
) -> Recall:
    """`Memory.recall` for a caller that fits the prompt itself. `search` has the other fields of a `Search`."""

    def read() -> Search:
        asked = read_query(query, datetime.now(options.resolved_timezone), task_type, memory._engine.embedding, said)
        return Search(memory._scope, asked, options, where=memory._where, **search)

    return memory._engine.recall(memory._scope, read)


def expect_texts(memory: Memory, texts: list[str]) -> None:
    """They may soon be asked or stored, so their embedding can begin."""
    begin_embedding(memory._engine.embedding.embedder, texts)


def start_models_task(memory: Memory, request: str, task_type: str | None) -> Task:
    """`Memory.task` for a request in a model's words, which must not pass for the user's."""
    return _start(memory, replace(task_of(None, task_type, None, None, None), role="assistant"), request)


def add_models_fact(memory: Memory, subject: str, relation: str, object: str) -> Fact:
    """`Memory.add_fact` on a model's word alone. It is recalled as a fact, and stays out of the profile."""
    claim = claim_of((subject, relation, object), datetime.now(UTC), "agent")
    return memory._engine.facts.add(memory._scope, [claim])[0]


def update_on_models_word(memory: Memory, id: str, text: str | Sequence[str]) -> Correction:
    """`Memory.update` with words that must not pass for the user's."""
    return _update(memory, id, Edit(text=text, is_models=True), echoes=True, dry_run=False)


def prune_traces(memory: Memory) -> None:
    prune_when_due(memory._engine, with_traces=True)


def traces_of(memory: Memory) -> tuple[TraceTable, Scope]:
    return memory._engine.traces, memory._scope


def erase_trace(memory: Memory, id: str) -> None:
    memory._engine.erase_trace(memory._scope, id)


def revisions_of(memory: Memory, shown: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, list[Replacement]]]:
    """What `MemoryKind.revise` says, for each kind that has anything to say."""
    kinds = [kind for kind in memory._engine.kinds if shown.get(kind.name)]
    zone = memory._recall_options.resolved_timezone
    return {kind.name: revised for kind in kinds if (revised := kind.revise(memory._scope, shown[kind.name], zone))}


def try_recall(memory: Memory, search: Search) -> Recall:
    """All that is relevant, before any is cut for room. Nothing counts as recalled."""
    return memory._engine.find(replace(search, is_trial=True))


def _copy(memory: Memory) -> Memory:
    copied = Memory(memory._engine, memory._scope)
    vars(copied).update(vars(memory))
    return copied
