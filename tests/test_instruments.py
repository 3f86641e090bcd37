"""Spans and metrics through OpenTelemetry's real SDK, and recall as a step of each framework. Models are scripted."""

import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from llama_index.core.instrumentation.event_handlers import BaseEventHandler
from llama_index.core.instrumentation.events.retrieval import RetrievalEndEvent
from llama_index_instrumentation import get_dispatcher
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from hindsight_core import Hindsight, InvalidInputError
from hindsight_langchain import HindsightMiddleware
from tests.support.chats import assistant, user
from tests.support.langchain_agents import ask, scripted
from tests.turns.frameworks import LangChain, LlamaIndex


@pytest.fixture
def sdk(monkeypatch):
    """The API lets a process set its providers only once."""
    spans, reader, tracers = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(spans))
    meters = MeterProvider(metric_readers=[reader])
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: tracers)
    monkeypatch.setattr(metrics, "get_meter_provider", lambda: meters)
    return spans, reader, tracers.get_tracer("application")


def work(memory):
    memory.remember("The zebra is in the attic", id="note")
    memory.add_fact("zebra", "eats", "hay")
    memory.recall("Where is the zebra?")
    memory.update("note", "The zebra is in the shed")
    session = memory.session("chat", max_events=6)
    session.extend(say(f"The zebra said {'much ' * 50}{n}") for n in range(8) for say in (user, assistant))
    session.view()
    memory.forget("note")


def test_recall_writes_and_condensing_are_observed_without_any_text(memory, sdk):
    spans, reader, _ = sdk
    work(memory)
    with pytest.raises(InvalidInputError):
        memory.recall("zebra", where={"zebra": {"$zebra": 1}})
    finished, data = spans.get_finished_spans(), reader.get_metrics_data()
    assert {span.name for span in finished} == {
        f"hindsight.{name}" for name in ("write", "recall", "update", "condense", "forget")
    }
    recalled, failed = (span for span in finished if span.name == "hindsight.recall")
    assert recalled.attributes["hindsight.count.episodes"] == 1 and "note" in recalled.attributes["hindsight.ids"]
    assert (failed.status.is_ok, failed.attributes["error.type"]) == (False, "InvalidInputError")
    everything = "".join(span.to_json() for span in finished) + data.to_json()
    assert "zebra" not in everything and "alice" not in everything

    points = {each.name: each.data.data_points for each in data.resource_metrics[0].scope_metrics[0].metrics}
    assert len({point.attributes["hindsight.operation"] for point in points["hindsight.operation.duration"]}) == 5
    counted = {tuple(sorted(point.attributes.values())): point.value for point in points["hindsight.memories"]}
    assert (counted["note", "write"], counted["fact", "write"], counted["episodes", "recall"]) == (2, 1, 1)
    assert points["hindsight.condense.tokens_saved"][0].value > 0


def test_text_is_there_for_those_who_opt_in_and_is_redacted(location, embedder, sdk):
    with Hindsight(location, embedder=embedder, span_text=True) as hindsight:
        memory = hindsight.scope("alice")
        memory.remember("The zebra is in the attic")
        memory.recall("Where is the zebra? password: hunter2x!")
    written, recalled = (span.attributes for span in sdk[0].get_finished_spans())
    assert written["hindsight.texts"] == recalled["hindsight.texts"] == ("The zebra is in the attic",)
    assert recalled["hindsight.user_id"] == "alice"
    assert "zebra" in recalled["hindsight.query"] and "hunter2x" not in recalled["hindsight.query"]


@pytest.mark.parametrize("framework", [LangChain, LlamaIndex])
def test_a_turns_spans_are_within_the_applications(memory, sdk, framework):
    spans, _, tracer = sdk
    with tracer.start_as_current_span("request") as outer:
        framework(memory, [], []).say("Where is the zebra?", "In the attic.")
    ours = [span for span in spans.get_finished_spans() if span.name != "request"]
    assert [span.name for span in ours] == ["hindsight.recall", "hindsight.write"]
    assert {span.parent.span_id for span in ours} == {outer.get_span_context().span_id}


@pytest.mark.parametrize("first", ["", "import opentelemetry.trace"])
def test_with_no_sdk_nothing_is_loaded_or_said(tmp_path, first):
    program = f"""{first}
import sys
from hindsight_core import Hindsight
with Hindsight("memory.db", embedder=lambda texts: [[1.0, len(text)] for text in texts]) as hindsight:
    hindsight.scope().remember("A note")
    hindsight.scope().recall("note")
assert ("opentelemetry" in sys.modules) == {bool(first)} and "opentelemetry.sdk" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def within(run):
    return [run, *(each for child in run.child_runs for each in within(child))]


async def test_recall_is_a_step_in_langchains_callbacks(memory):
    memory.remember("The zebra is in the attic", id="note")
    agent = create_agent(scripted("Upstairs."), middleware=[HindsightMiddleware(memory, record=False, strict=True)])
    collector = RunCollectorCallbackHandler()
    agent.invoke(ask("Where is the zebra?"), {"callbacks": [collector]})
    await agent.ainvoke(ask("Where is the zebra?"), {"callbacks": [collector]})
    assert len(collector.traced_runs) == 2
    for root in collector.traced_runs:
        [step] = [run for run in within(root) if run.name == "hindsight_recall"]
        assert (step.run_type, step.inputs) == ("retriever", {"query": "Where is the zebra?"})
        assert [(document.id, document.metadata["kind"]) for document in step.outputs["documents"]] == [
            ("note", "episodes")
        ]
    events = [event async for event in agent.astream_events(ask("Where is the zebra?"))]
    assert [e["event"] for e in events if e["name"] == "hindsight_recall"] == ["on_retriever_start", "on_retriever_end"]


def test_recall_is_a_span_in_llamaindexs_instrumentation(memory, monkeypatch):
    events = []

    class Collector(BaseEventHandler):
        def handle(self, event, **_):
            events.append(event)

    monkeypatch.setattr(get_dispatcher(), "event_handlers", [Collector()])
    memory.remember("The zebra is in the attic", id="note")
    LlamaIndex(memory, [], []).say("Where is the zebra?", "Upstairs.")
    [ended] = [event for event in events if isinstance(event, RetrievalEndEvent)]
    assert ended.span_id.startswith("hindsight_recall-")
    assert [node.node_id for node in ended.nodes] == ["note"]
