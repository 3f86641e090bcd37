"""What a memory says, sentence by sentence, in the terms by which its echoes are known."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.speakers import is_by_model
from hindsight_core.text.sentences import sentence_spans
from hindsight_core.text.terms import is_telling, terms_of
from hindsight_core.text.utterances import asks, is_filler, is_general

_MOST_OF_IT = 0.7
_ROOT_LETTERS = 5
_SMALL_NUMBER_DIGITS = 2
_MOST_SHARING = 50
_STOPS = ".!。！"
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_PERSONS = re.compile("[我你您]|用户")
_FRAME = frozenset(
    terms_of("user customer im remember forget note noted save store hi hello ok okay yes thanks actually btw")
)
_VALUE = re.compile(r"(?<![\w'’.@/-])(?:(?=[\w.@/-]*?\d)[\w.@/-]++|(?<=[\w,] )[A-ZÀ-ÖØ-ÞА-Я][\w-]+)")
_RUN_OF_VALUES = re.compile(rf"(?:(?<![\w.+-])[\w.+-]++@[\w.-]++|{_VALUE.pattern})(?:,? {_VALUE.pattern})*+")
_IS_DETAIL = re.compile(r"\w@\w|(?<!\d)(?!(?:19|20)\d\d\b)\d{4}|\A(?=.*\d)\S+ \S+ \S")
_CLAUSE_BREAK = re.compile(
    r";\s+|,? (?:and|but) (?=(?:I|[Mm]y|[Ww]e|[Oo]ur|[Yy]our?)\b)|, (?:so )?(?=(?:wh(?:at|ere|ich)|how|can you)\b)"
)
_FINE_BREAK = re.compile(f"{_CLAUSE_BREAK.pattern}|,? and ")
FIRST_PERSON = re.compile(r"\b(?:i|im|me|my|mine|we|our|ich|mein\w*|je|mon|yo|mi|soy|vivo)\b|我", re.IGNORECASE)
_THE_USER = re.compile(r"\b(?:user|customer)\b|用户", re.IGNORECASE)
# "You can" and "would you" offer something. They say nothing of the user.
OF_THE_USER = re.compile(
    r"(?<!would )(?<!do )(?<!if )(?<!can )(?<!thank )(?<!for )(?<!help )"
    r"\byou\b(?!['’]ll| (?:can|could|should|might|may|will|would|must|asked)\b)"
    r"|\b(?:your|user|du|dein\w*|vous|votre|t[uú]s?|usted|vives|eres)\b|[你您](?!可以|好)|用户",
    re.IGNORECASE,
)
ASKS_TO_STORE = re.compile(
    r"\b(?:remember|forget|memori[sz]e|keep in mind|(?:note|save|store) (?:that|this|down|my)|make a note"
    r"|merk|vergiss|recuerda|olvida|retiens|oublie)\b|记住|记下|记一下|忘[记掉了]",
    re.IGNORECASE,
)
_OF_ANOTHER = re.compile(r"\A(?:my|our) \w+", re.IGNORECASE)
_FOR_ANOTHER = re.compile(r"\bfor (?:my|our) (\w+)", re.IGNORECASE)
_DENIAL = re.compile(r"\b(?:not|never|no longer)\b|n['’]t\b|[不没]", re.IGNORECASE)


@dataclass(frozen=True, slots=True, eq=False)
class Gist:
    """One sentence of a memory."""

    text: str
    at: datetime
    terms: frozenset[str]
    values: frozenset[str]
    """Its names and numbers."""
    marks: frozenset[str]
    """An echo has one of these."""
    is_personal: bool
    is_models: bool = False
    """Then what a model said before it is no echo of it."""
    successors: frozenset[str] = frozenset()
    """After an update, the terms that came in. A sentence with all of them is up to date."""
    until: datetime | None = None
    """When it expired. Nothing that was said later came from it."""


def gists_in(text: str, at: datetime, *, is_models: bool = False, value: str = "") -> list[Gist]:
    """`value` is the object, if the text is a fact."""
    gists = []
    for clause in (text[start:end] for spans in clauses_in(text) for start, end in spans):
        terms, is_personal = roots_in(clause), bool(FIRST_PERSON.search(clause) or _THE_USER.search(clause))
        is_personal = bool(OF_THE_USER.search(clause)) if is_models and not _THE_USER.search(clause) else is_personal
        values = values_in(clause) | (values_in(f"is {value}") & terms)
        marks = values | (specific_in(value) & terms or specific_in(clause))
        is_question = asks(clause) and not ASKS_TO_STORE.search(clause)
        if marks and (is_personal or len(terms) > 1) and not (is_question or is_filler(clause)):
            gists.append(Gist(clause.rstrip(_STOPS), at, terms, values, marks, is_personal, is_models))
    return gists


def gists_of(episode: Episode, *, has_expired: bool = False) -> list[Gist]:
    """Only notes and turns have any: tasks that are alike are separate errands."""
    is_models = episode.kind == "turn" and is_by_model(episode)
    gists = gists_in(episode.text, episode.at, is_models=is_models) if episode.kind in ("note", "turn") else []
    return [replace(gist, until=episode.expires_at) for gist in gists] if has_expired else gists


def outdated_by(gists: Iterable[Gist], new: str) -> list[Gist]:
    """Those that the new text no longer says, marked by what has gone from them."""
    clauses = [new[start:end].rstrip(_STOPS) for spans in clauses_in(new) for start, end in spans]
    outdated, unchanged = [], set(clauses)
    by_term: defaultdict[str, list[str]] = defaultdict(list)
    for clause in clauses:
        for term in sorted(roots_in(clause)):
            by_term[term].append(clause)
    for gist in (gist for gist in gists if gist.text not in unchanged):
        shared = Counter(clause for term in sorted(gist.terms) for clause in by_term[term][:_MOST_SHARING])
        heir = max(shared, key=shared.__getitem__, default=clauses[0] if len(clauses) == 1 else "")
        if gone := gist.terms - roots_in(heir):
            marks = gist.values & gone or gist.marks & gone or gone
            outdated.append(replace(gist, marks=marks, successors=values_in(heir) - gist.terms))
        elif bool(_DENIAL.search(gist.text)) != bool(_DENIAL.search(heir)):
            outdated.append(gist)
        elif _OF_ANOTHER.match(heir) and not _OF_ANOTHER.match(gist.text) and roots_in(heir) > gist.terms:
            outdated.append(replace(gist, successors=roots_in(heir) - gist.terms))  # "I" has become "my son".
    return outdated


def details_of(gist: Gist) -> list[str]:
    """Its addresses, accounts and the like, which are the user's wherever they stand to the letter."""
    runs = (run.rstrip(".") for run in _RUN_OF_VALUES.findall(gist.text)) if gist.is_personal else ()
    parts = dict.fromkeys(part for run in runs for part in (run, *run.split(", ")))
    return [part for part in parts if _IS_DETAIL.search(part) and roots_in(part) & gist.marks]


