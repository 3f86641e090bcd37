from opentelemetry import trace
from opentelemetry.sdk.trace.export import ConsoleSpanExporter

exported = []


def prepare(request):
    """The API lets a process set its provider only once, and other tests must not get this one."""
    patch = request.getfixturevalue("monkeypatch")
    patch.setattr(trace, "set_tracer_provider", lambda ours: patch.setattr(trace, "get_tracer_provider", lambda: ours))
    patch.setattr(ConsoleSpanExporter, "export", lambda self, spans: exported.extend(spans))
    return {}


def check(names):
    assert [span.name for span in exported] == ["hindsight.recall"]
