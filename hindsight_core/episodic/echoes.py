"""Tells, by its words, whether a sentence repeats a memory, and cuts such sentences out of episodes.

A model's sentence is cut on fair evidence, since losing one costs little. A person's is cut only if it asked to store
the memory. Whatever else comes near is for the caller to report.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.speakers import is_by_model
from hindsight_core.episodic.summary import derive_summary
from hindsight_core.text.sentences import sentence_spans
from hindsight_core.text.terms import is_telling, terms_of
from hindsight_core.text.utterances import asks, is_filler, is_general, words_of

_MOST_OF_IT = 0.7
_ROOT_LETTERS, _NEEDLE_LETTERS = 5, 3
_MOST_NEEDLES = 200
_READ_CHARS, _ASKED_CHARS = 2_000, 200
_SMALL_NUMBER_DIGITS = 2
_CODE = re.compile(r"(?!(?:19|20)\d\d\Z)\A\D*\d{4}")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_WORD = re.compile(r"\w")
_PIECE = re.compile(r"\w+(?:[.@/-]\w+)*")
_PERSONS = re.compile("[我你您]|用户")
_FRAME = frozenset(
    terms_of("user customer im remember forget note noted save store hi hello ok okay yes thanks actually btw")
)
_VALUE = re.compile(r"(?<![\w'’])(?:[\w.@/-]*\d[\w.@/-]*|(?<=[\w,] )[A-ZÀ-ÖØ-ÞА-Я][\w-]+)")
_CLAUSE_BREAK = re.compile(
    r";\s+|,? (?:and|but) (?=(?:I|[Mm]y|[Ww]e|[Oo]ur|[Yy]our?)\b)|, (?:so )?(?=(?:wh(?:at|ere|ich)|how|can you)\b)"
)
_FIRST_PERSON = re.compile(r"\b(?:i|im|me|my|mine|we|our|ich|mein\w*|je|mon|yo|mi|soy|vivo)\b|我", re.IGNORECASE)
_THE_USER = re.compile(r"\b(?:user|customer)\b|用户", re.IGNORECASE)
_HERE = re.compile(r"\b(?:here|nearby|local)\b|这里|附近", re.IGNORECASE)
# "You can" and "would you" offer something. They say nothing of the user.
_OF_THE_USER = re.compile(
    r"(?<!would )(?<!do )(?<!if )(?<!can )(?<!thank )(?<!for )(?<!help )"
    r"\byou\b(?!['’]ll| (?:can|could|should|might|may|will|would|must|asked)\b)"
    r"|\b(?:your|user|du|dein\w*|vous|votre|t[uú]s?|usted|vives|eres)\b|[你您](?!可以|好)|用户",
    re.IGNORECASE,
)
_ATTRIBUTED = re.compile(r"\b(?:your|you(?:['’]re| are| have)(?: an?| in| on| at)?|dein\w*|tus?) (\w+)", re.IGNORECASE)
_ASKS_TO_STORE = re.compile(
    r"\b(?:remember|forget|memori[sz]e|keep in mind|(?:note|save|store) (?:that|this|down|my)|make a note"
    r"|merk|vergiss|recuerda|olvida|retiens|oublie)\b|记住|记下|记一下|忘[记掉了]",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"\b(?:not|never|no longer)\b|n['’]t\b|[不没]", re.IGNORECASE)


class Signals(NamedTuple):
    """What speaks for an echo. The first four are for each of a gist's terms that the request did not have."""

    value: float = 0.55
    code: float = 0.45
    word: float = 0.3
    common_word: float = 0.1
    speaks_of_user: float = 0.25
    attributed: float = 0.3
    asked_of_self: float = 0.15
    asked_about_it: float = 0.15
    nothing_else: float = 0.35
    meaning: float = 0.5


WEIGHTS = Signals()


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


