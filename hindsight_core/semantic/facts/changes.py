"""What the wording of a fact says about other facts: that they have ended, or may have been changed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from hindsight_core.semantic.facts.edges import Edge, Pair
from hindsight_core.semantic.facts.names import key_of, third_person
from hindsight_core.text.terms import terms_of

# All patterns and tables here are of keys, in which each Chinese character is a word.
_NOW = re.compile(r"\b(?:now|currently|recently|just|still|these days|nowadays)\b|现 在|目 前|已 经|最 近|了")
_UNDER_WAY = re.compile(r"(?:is|am|are|(?:has |have )?(?:started|begun|began)) (\w+ing\b.*)")
_NOT = re.compile(
    r"\b(?:no longer|no more|not(?! only)|never|no(?! \d)|(?:do|does|is|are|has|have|ca|wo)n t|(?:do|does|is)nt|cannot"
    r"|formerly|previously|nicht mehr|nicht|ya no)\b"
    r"|^(?:used to|(?:has |have )?(?:stopped|quit|gave up|given up|ceased)(?= \w+ing\b))\b"
    r"|不 再|不(?! [仅但])|曾 经|以 前"
)
_ANY_MORE = re.compile(r" ?\bany ?(?:more|longer)\b")
_NOT_OBJECT = re.compile(r"^(?:no longer|not) (?=.)")
_EMPTY = frozenset("am is are was were be do does has have can will a an the at for in".split())  # noqa: SIM905

_SYNONYMS = {
    "lives in": ("moved to", "has moved to", "have moved to", "moved back to", "relocated to", "resides in"),
    "works at": ("is employed at", "is employed by", "got a job at", "took a job at", "was hired by"),
    "住 在": ("搬 到", "搬 去", "搬 家 到", "现 居", "居 住 在"),
    "就 职 于": ("入 职", "跳 槽 到", "任 职 于"),
}
_MEANT = {wording: relation for relation, wordings in _SYNONYMS.items() for wording in wordings}
_NO_PLACE = re.compile(r"\b(?:team|department|project|role|position|shift|plan|tier|version|\d+|部 门?|组|团 队)$")

_OPPOSITES = {
    ("left", "has left"): ("works at", "lives in", "studies at", "is a member of", "belongs to"),
    ("quit", "resigned from", "retired from", "was fired from", "was laid off from"): ("works at",),
    ("moved from", "moved out of", "moved away from"): ("lives in",),
    ("divorced", "is divorced from"): ("is married to",),
    ("sold", "gave away"): ("owns", "drives"),
    ("dislikes", "hates"): ("likes", "loves", "enjoys", "prefers"),
    ("离开", "离职于", "搬离"): ("住在", "就职于"),
    ("讨厌",): ("喜欢",),
}
_ONE_VALUE = re.compile(
    r"\b(?:favou?rite|prefer(?:s|red)?|current|default|main|primary|usual|latest|set to)\b|最 喜 欢|首 选|偏 好|默 认"
)
_MINUTE = 60_000_000

_relation_key = lru_cache(maxsize=4_096)(key_of)


class Sense(NamedTuple):
    """What a fact says of its subject and one thing, as relations without their tense or person."""

    about: str
    affirms: frozenset[str]
    denies: frozenset[str]


def single_valued_key(relation: str, object: str, single_valued: Collection[str]) -> str | None:
    """The single-valued relation to which this wording gives a value, as "moved to" does to "lives in"."""
    if (key := _relation_key(relation)) in single_valued:
        return key
    key = " ".join(_NOW.sub("", key).split())
    if under_way := _UNDER_WAY.fullmatch(key):
        return next((each for each in sorted(single_valued) if _stems(each) == _stems(under_way[1])), None)
    meant = _MEANT.get(key) or _MEANT.get(third_person(key))
    if meant in ("lives in", "住 在") and _NO_PLACE.search(key_of(object)):
        return None
    return next((each for each in (key, third_person(key), meant) if each in single_valued), None)


def sense_of(edge: Edge) -> Sense:
    about, is_denied = _NOT_OBJECT.subn("", edge.object_key)
    affirms, denies = _polarity(f"not {edge.relation_key}" if is_denied else edge.relation_key)
    return Sense(_ANY_MORE.sub("", about) if denies else about, affirms, denies)


def pair_of(edge: Edge) -> Pair:
    return edge.subject_key, sense_of(edge).about


def wording_of(edge: Edge) -> str:
    """The text by which a fact is found: "moved to" also answers to "lives in"."""
    meant = "" if edge.relation_key == _relation_key(edge.relation) else f" {edge.relation_key}"
    return f"{edge.subject} {edge.relation}{meant} {edge.object}"


def began(edge: Edge, time: int) -> tuple[int, int]:
    """Orders the facts that hold at a time."""
    return (edge.period_at(time) or edge.periods[-1])[0], edge.stated_at


def standing(edges: Iterable[Edge], time: int, single_valued: Collection[str]) -> list[Edge]:
    """Of facts from several layers, each once, and of two that cannot both hold, the later."""
    kept: list[Edge] = []
    later: defaultdict[object, list[Edge]] = defaultdict(list)
    for edge in sorted(edges, key=lambda edge: began(edge, time), reverse=True):
        groups = [later[pair_of(edge)]]
        if edge.relation_key in single_valued:
            groups.append(later[edge.subject_key, edge.relation_key, None])
        if not any(
            (other.relation_key, other.object_key) == (edge.relation_key, edge.object_key)
            or excludes(edge, other, single_valued)
            for group in groups
            for other in group
        ):
            kept.append(edge)
        for group in groups:
            group.append(edge)
    return kept


def excludes(one: Edge, other: Edge, single_valued: Collection[str]) -> bool:
    """Whether the two cannot both hold."""
    if one.subject_key != other.subject_key:
        return False
    if one.relation_key == other.relation_key and one.relation_key in single_valued:
        return one.object_key != other.object_key
    first, second = sense_of(one), sense_of(other)
    return first.about == second.about and bool(first.denies & second.affirms or first.affirms & second.denies)


def may_update(subject: str, relation: str, earlier: str, later: str, gap: int) -> bool:
    """Whether a later object may have taken an earlier one's place, though the relation is not single-valued.

    `gap` is the microseconds between them. Values that were said together are a list.
    """
    wording = _relation_key(relation)
    if _ONE_VALUE.search(f"{key_of(subject)} {wording}") or wording.endswith(" is"):
        return gap > 0
    old, new = key_of(earlier).split(), key_of(later).split()
    are_amounts = any(map(str.isdigit, old)) and any(map(str.isdigit, new))
    return said_apart(gap) and (old[-1:] == new[-1:] or are_amounts)


def said_apart(gap: int) -> bool:
    return gap >= _MINUTE


@lru_cache(maxsize=4_096)
def root_of(relation: str) -> str:
    """The same for "I work for" and "is now working at"."""
    key = " ".join(_NOW.sub("", _ANY_MORE.sub("", key_of(relation))).split())
    return _stems(" ".join(word for word in _MEANT.get(key, key).split() if word not in _EMPTY))


def _stems(key: str) -> str:
    return " ".join(terms_of(word)[0] for word in key.split())


_DENIED = {root_of(word): frozenset(map(root_of, ended)) for words, ended in _OPPOSITES.items() for word in words}


@lru_cache(maxsize=4_096)
def _polarity(relation_key: str) -> tuple[frozenset[str], frozenset[str]]:
    rest, is_denied = _NOT.subn("", relation_key)
    root = root_of(rest)
    return (frozenset(), frozenset([root])) if is_denied else (frozenset([root]), _DENIED.get(root, frozenset()))
