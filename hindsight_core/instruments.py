"""OpenTelemetry spans and metrics, through its API alone. They go only where the application's own SDK sends them."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from hindsight_core.model.scope import Scope
from hindsight_core.text.inert import visible
from hindsight_core.text.sizes import clip

_NAME = "hindsight"
_MOST_LISTED = 100
_WITHOUT_AN_SDK = ("ProxyTracerProvider", "_ProxyMeterProvider")
_TEXT_CHARS = 2_000


@dataclass(slots=True)
class Observation:
    """What an operation says of itself. Each key gets the prefix "hindsight."."""

    attributes: dict[str, Any] = field(default_factory=dict)
    memories: Mapping[str, int] = field(default_factory=dict)
    """How many it recalled, wrote or changed, by kind."""
    texts: dict[str, str | list[str]] = field(default_factory=dict)
    """Left out unless the application has asked for them."""
    tokens_saved: int = 0


class _Signals(NamedTuple):
    tracer: Any
    duration: Any
    memories: Any
    tokens_saved: Any


@dataclass(frozen=True, slots=True)
class Instruments:
    with_text: bool = False

    @contextmanager
    def observing(self, operation: str, scope: Scope | None = None) -> Iterator[Observation]:
        seen = Observation()
        # An SDK imports the API. So without one, nothing need be installed or loaded.
        if "opentelemetry.trace" not in sys.modules and "opentelemetry.metrics" not in sys.modules:
            yield seen
            return
        from opentelemetry import metrics, trace

        providers = trace.get_tracer_provider(), metrics.get_meter_provider()
        if all(type(provider).__name__ in _WITHOUT_AN_SDK for provider in providers):
            yield seen
            return
        signals = _signals(*providers)
        labels, began = {f"{_NAME}.operation": operation}, time.perf_counter()
        # An exception's message may quote a memory.
        with signals.tracer.start_as_current_span(
            f"{_NAME}.{operation}", record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield seen
            except Exception as error:
                labels["error.type"] = type(error).__name__
                span.set_status(trace.StatusCode.ERROR)
                raise
            finally:
                signals.duration.record(time.perf_counter() - began, labels)
                if span.is_recording():
                    span.set_attributes(labels | self._attributes(seen, scope))
            for kind, count in seen.memories.items():
                signals.memories.add(count, labels | {f"{_NAME}.kind": kind})
            if seen.tokens_saved > 0:
                signals.tokens_saved.add(seen.tokens_saved)

    def _attributes(self, seen: Observation, scope: Scope | None) -> dict[str, Any]:
        values = seen.attributes | {f"count.{kind}": count for kind, count in seen.memories.items()}
        if scope:
            values |= {"agent_id": scope.agent_id} | ({"user_id": scope.user_id} if self.with_text else {})
        if self.with_text:
            values |= seen.texts
        return {f"{_NAME}.{key}": _sendable(value) for key, value in values.items() if value is not None}


def _sendable(value: object) -> object:
    if isinstance(value, list):
        return list(map(_sendable, value[:_MOST_LISTED]))
    return visible(clip(value, _TEXT_CHARS)) if isinstance(value, str) else value


@lru_cache(maxsize=1)
def _signals(tracers: Any, meters: Any) -> _Signals:
    meter = meters.get_meter(_NAME)
    return _Signals(
        tracers.get_tracer(_NAME),
        meter.create_histogram(f"{_NAME}.operation.duration", "s", "How long each operation took"),
        meter.create_counter(f"{_NAME}.memories", "{memory}", "Memories recalled, written, updated or forgotten"),
        meter.create_counter(f"{_NAME}.condense.tokens_saved", "{token}", "Tokens taken out of views"),
    )
