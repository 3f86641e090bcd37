"""When two names are one entity: by their spelling, or through an alias."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import IN_SCOPE
from hindsight_core.stores.table import Table
from hindsight_core.text.scripts import UNSPACED, count_unspaced
from hindsight_core.text.terms import short_hash
from hindsight_core.text.unicode import normalized

# A word keeps the signs that tell C from C++ and C#. Unspaced characters and symbols each stand alone.
_WORD = re.compile(
    f"[{UNSPACED}]|(?:[^\\W_{UNSPACED}]|[\u0900-\u0dff])+(?:\\+\\+?(?!\\w)|#(?!\\w))?|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_ACCENTS = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
# Postgres cannot index much longer keys.
_LONGEST_KEY = 150
_THIRD_PERSON = {"am": "is", "are": "is", "have": "has"}

FIRST_PERSON = frozenset(["i", "me", "my", "mine", "myself", "我"])
THE_USER = FIRST_PERSON - {"mine"} | {"user", "the user", "用 户"}
"""The keys that stand for the scope's user."""


def fold(text: str) -> str:
    """Without differences of case, width, accent or spacing."""
    if not text.isascii():
        text = normalized("NFC", _ACCENTS.sub("", normalized("NFKD", text)))
    return " ".join(text.casefold().split())


def words_of(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def key_of(name: str) -> str:
    """The name's words, folded, with one space between each two."""
    key = " ".join(words_of(name)) or fold(name)
    return key if len(key) <= _LONGEST_KEY else short_hash(key)


def third_person(relation_key: str) -> str:
    verb, space, rest = relation_key.partition(" ")
    return _THIRD_PERSON.get(verb, verb + "s") + space + rest


def topic_of(subject: str) -> str | None:
    """The key of "Friday night" for "Friday night failures", but nothing for a name such as "New York Times"."""
    if count_unspaced(subject[-1:]):
        topic = subject.rpartition("的")[0] or (subject[:-2] if len(subject) >= 4 else "")
    else:
        topic, _, last = subject.replace("_", " ").rpartition(" ")
        if not (last.isalpha() and last.islower()):
            return None
    return key_of(topic) if topic.strip() else None


class Entity(NamedTuple):
    key: str
    name: str


class AliasTable(Table):
    def having_any(self, scopes: Sequence[Scope]) -> list[Scope]:
        has = f"(SELECT 1 FROM fact_aliases WHERE {IN_SCOPE} LIMIT 1)"
        [found] = self._database.query(f"SELECT {', '.join([has] * len(scopes))}", [id for s in scopes for id in s])
        return list(compress(scopes, found))

    def resolve(self, scope: Scope, keys: Sequence[str]) -> dict[str, Entity]:
        """The entity of each of the keys that is an alias."""
        sql = f"SELECT alias_key, entity_key, entity FROM fact_aliases WHERE {IN_SCOPE} AND alias_key IN (...)"
        return {alias_key: Entity(key, name) for alias_key, key, name in self._among(sql, scope, keys)}

    def all(self, scope: Scope) -> dict[str, str]:
        return dict(sorted(self._database.query(f"SELECT alias, entity FROM fact_aliases WHERE {IN_SCOPE}", scope)))

    def put(self, scope: Scope, alias: Entity, entity: Entity) -> None:
        """Aliases of the alias move to the entity too, so that one look-up is always enough."""
        self.delete(scope, alias.key)
        self._database.execute(
            f"UPDATE fact_aliases SET entity_key = ?, entity = ? WHERE {IN_SCOPE} AND entity_key = ?",
            [*entity, *scope, alias.key],
        )
        self._database.execute(
            "INSERT INTO fact_aliases (user_id, agent_id, alias_key, alias, entity_key, entity) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            [*scope, *alias, *entity],
        )

    def delete(self, scope: Scope, key: str) -> None:
        self._database.execute(f"DELETE FROM fact_aliases WHERE {IN_SCOPE} AND alias_key = ?", [*scope, key])


def entities_named(aliases: AliasTable, scope: Scope, names: Iterable[str]) -> dict[str, Entity]:
    """By name. "I" is the scope's user, whose id may in turn be an alias."""
    meant = {name: Entity(key_of(name), name) for name in set(names)}
    if scope.user_id:
        user = Entity(key_of(scope.user_id), scope.user_id)
        meant = {name: user if entity.key in THE_USER else entity for name, entity in meant.items()}
    known = aliases.resolve(scope, sorted({entity.key for entity in meant.values()}))
    return {name: known.get(entity.key, entity) for name, entity in meant.items()}