def gists_in(text: str, at: datetime, *, is_models: bool = False, value: str = "") -> list[Gist]:
    """`value` is the object, if the text is a fact."""
    gists = []
    for clause in (text[start:end] for spans in _clauses(text) for start, end in spans):
        terms, is_personal = _terms(clause), bool(_FIRST_PERSON.search(clause) or _THE_USER.search(clause))
        is_personal = bool(_OF_THE_USER.search(clause)) if is_models and not _THE_USER.search(clause) else is_personal
        values = _values(clause) | (_values(f"is {value}") & terms)
        marks = values | (_specific(value) & terms or _specific(clause))
        is_question = asks(clause) and not _ASKS_TO_STORE.search(clause)
        if marks and (is_personal or len(terms) > 1) and not (is_question or is_filler(clause)):
            gists.append(Gist(clause.rstrip(".!。！"), at, terms, values, marks, is_personal, is_models))
    return gists


def gists_of(episode: Episode) -> list[Gist]:
    """Only notes and turns have any: tasks that are alike are separate errands."""
    is_models = episode.kind == "turn" and is_by_model(episode)
    return gists_in(episode.text, episode.at, is_models=is_models) if episode.kind in ("note", "turn") else []


def outdated_by(gists: Iterable[Gist], new: str) -> list[Gist]:
    """Those that the new text no longer says, marked by what has gone from them."""
    outdated = []
    clauses = [new[start:end] for spans in _clauses(new) for start, end in spans]
    for gist in gists:
        heir = max(clauses, key=lambda clause: (len(_terms(clause) & gist.terms), gist.text in clause), default="")
        if gone := gist.terms - _terms(heir):
            marks = gist.values & gone or gist.marks & gone or gone
            outdated.append(replace(gist, marks=marks, successors=_values(heir) - gist.terms))
        elif bool(_DENIAL.search(gist.text)) != bool(_DENIAL.search(heir)):
            outdated.append(gist)
    return outdated


