"""Retries of queries and of code: the name that took a wrong one's place, or a small edit."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hindsight_core.episodic.calls.call import Call, Change, Fix, Recovery
from hindsight_core.episodic.calls.output import is_of_the_setting, is_work_in_progress
from hindsight_core.episodic.calls.retries.sequel import (
    MOST_EDITS,
    Sequel,
    edit_of,
    edits,
    likeness,
    mentions,
    setting_changes,
    waited,
)

_NEAR_COPY = 0.65
_SAME_QUERY, _SAME_QUESTION = 0.6, 0.35
_AKIN, _AKIN_IN_PLACE = 0.7, 0.55
_NO_ROWS = re.compile(r"\[\]|\[\((?:0|None),\)\]|\(0 rows\)|")
_LONGEST_EDIT = 8
_TOKEN = re.compile(r"'(?:[^']|'')*+'|`[^`]*+`|\"[^\"]*+\"|\w+|[^\w\s]")
_NAME = r"""['"`\[]?(?P<name>(?:[\w-]+:)?[\w.$]+(?:["`\]]\.["`\[][\w$]+)*)"""
_MISSING = [
    (what, re.compile(pattern.replace("NAME", _NAME), re.IGNORECASE))
    for what, patterns in {
        "column": (
            "(?:no such|unknown|invalid|no|referenced) column(?: name| named)?:? NAME",
            "column NAME\\W? (?:of relation \\S+ )?(?:does not exist|not found|cannot be resolved)",
            "(?:unrecognized name:|invalid identifier|unknown identifier:?|column named) NAME",
            "NAME\\W?: invalid identifier",
        ),
        "table": (
            "(?:no such table|unknown table|invalid object name|not found: table):? NAME",
            "(?:table|relation|object|view)(?: with name)? NAME\\W? (?:doesn't exist|does not exist|not found)",
        ),
    }.items()
    for pattern in patterns
]
_CLAUSE = re.compile(r" in '[\w /]+'\Z")
_LOOK = re.compile(
    r"\s*(?:show|desc|describe|pragma|explain)\b|.*\b(?:sqlite_(?:master|schema)|information_schema|pg_catalog|pg_tables)\b"
    r"|\s*select \* from \S+ limit \d+;?\s*\Z",
    re.IGNORECASE | re.DOTALL,
)
_KEYWORDS = frozenset(
    """
    select from where join inner left right outer full cross on using as and or not in is null like ilike between group
    order by having limit offset distinct all union intersect except exists case when then else end asc desc insert into
    values update set delete with over partition top true false interval
    """.split()  # noqa: SIM905
)
_BEFORE_TABLE = ("from", "join", "into", "update", "table")


class _Query(NamedTuple):
    words: list[str]
    """Without quotes around names, and without their qualifiers."""
    tables: dict[int, str]
    columns: dict[int, str]
    """Both by place, in lower case."""
    aliases: dict[str, str]

    @property
    def folded(self) -> list[str]:
        return [word.lower() for word in self.words]

    def names(self, what: str) -> dict[int, str]:
        return self.tables if what == "table" else self.columns


def sql_recovery(sequel: Sequel) -> Recovery | None:
    call = sequel.failed
    query = _read(call.query)
    later = [each for each in sequel.later if each.query and not is_look(each.query) and _verb(each) == _verb(call)]
    missing = next(((what, found) for what, pattern in _MISSING if (found := pattern.search(call.cause))), None)
    if missing is None:
        retry, fix = _near_copy(sequel, later)
        table = next(iter(query.tables.values()), "")
        return Recovery(call, call.cause, f"table {table}" if table else "SQL", retry, fix, call.query)
    what, found = missing
    *qualifiers, name = re.findall(r"[\w$]+", found["name"]) or [""]
    retry, new = _renaming(sequel, query, what, name.lower(), later)
    if what == "table":
        table, cause = name.lower(), call.cause
    else:
        owner = "".join(qualifiers[-1:]).lower()
        table = query.aliases.get(owner) or _table_before(query, name.lower())
        cause = _CLAUSE.sub("", call.cause.replace(found["name"], name))
    if is_look(call.query) and not new:
        return None
    fix = Fix((Change("", name, new),), is_general=True) if new else None
    attempt = f"table {table}" if what == "table" else f"column {table}.{name.lower()}"
    return Recovery(call, cause, f"table {table}" if table else "SQL", retry, fix, attempt)


def code_recovery(sequel: Sequel) -> Recovery | None:
    """Code is written for the occasion, so only what it says of its surroundings will hold next time."""
    call = sequel.failed
    if is_work_in_progress(call.output, call.cause) or not is_of_the_setting(call.cause):
        return None
    return Recovery(call, call.cause, "code", *_near_copy(sequel, [c for c in sequel.later if c.sort == "code"]))


def is_look(query: str) -> bool:
    return bool(_LOOK.match(query))


def tables_in(query: str) -> list[str]:
    return list(dict.fromkeys(_read(query).tables.values()))


def attempts_in(query: str) -> list[str]:
    read = _read(query)
    tables = set(read.tables.values())
    columns = (f"column {table}.{name}" for table in tables if len(tables) == 1 for name in read.columns.values())
    return [query, *(f"table {table}" for table in sorted(tables)), *columns]


def _verb(call: Call) -> str:
    verb = "".join(re.findall(r"\w+", call.query[:100].lower())[:1])
    return "select" if verb == "with" else verb


def _read(query: str) -> _Query:
    tokens = [token.strip('`"') or token for token in _TOKEN.findall(query)]
    words = [t for at, t in enumerate(tokens) if t != "." and tokens[at + 1 : at + 2] != ["."]]
    read = _Query(words, {}, {}, {})
    folded, in_from = ["", *read.folded, ""], False
    for at, (before, word, after) in enumerate(zip(folded, folded[1:], folded[2:], strict=False)):
        if word in _KEYWORDS:
            in_from = word in _BEFORE_TABLE or (in_from and word == "as")
        elif not (word[0].isalpha() or word[0] == "_"):
            in_from &= word != "("
        elif before in _BEFORE_TABLE or (in_from and before == ","):
            read.tables[at] = read.aliases[word] = word
        elif in_from and read.tables:
            read.aliases[word] = read.tables[max(read.tables)]
        elif after != "(" and before != "as":
            read.columns[at] = word
    return read


def _table_before(query: _Query, column: str) -> str:
    """The table of the innermost SELECT that has the column."""
    place = next((at for at, name in query.columns.items() if name == column), 0)
    start = max((at for at, word in enumerate(query.folded[:place]) if word == "select"), default=0)
    return next((name for at, name in query.tables.items() if at >= start), next(iter(query.tables.values()), ""))


def _renaming(
    sequel: Sequel, query: _Query, what: str, name: str, later: Sequence[Call]
) -> tuple[Call | None, str | None]:
    """A try that failed on something else may hold the new name, if a query that worked bears it out."""
    tries = [(call, _read(call.query)) for call in later]
    worked = [(call, other) for call, other in tries if call.has_worked]
    for call, other in tries:
        if name in other.names(what).values() and call.has_worked:
            return call, None
        if name in other.names(what).values() or likeness(query.folded, other.folded) < _SAME_QUESTION:
            continue
        if (place := _successor(query, other, what, name)) is None:
            continue
        new = other.names(what)[place]
        proofs = [retry for retry, proof in worked if retry.number >= call.number and new in proof.names(what).values()]
        if not proofs:
            continue
        kinship = _kinship(name, new)
        # A name that is little like the wrong one may be a guess, unless it gave the task's last answer.
        gave_the_answer = proofs[-1] is worked[-1][0] and not _NO_ROWS.fullmatch(proofs[-1].output.strip())
        is_grounded = bool(set(query.columns.values()) & set(other.columns.values())) or sequel.has_shown(new, call)
        is_borne_out = gave_the_answer and is_grounded and kinship > 0 and _verb(call) == "select"
        if is_borne_out or kinship >= (1 if _verb(call) == "drop" else _AKIN_IN_PLACE):
            return proofs[0], other.words[place]
    return None, None


def _successor(old: _Query, new: _Query, what: str, name: str) -> int | None:
    """The place of the name that stands where the wrong one stood, or else of one that is spelt much like it."""
    names, known = new.names(what), set(old.names(what).values())
    in_place: list[int] = []
    opposite: list[int] = []
    for before, after in edits(old.folded, new.folded):
        gone = [at for at in before if at in old.names(what)]
        come = [at for at in after if at in names]
        for rank, at in enumerate(gone):
            if old.names(what)[at] == name:
                in_place += come
                opposite += come[rank : rank + 1] if len(come) == len(gone) else []

    fresh = [place for place in names if names[place] not in known]
    # A table that the query had already takes no other's place. A column may, from another table.
    rivals = {place: _kinship(name, names[place]) for place in (*fresh, *(in_place if what == "column" else ()))}
    if kin := [place for place in rivals if rivals[place] >= (_AKIN_IN_PLACE if place in in_place else _AKIN)]:
        return max(kin, key=lambda place: rivals[place] + 0.5 * (place in opposite))
    is_near_copy = likeness(old.folded, new.folded) >= _SAME_QUERY
    return next((place for place in opposite if place in fresh and is_near_copy), None)


def _kinship(old: str, new: str) -> float:
    a, b = (re.sub("ies$", "y", word).replace("_", "").removesuffix("s") for word in (old, new))
    if a.endswith("name") and b.endswith("id"):
        return 0  # The name is in another table, and the query gave up on it.
    return likeness(a, b) + 0.5 * (a in b or b in a)


def _near_copy(sequel: Sequel, later: Sequence[Call]) -> tuple[Call | None, Fix | None]:
    failed = sequel.failed
    text = failed.query or failed.text
    old = list(_TOKEN.finditer(text))
    before = [token[0].lower() for token in old]
    for call in later:
        new = list(_TOKEN.finditer(call.query or call.text))
        after = [token[0].lower() for token in new]
        if call.has_worked and likeness(before, after) >= _NEAR_COPY:
            found = _joined(edits(before, after))
            changes = tuple(edit_of(_span(old, a, b), _span(new, b, a)) for a, b in found)
            # Other values make another question, unless they are what was wrong.
            values = [before[at].strip("'") for a, _ in found for at in a if not before[at][0].isalpha()]
            is_of_values = bool(found) and len(values) == sum(max(len(a), len(b)) for a, b in found)
            if is_of_values and not any(mentions(failed.cause, value) for value in values):
                continue
            is_small = len(found) <= MOST_EDITS and all(max(len(a), len(b)) <= _LONGEST_EDIT for a, b in found)
            changes += tuple(setting_changes(failed, call))
            return call, Fix(changes, (), waited(failed, call), is_general=True) if is_small else None
    return None, None


def _joined(found: list[tuple[range, range]]) -> list[tuple[range, range]]:
    """Edits with one word between them read as one."""
    joined = found[:1]
    for old, new in found[1:]:
        if old.start - joined[-1][0].stop <= 1:
            joined[-1] = range(joined[-1][0].start, old.stop), range(joined[-1][1].start, new.stop)
        else:
            joined.append((old, new))
    return joined


def _span(tokens: Sequence[re.Match[str]], places: range, others: range) -> str:
    """What is only added or dropped is shown with the word before it."""
    start = max(places.start - (not places or not others), 0)
    return tokens[0].string[tokens[start].start() : tokens[places.stop - 1].end()] if start < places.stop else ""
