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

_LETTER = f"[^\\W_{UNSPACED}]"
_SIGNS = (
    "[$\u00a2-\u00a5\u20a0-\u20bf%\u2030\u00b0\u2600-\u27bf\U0001f300-\U0001faff]",  # Currencies, %, degrees, emoji
    f"(?<!{_LETTER})-(?=[$\u00a3\u20ac.]?\\d)|[+\u00b1<>\u2264\u2265~](?==? ?\\d)",  # -5, UTC+8, <5
    "(?<=\\d)[./:\u2044](?=\\d)",  # 1.5, 1/5 and 1:5
    f"(?<!{_LETTER})(?<!\\.)\\.(?={_LETTER})",  # .NET and .env
)
# A word keeps the signs that tell C from C++ and C#, and O+ from O-. Other signs and unspaced characters stand alone.
_WORD = re.compile(
    f"[{UNSPACED}]|[a-z]{{1,2}}-(?![\\w-])|(?:{_LETTER}|[\u0900-\u0dff])+(?:\\+\\+?(?!\\w)|#(?!\\w))?|{'|'.join(_SIGNS)}"
)
_INITIALS = re.compile(r"(?<!\S)[a-z](?: [a-z])+(?!\S)")
_DOTTED = re.compile(r"(?<![\w.])(?:[A-Za-z]\.){2,}(?:[A-Za-z]\b)?")
# Case tells 10 mW from 10 MW, and 10 Mb from 10 MB.
_MILLI = re.compile(r"(?:(?<=\d)|(?<=\d ))m(?=(?:Wh?|V|Ah?|J|Hz|Pa)\b)")
_BITS = re.compile(r"(?:(?<=\d[KMGT])|(?<=\d [KMGT]))b\b")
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


def spelling_of(name: str) -> str:
    """What the id of a fact is made of: the folded name, with "N.R.W.A." as "nrwa"."""
    return fold(_with_units_spelt(without_dots(name)))


def without_dots(text: str) -> str:
    return _DOTTED.sub(lambda initials: initials[0].replace(".", ""), text)


def words_of(text: str) -> list[str]:
    return _WORD.findall(fold(_with_units_spelt(text)).replace("\u2212", "-"))


def joined(words: Iterable[str]) -> str:
    """With one space between each two, but none between initials."""
    return _INITIALS.sub(lambda initials: initials[0].replace(" ", ""), " ".join(words))


def _with_units_spelt(text: str) -> str:
    return _BITS.sub("bit", _MILLI.sub("milli", text))


def key_of(name: str) -> str:
    """The name's words, folded and joined."""
    key = joined(words_of(name)) or fold(name)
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

    def key_again(self, scope: Scope) -> None:
        """Where two aliases now have one key, the last stays."""
        rows = self._database.query(
            f"SELECT alias_key, entity_key, alias, entity FROM fact_aliases WHERE {IN_SCOPE} ORDER BY 1", scope
        )
        outdated = [row for row in rows if tuple(row[:2]) != (key_of(row[2]), key_of(row[3]))]
        for row in outdated:
            self.delete(scope, row[0])
        for _, _, alias, entity in outdated:
            meant = self.resolve(scope, [key_of(entity)]).get(key_of(entity), Entity(key_of(entity), entity))
            if key_of(alias) != meant.key:
                self.put(scope, Entity(key_of(alias), alias), meant)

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
