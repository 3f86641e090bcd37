"""Traces in an export, so that a thread goes on unchanged from another store."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from hindsight_core.model.checks import check_name, check_optional_name, check_time
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.scope import Scope
from hindsight_core.text.redaction import redact
from hindsight_core.traces.records import Sent, StoredTrace
from hindsight_core.traces.table import TraceTable


@dataclass(frozen=True, slots=True)
class _Exported:
    trace: StoredTrace
    requests: dict[str, Sent]
    quotes: tuple[str, ...] = ()


class TraceSection:
    def __init__(self, table: TraceTable) -> None:
        self._table = table

    def scopes(self) -> list[Scope]:
        return self._table.scopes()

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]:
        for traces in self._table.scan(scope):
            requests = defaultdict[str, dict[str, Any]](dict)
            for answer, sent in sorted(self._table.requests_of(scope, [trace.id for trace in traces]).items()):
                requests[sent.trace_id][answer] = asdict(sent)
            quotes = defaultdict(list)
            for trace_id, memory_id in self._table.quotes_of(scope, [trace.id for trace in traces]):
                quotes[trace_id].append(memory_id)
            for trace in traces:
                data = asdict(trace) | {"at": trace.at.isoformat()}
                yield {"trace": data, "requests": requests[trace.id], "quotes": quotes[trace.id]}

    def restore(self, scope: Scope, records: Sequence[Mapping[str, Any]]) -> None:
        checked = _read(records)
        with self._table.transaction(scope):
            for each in checked:
                self._table.add(scope, each.trace, each.quotes)
                self._table.add_requests(scope, each.trace.id, each.requests)


def _read(records: Sequence[Mapping[str, Any]]) -> list[_Exported]:
    from pydantic import TypeAdapter, ValidationError  # It is slow to import.

    try:
        read = TypeAdapter(list[_Exported]).validate_python(records)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"][1:]))[:200]
        raise InvalidInputError(f"The trace's {field} is damaged ({first['msg']}). Export it again.") from None
    return [replace(each, trace=_checked(each.trace)) for each in read]


def _checked(trace: StoredTrace) -> StoredTrace:
    check_name("id", trace.id)
    check_optional_name("session_id", trace.session_id)
    return replace(trace, at=check_time("at", trace.at), query=redact(trace.query))