class Echoes:
    """Those of some gists.

    Args:
        origins: The ids of the episodes in which they were said. The replies to those need share only a word.
        askers: The ids of the turns that are known to have had them stored.
    """

    def __init__(self, gists: Sequence[Gist], origins: Set[str] = frozenset(), askers: Set[str] = frozenset()) -> None:
        self.gists = gists
        self.origins = origins | askers
        self.askers = askers
        self.unshared: set[str] = set()
        """The gists' terms that nobody else has said, and that models seldom do."""
        self.nearness: Callable[[str, str], float] = lambda gist, text: 0
        """In meaning, from 0 to 1. It is asked only where words leave doubt."""
        self._by_mark: defaultdict[str, list[Gist]] = defaultdict(list)
        for gist in gists:
            for mark in gist.marks:
                self._by_mark[mark].append(gist)
        words = {word for gist in gists for word in words_of(gist.text) if _terms(word) & gist.marks}
        needles = {*(word[:_NEEDLE_LETTERS] for word in words), *(mark[:_NEEDLE_LETTERS] for mark in self._by_mark)}
        self._needles = re.compile("|".join(map(re.escape, needles)) if len(needles) <= _MOST_NEEDLES else "")

    def marks_in(self, text: str) -> frozenset[str]:
        """It is quick for a text that has none."""
        is_likely = self._by_mark and self._needles.search(text.casefold())
        return frozenset(_terms(text) & self._by_mark.keys()) if is_likely else frozenset()

    def cut(self, episode: Episode, request: Episode | None) -> tuple[Episode | None, list[str]]:
        """What is left of it, if anything, and what went. `request` is the turn before a model's."""
        gone: list[str] = []
        is_reply_to_it = bool(self.origins & {episode.id, episode.parent_id, request and request.id})
        asked = (request.request or request.text) if request else (episode.request or "") * (episode.kind == "task")

        def by_model(text: str | None) -> str | None:
            at, is_about_user = episode.ended_at or episode.at, episode.kind in ("note", "conversation")
            return without(text, lambda each: self.repeats(each, asked, at, is_reply_to_it, is_about_user), gone)

        def by_person(text: str | None) -> str | None:
            is_asker = bool(self.askers & {episode.id, episode.parent_id})
            return without(text, lambda each: self.asks_to_store(each, is_known=is_asker), gone)

        if episode.kind == "task":
            task = replace(episode, request=by_person(episode.request), answer=by_model(episode.answer))
            if not gone:
                return episode, gone
            texts = [*gone, *(gist.text for gist in self.gists)]
            steps = (
                replace(s, arguments=blanked(s.arguments, texts, ""), result=blanked(s.result, texts, ""))
                for s in task.steps
            )
            task = replace(task, steps=tuple(steps))
            return replace(task, text=derive_summary(task, task.answer)), gone
        if episode.kind == "practice":
            return episode, gone
        text = (by_model if episode.kind == "conversation" or is_by_model(episode) else by_person)(episode.text)
        if not (gone and text):
            return None if gone else episode, gone
        return replace(episode, text=text, request=episode.request and text.partition("\n")[0]), gone

    def repeats(
        self, sentence: str, request: str, at: datetime, is_reply_to_it: bool = False, is_about_user: bool = False
    ) -> bool:
        """Whether a model's sentence, in answer to `request`, says one of the gists again."""
        if not (gists := self._marked_in(sentence)):
            return False
        if is_reply_to_it:
            return True
        request = request[:_READ_CHARS]
        return any(self._weight(sentence, request, gist, at, is_about_user) >= 1 for gist in gists)

    def _weight(self, sentence: str, request: str, gist: Gist, at: datetime, is_about_user: bool) -> float:
        """Of the evidence that the model had the sentence from the gist. 1 is enough."""
        said, given = _terms(sentence), _terms(request)
        # A request that states it is its own source.
        if (gist.is_models and at < gist.at) or (_covers(given, gist) and not asks(request)):
            return 0
        if gist.values - said - given and (others := _values(sentence) - gist.terms):
            is_same_shape = len(said & gist.terms) >= len(gist.terms - gist.values) >= len(said - others) / 2
            if is_same_shape or others & given:
                return 0  # It is of another order, project or person.
        speaks_of_user = is_about_user or bool(_OF_THE_USER.search(sentence))
        is_asked_of_self = bool(_FIRST_PERSON.search(request) or _HERE.search(request))
        is_in_context = speaks_of_user or is_asked_of_self or not gist.is_personal
        if gist.text in sentence or (_covers(said, gist) and (speaks_of_user or not gist.is_personal)):
            return 1
        brought = (said & gist.terms) - given
        # A model's note, or an answer on the subject of another, has a worth of its own.
        if is_about_user or gist.is_models:
            return is_about_user and gist.values <= said and len(brought) >= max(2, len(gist.terms) / 2)
        is_general_question = asks(request) and not (is_in_context and (gist.is_personal or given & gist.terms))
        if (
            at < gist.at
            or not brought & gist.marks
            or (is_general_question and not (speaks_of_user or is_asked_of_self))
        ):
            return 0
        own = brought & self.unshared
        values = set(filter(_is_name, own & gist.values))
        weight = (
            WEIGHTS.value * min(len(values), 2)
            + WEIGHTS.code * any(_CODE.search(value) for value in values)
            + WEIGHTS.word * min(len(own - values), 3)
            + WEIGHTS.common_word * min(len(brought - own), 3)
            + WEIGHTS.speaks_of_user * speaks_of_user
            + WEIGHTS.attributed * bool(own & _terms(" ".join(_ATTRIBUTED.findall(sentence))))
            + WEIGHTS.asked_of_self * is_asked_of_self
            + WEIGHTS.asked_about_it * bool(given & gist.terms)
            + WEIGHTS.nothing_else * (len(_specific(sentence) - gist.terms - given) <= len(brought) // 2)
        )
        if is_in_context and 1 - WEIGHTS.meaning <= weight < 1:
            weight += WEIGHTS.meaning * self.nearness(gist.text, f"{request[:_ASKED_CHARS]} {sentence}")
        return weight

    def asks_to_store(self, sentence: str, *, is_known: bool = False) -> bool:
        """Whether a person's sentence is the one that had a gist stored, or asks to forget one."""
        if not (gists := self._marked_in(sentence)):
            return False
        said = _terms(sentence)
        if is_known:
            return not asks(sentence) or any(_covers(said, gist) for gist in gists)
        return bool(_ASKS_TO_STORE.search(sentence)) and any(_covers(said, gist) for gist in gists)

    def with_requests_blanked(self, text: str, blank: str) -> str:
        """With `blank` for the gists' own words, in each sentence that asks to store or forget one."""
        asking: list[str] = []
        without(text, self.asks_to_store, asking)
        for clause in asking:
            text = text.replace(clause, _PIECE.sub(lambda word: blank if self.marks_in(word[0]) else word[0], clause))
        return text

    def mention_in(self, text: str) -> str | None:
        """The first sentence that has one of a gist's names or numbers, or most of its words."""
        for sentence in (text[start:end] for start, end in sentence_spans(text)):
            said = _terms(sentence)
            for gist in self._marked_in(sentence):
                if any(map(_is_name, gist.values & gist.marks & said)) or _covers(said, gist):
                    return sentence
        return None

    def _marked_in(self, sentence: str) -> list[Gist]:
        gists = dict.fromkeys(gist for mark in self.marks_in(sentence) for gist in self._by_mark[mark])
        return [gist for gist in gists if not (gist.successors and gist.successors <= _terms(sentence))]


def without(text: str | None, is_gone: Callable[[str], bool], gone: list[str]) -> str | None:
    """Without the sentences and clauses that are, which are added to `gone`. None if no word is left."""
    pieces, end, count = [], 0, len(gone)
    for spans in _clauses(text := text or ""):
        clauses = [text[start:stop] for start, stop in spans]
        kept = [clause for clause in clauses if not is_gone(clause)]
        if kept != clauses:
            gone += [clause for clause in clauses if clause not in kept]
            rest = "; ".join(kept) + "." * bool(kept and kept[-1] != clauses[-1])
            pieces.append(text[end : spans[0][0]] + rest if kept else text[end : spans[0][0]].rstrip(" "))
            end = spans[-1][1]
    if len(gone) == count:
        return text or None
    left = "".join([*pieces, text[end:]]).strip()
    return left if _WORD.search(left) else None


def statements_in(text: str) -> list[str]:
    return [clause for spans in _clauses(text) for start, end in spans if not asks(clause := text[start:end])]


def blanked(value: Any, texts: Iterable[str], blank: str) -> Any:
    """A value of JSON, with `blank` wherever one of the texts stood in a string."""
    listed = "|".join(map(re.escape, sorted(set(texts), key=len, reverse=True))) or "(?!)"
    pattern = re.compile(f"(?<![A-Za-z0-9])(?:{listed})(?![A-Za-z0-9])")
    return reworded(value, lambda text: pattern.sub(blank, text))


def reworded(value: Any, reword: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: reworded(item, reword) for key, item in value.items()}
    if isinstance(value, list):
        return [reworded(item, reword) for item in value]
    return reword(value) if isinstance(value, str) else value


def _clauses(text: str) -> list[list[tuple[int, int]]]:
    """For each sentence, the spans of its parts that could stand alone."""
    sentences = []
    for start, end in sentence_spans(text):
        edges = [start, *(edge for each in _CLAUSE_BREAK.finditer(text, start, end) for edge in each.span()), end]
        sentences.append(list(zip(edges[::2], edges[1::2], strict=True)))
    return sentences


def _covers(said: Set[str], gist: Gist) -> bool:
    return len(said & gist.terms) >= _MOST_OF_IT * len(gist.terms) and gist.values <= said


def _is_name(value: str) -> bool:
    """A small number may be anything's."""
    return len(value) > _SMALL_NUMBER_DIGITS or not value.isdigit()


def _telling(text: str) -> list[str]:
    text = _ORDINAL.sub("", text)
    terms = terms_of(text if text.isascii() else _PERSONS.sub(" ", text), or_any=False)
    return [term for term in terms if is_telling(term) and term not in _FRAME]


def _roots(terms: Iterable[str]) -> frozenset[str]:
    """Shorter than stems, so that "allergy" is "allergic"."""
    return frozenset(term[:_ROOT_LETTERS] if term.isalpha() else term for term in terms)


def _terms(text: str) -> frozenset[str]:
    return _roots(_telling(text))


def _specific(text: str) -> frozenset[str]:
    return _roots(term for term in _telling(text) if not is_general(term))


def _values(sentence: str) -> frozenset[str]:
    return _terms(" ".join(_VALUE.findall(sentence)))
