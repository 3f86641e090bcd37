"""What the episodes cannot give back: the statements of purged tasks, and the endings that a language model found."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from hindsight_core.episodic.journal import Journal
from hindsight_core.episodic.validation import clean_text
from hindsight_core.model.checks import (
    check_choice,
    check_iso_time,
    check_keys,
    check_list,
    check_name,
    check_number,
    check_optional_name,
    wrong_type,
)
from hindsight_core.model.errors import InvalidInputError
from hindsight_core.model.scope import Scope
from hindsight_core.semantic.profile.reading import Reader, entry_id
from hindsight_core.semantic.profile.records import Ending, Saying
from hindsight_core.semantic.profile.statements import Sort
from hindsight_core.semantic.profile.table import ProfileTable

_KEYS = {
    "statement": ("record", "source", "text", "kind", "confidence", "speaker", "session_id", "at"),
    "ending": ("record", "source", "id", "digest", "at"),
}
_MOST_DIGEST_DIGITS = 19


class ProfileSection:
    def __init__(self, table: ProfileTable, reader: Reader, journal: Journal) -> None:
        self._table = table
        self._reader = reader
        self._journal = journal

    def scopes(self) -> list[Scope]:
        return self._table.scopes()

    def export(self, scope: Scope) -> Iterator[dict[str, Any]]:
        for saying in self._table.orphans(scope):
            yield _record("statement", saying._asdict() | {"at": saying.at.isoformat()})
        for ending in self._table.endings(scope):
            # As text, because JSON readers in other languages round 63-bit numbers.
            yield _record("ending", ending._asdict() | {"at": ending.at.isoformat(), "digest": str(ending.digest)})

    def restore(self, scope: Scope, records: Sequence[Mapping[str, Any]]) -> None:
        read = []
        for position, record in enumerate(check_list("records", records, "dicts")):
            try:
                read.append(_read(record))
            except InvalidInputError as error:
                raise InvalidInputError(f"Profile record {position + 1}: {error}") from None
        sayings = list({(each.source, each.id): each for each in read if isinstance(each, Saying)}.values())
        vectors = self._journal.embedding.documents([saying.text for saying in sayings])
        with self._journal.transaction(scope):
            known = {(s.source, s.id) for s in self._table.of_sources(scope, [s.source for s in sayings])}
            rows = [row for row, saying in enumerate(sayings) if (saying.source, saying.id) not in known]
            self._reader.add(scope, [sayings[row] for row in rows], [vectors[row] for row in rows])
            if endings := [each for each in read if isinstance(each, Ending)]:
                self._table.add_endings(scope, endings)


def _record(sort: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: values.get(key, sort) for key in _KEYS[sort]}


def _read(record: object) -> Saying | Ending:
    if not isinstance(record, Mapping):
        raise wrong_type("It", "a dict", record)
    sort = check_choice("record", record.get("record"), _KEYS)
    get = check_keys("It", record, _KEYS[sort]).get
    source, at = check_name("source", get("source")), check_iso_time("at", get("at"))
    if sort == "ending":
        digest = check_name("digest", get("digest"))
        if not (digest.isdecimal() and len(digest) <= _MOST_DIGEST_DIGITS and int(digest) < 2**63):
            raise InvalidInputError("Its digest is damaged. Export it again.")
        return Ending(source, check_name("id", get("id")), int(digest), at)
    text, kind = clean_text("text", get("text")), check_choice("kind", get("kind"), get_args(Sort))
    speaker, confidence = (
        check_optional_name("speaker", get("speaker")),
        check_number("confidence", get("confidence"), 0, 1),
    )
    session_id = check_optional_name("session_id", get("session_id"))
    return Saying(entry_id(text, speaker, kind), source, text, kind, confidence, speaker, session_id, at)
