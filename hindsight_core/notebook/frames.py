"""Records as pandas DataFrames."""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

from hindsight_core.corrections.records import Correction
from hindsight_core.episodic.records import EpisodeHit
from hindsight_core.model.checks import check_list, wrong_type
from hindsight_core.model.errors import needs_extra
from hindsight_core.model.scope import Scope
from hindsight_core.result import Recall, records_of

_RECALL_COLUMNS = ["tier", "id", "score", "confidence", "text"]


def to_dataframe(records: Recall | Iterable[object]) -> Any:
    """A row for each result of a recall, or for each of a list of records, such as episodes, facts or traces."""
    with needs_extra("notebook", "to_dataframe"):
        import pandas

    if not isinstance(records, Recall):
        return pandas.DataFrame([_row(record) for record in check_list("records", records, "records")])
    kinds = sorted(records_of(records).items())
    rows = [{"tier": name.removesuffix("s"), "text": item.text} | _row(item) for name, items in kinds for item in items]
    return pandas.DataFrame(
        rows, columns=list(dict.fromkeys([*_RECALL_COLUMNS, *(key for row in rows for key in row)]))
    )


def _row(record: object) -> dict[str, Any]:
    if isinstance(record, Scope):
        return record._asdict()
    if not is_dataclass(record):
        raise wrong_type("Each record", "one of Hindsight's, such as an episode, fact or trace", record)
    row = {field.name: getattr(record, field.name) for field in fields(record) if field.repr}
    if isinstance(record, EpisodeHit):
        row |= {name: getattr(record, name) for name in ("kind", "at", "status", "task_type")}
        row |= {
            name: getattr(record.explanation, name)
            for name in ("relevance", "recency", "type_match", "confidence", "cosine")
        }
    if isinstance(record, Correction):
        row |= {"before": record.before, "text": record.text, "removed": len(record.removed), "left": len(record.left)}
    return row