def statements_in(text: str) -> list[str]:
    return [clause for spans in clauses_in(text) for start, end in spans if not asks(clause := text[start:end])]


def clauses_in(text: str, *, finely: bool = False) -> list[list[tuple[int, int]]]:
    """For each sentence, the spans of its parts that could stand alone. `finely` splits at every "and"."""
    sentences = []
    for start, end in sentence_spans(text):
        edges = [
            start,
            *(
                edge
                for each in (_FINE_BREAK if finely else _CLAUSE_BREAK).finditer(text, start, end)
                for edge in each.span()
            ),
            end,
        ]
        sentences.append(list(zip(edges[::2], edges[1::2], strict=True)))
    return sentences


def covers(said: Set[str], gist: Gist) -> bool:
    return len(said & gist.terms) >= _MOST_OF_IT * len(gist.terms) and gist.values <= said


def is_of_another(text: str, gists: Iterable[Gist]) -> bool:
    """As "a cookbook for my sister" is, where the memory has no sister. The memory was then a misreading of it."""
    return bool(roots_in(" ".join(_FOR_ANOTHER.findall(text))).difference(*(gist.terms for gist in gists)))


def is_name(value: str) -> bool:
    """A small number may be anything's."""
    return len(value) > _SMALL_NUMBER_DIGITS or not value.isdigit()


def _telling(text: str) -> list[str]:
    text = _ORDINAL.sub("", text)
    terms = terms_of(text if text.isascii() else _PERSONS.sub(" ", text), or_any=False)
    return [term for term in terms if is_telling(term) and term not in _FRAME]


def _roots(terms: Iterable[str]) -> frozenset[str]:
    """Shorter than stems, so that "allergy" is "allergic"."""
    return frozenset(term[:_ROOT_LETTERS] if term.isalpha() else term for term in terms)


@lru_cache(maxsize=64)
def roots_in(text: str) -> frozenset[str]:
    return _roots(_telling(text))


def specific_in(text: str) -> frozenset[str]:
    return _roots(term for term in _telling(text) if not is_general(term))


def values_in(sentence: str) -> frozenset[str]:
    return roots_in(" ".join(_VALUE.findall(sentence)))
