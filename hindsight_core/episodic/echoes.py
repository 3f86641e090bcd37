"""Tells, by its words, whether a sentence repeats a memory, and cuts such sentences out of episodes.

A model's sentence is cut on fair evidence, since losing one costs little. A person's is cut only if it asked to store
the memory. Whatever else comes near is for the caller to report.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence, Set
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from typing import Any, NamedTuple

from hindsight_core.episodic.gists import (
    ASKS_TO_STORE,
    FIRST_PERSON,
    OF_THE_USER,
    Gist,
    clauses_in,
    covers,
    is_name,
    is_of_another,
    roots_in,
    specific_in,
    values_in,
)
from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.speakers import is_by_model
from hindsight_core.episodic.summary import derive_summary
from hindsight_core.text.sentences import sentence_spans
from hindsight_core.text.utterances import asks, words_of

_NEEDLE_LETTERS, _MOST_NEEDLES = 3, 200
_READ_CHARS, _ASKED_CHARS = 2_000, 200
_FEW_TERMS = 6
_MOST_SHARING, _MOST_WEIGHED = 30, 8
_MOST_OTHER_TERMS = 2
_LISTED_WORDS = 2
_LEANS_BACK = re.compile(r"(?:It|Its|They|Their)\b")
_CODE = re.compile(r"(?!(?:19|20)\d\d\Z)\A\D*\d{4}")
_MEASURE = re.compile(r"(?<![\w.,])(\d[\d.,]*+) ?([^\W\d]+)")
_WORD = re.compile(r"\w")
_PIECE = re.compile(r"\w+(?:[.@/-]\w+)*")
_HERE = re.compile(r"\b(?:here|nearby|local)\b|这里|附近", re.IGNORECASE)
_ATTRIBUTED = re.compile(r"\b(?:your|you(?:['’]re| are| have)(?: an?| in| on| at)?|dein\w*|tus?) (\w+)", re.IGNORECASE)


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
        words = {word for gist in gists for word in words_of(gist.text) if roots_in(word) & gist.marks}
        needles = {*(word[:_NEEDLE_LETTERS] for word in words), *(mark[:_NEEDLE_LETTERS] for mark in self._by_mark)}
        self._needles = re.compile("|".join(map(re.escape, needles)) if len(needles) <= _MOST_NEEDLES else "")

    def marks_in(self, text: str) -> frozenset[str]:
        """It is quick for a text that has none."""
        is_likely = self._by_mark and self._needles.search(text.casefold())
        return frozenset(roots_in(text) & self._by_mark.keys()) if is_likely else frozenset()

    def cut(self, episode: Episode, request: Episode | None) -> tuple[Episode | None, list[str]]:
        """What is left of it, if anything, and what went. `request` is the turn before a model's."""
        gone: list[str] = []
        is_reply_to_it = bool(self.origins & {episode.id, episode.parent_id, request and request.id})
        asked = (request.request or request.text) if request else (episode.request or "") * (episode.kind == "task")

        def by_model(text: str | None) -> str | None:
            at, is_about_user = episode.ended_at or episode.at, episode.kind in ("note", "conversation")
            follows_an_echo = False

            def is_gone(clause: str) -> bool:
                """What began with "It" would now seem to be about something else."""
                nonlocal follows_an_echo
                leans = follows_an_echo and not is_about_user and bool(_LEANS_BACK.match(clause))
                follows_an_echo = self.repeats(clause, asked, at, is_reply_to_it, is_about_user)
                return follows_an_echo or leans

            return without(text, is_gone, gone)

        def by_person(text: str | None) -> str | None:
            asking = self._requests_in(text or "", is_known=bool(self.askers & {episode.id, episode.parent_id}))
            for clause, next_one in _leaned_on(text or "", asking):
                text = (text or "").replace(clause, self._hollowed(clause, len(words_of(next_one)) <= _LISTED_WORDS))
                gone.append(clause)
            return without(text, asking.__contains__, gone, finely=True)

        if episode.kind == "task":
            task = replace(episode, request=by_person(episode.request), answer=by_model(episode.answer))
            if not gone:
                return episode, gone

            return with_steps_reworded(task, lambda text: blanked(text, [*gone, *self.quoted_in(text)], "")), gone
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
        if not (gists := [gist for gist in self._marked_in(sentence) if not gist.until or at <= gist.until]):
            return False
        marks = self.marks_in(sentence)
        if is_reply_to_it and (len(marks) > 1 or any(marks & gist.values for gist in gists) or marks & self.unshared):
            return True
        request = request[:_READ_CHARS]
        return any(self._weight(sentence, request, gist, at, is_about_user) >= 1 for gist in gists)

    def _weight(self, sentence: str, request: str, gist: Gist, at: datetime, is_about_user: bool) -> float:
        """Of the evidence that the model had the sentence from the gist. 1 is enough."""
        said, given = roots_in(sentence), roots_in(request)
        # A request that states it is its own source.
        if (gist.is_models and at < gist.at) or (covers(given, gist) and not asks(request)):
            return 0
        naming = gist.values if gist.is_personal else gist.marks
        if naming - said - given and (others := values_in(sentence) - gist.terms):
            is_same_shape = len(said & gist.terms) >= len(gist.terms - gist.values) >= len(said - others) / 2
            if (is_same_shape and gist.values - said - given) or others & given:
                return 0  # It is of another order, project or person.
        speaks_of_user = is_about_user or bool(OF_THE_USER.search(sentence))
        is_asked_of_self = bool(FIRST_PERSON.search(request) or _HERE.search(request))
        is_in_context = speaks_of_user or is_asked_of_self or not gist.is_personal
        attributed = roots_in(" ".join(_ATTRIBUTED.findall(sentence)))
        is_whole = covers(said, gist) and (len(gist.terms) > 1 or gist.values or gist.terms <= attributed)
        if gist.text in sentence or (is_whole and (speaks_of_user or not gist.is_personal)):
            return 1
        brought = (said & gist.terms) - given
        if at >= gist.at and _has_its_measure(sentence, request, gist):
            return 1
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
        values = set(filter(is_name, own & gist.values))
        is_attributed = bool(own & attributed)
        if len(brought) == 1 and len(gist.terms) > _FEW_TERMS and not (values or is_attributed):
            return 0
        weight = (
            WEIGHTS.value * min(len(values), 2)
            + WEIGHTS.code * any(_CODE.search(value) for value in values)
            + WEIGHTS.word * min(len(own - values), 3)
            + WEIGHTS.common_word * min(len(brought - own), 3)
            + WEIGHTS.speaks_of_user * speaks_of_user
            + WEIGHTS.attributed * is_attributed
            + WEIGHTS.asked_of_self * is_asked_of_self
            + WEIGHTS.asked_about_it * bool(given & gist.terms)
            + WEIGHTS.nothing_else * (bool(own) and len(specific_in(sentence) - gist.terms) <= len(brought) // 2)
        )
        if is_in_context and 1 - WEIGHTS.meaning <= weight < 1:
            weight += WEIGHTS.meaning * self.nearness(gist.text, f"{request[:_ASKED_CHARS]} {sentence}")
        return weight

    def quoted_in(self, text: str) -> set[str]:
        """The gists that stand in it to the letter."""
        sentences = (text[start:end] for start, end in sentence_spans(text)) if self.marks_in(text) else ()
        return {gist.text for sentence in sentences for gist in self._marked_in(sentence) if gist.text in sentence}

    def _requests_in(self, text: str, *, is_known: bool) -> set[str]:
        """The parts of a person's message that had a gist stored, or ask to forget one, and say little else.

        Args:
            is_known: Whether the message is known to have had one stored, in whatever words.
        """
        asking, likeliest = set(), list[tuple[int, str]]()
        for spans in clauses_in(text, finely=True) if self.marks_in(text) else ():
            sentence = text[spans[0][0] : spans[-1][1]]
            gists, has_cue = self._marked_in(sentence), bool(ASKS_TO_STORE.search(sentence))
            whole = [gist for gist in gists if covers(roots_in(sentence), gist)]
            if not (is_known and (whole or not asks(sentence))):
                gists = [gist for gist in whole if has_cue and not gist.until]
            for part in (text[start:end] for start, end in spans):
                for gist in (gist for gist in gists if roots_in(part) & gist.marks and not is_of_another(part, [gist])):
                    others = len(specific_in(part) - gist.terms)
                    if not others or (covers(roots_in(part), gist) and others <= _MOST_OTHER_TERMS + has_cue):
                        asking.add(part)
                    elif is_known and others < _MOST_OTHER_TERMS + has_cue:
                        likeliest.append((others, part))
        return asking or {part for _, part in sorted(likeliest)[:1]}

    def _hollowed(self, clause: str, begins_a_list: bool) -> str:
        """Without the gists' own words. Those that lead into a list, as "allergic to" does, serve the rest too."""
        words = list(_PIECE.finditer(clause))
        marked = [at for at, word in enumerate(words) if self.marks_in(word[0])] or [0, len(words) - 1]
        first = max(at for at in marked if at - 1 not in marked) if begins_a_list else marked[0]
        return clause[: words[first].start()] + "…" + clause[words[marked[-1]].end() :]

    def with_marks_blanked(self, text: str, blank: str) -> str:
        return _PIECE.sub(lambda word: blank if self.marks_in(word[0]) else word[0], text)

    def with_requests_blanked(self, text: str, blank: str) -> str:
        """With `blank` for the gists' own words, in each sentence that asks to store or forget one."""
        for clause in self._requests_in(text, is_known=False):
            text = text.replace(clause, self.with_marks_blanked(clause, blank))
        return text

    def mention_in(self, text: str) -> str | None:
        """The first sentence that has one of a gist's names or numbers, or most of its words."""
        for sentence in (text[start:end] for start, end in sentence_spans(text)):
            said = roots_in(sentence)
            for gist in self._marked_in(sentence):
                names = set(filter(is_name, gist.values & gist.marks)) or gist.values & gist.marks
                if names & said or covers(said, gist):
                    return sentence
        return None

    def _marked_in(self, sentence: str) -> list[Gist]:
        """The likeliest. Among thousands of gists, a mark that most of them have tells none from the rest."""
        marks = sorted(self.marks_in(sentence))
        shared = Counter(gist for mark in marks for gist in self._by_mark[mark][:_MOST_SHARING])
        gists = (gist for gist, _ in shared.most_common(_MOST_WEIGHED))
        return [gist for gist in gists if not (gist.successors and gist.successors <= roots_in(sentence))]


def _has_its_measure(sentence: str, request: str, gist: Gist) -> bool:
    """A small number may be anything's, but not with its unit and the name of what was measured."""
    new = {*_MEASURE.findall(gist.text)} & {*_MEASURE.findall(sentence)} - {*_MEASURE.findall(request)}
    measures = roots_in(" ".join(map(" ".join, new)))
    beside = roots_in(sentence) & gist.terms - measures
    return bool(measures & gist.marks) and len(beside) > 1 and bool(beside & gist.values or not gist.is_personal)


def _leaned_on(text: str, going: Set[str]) -> list[tuple[str, str]]:
    """Each of those clauses that opens a sentence, with the next one if that stays and could not stand alone."""
    if not going:
        return []
    whole = {start for spans in clauses_in(text) for start, _ in spans}
    pairs = (pair for spans in clauses_in(text, finely=True) for pair in pairwise(spans))
    leaning = (
        (text[slice(*one)], text[slice(*other)]) for one, other in pairs if one[0] in whole and other[0] not in whole
    )
    return [(one, other) for one, other in leaning if one in going and other not in going]


def without(text: str | None, is_gone: Callable[[str], bool], gone: list[str], *, finely: bool = False) -> str | None:
    """Without the sentences and clauses that are, which are added to `gone`. None if no word is left."""
    pieces, end, count = [], 0, len(gone)
    for spans in clauses_in(text := text or "", finely=finely):
        fates = [is_gone(text[start:stop]) for start, stop in spans]
        if any(fates):
            gone += [text[start:stop] for (start, stop), goes in zip(spans, fates, strict=True) if goes]
            kept = [at for at, goes in enumerate(fates) if not goes]
            # Each keeps the word that joined it to the one before.
            rest = "".join(text[spans[at - 1][1] if at != kept[0] else spans[at][0] : spans[at][1]] for at in kept)
            rest += "." * bool(kept and fates[-1])
            pieces.append(text[end : spans[0][0]] + rest if kept else text[end : spans[0][0]].rstrip(" "))
            end = spans[-1][1]
    if len(gone) == count:
        return text or None
    left = "".join([*pieces, text[end:]]).strip()
    return left if _WORD.search(left) else None


def blanked(text: str, parts: Collection[str], blank: str) -> str:
    """With `blank` wherever one of the parts stood whole."""
    listed = "|".join(map(re.escape, sorted({part for part in parts if part in text}, key=len, reverse=True)))
    return re.sub(f"(?<![A-Za-z0-9])(?:{listed})(?![A-Za-z0-9])", blank, text) if listed else text


def with_steps_reworded(task: Episode, reword: Callable[[str], str]) -> Episode:
    steps = (
        replace(step, **{name: reworded(getattr(step, name), reword) for name in ("arguments", "result", "error")})
        for step in task.steps
    )
    task = replace(task, steps=tuple(steps))
    return replace(task, text=derive_summary(task, task.answer))


def reworded(value: Any, reword: Callable[[str], str]) -> Any:
    """A value of JSON, with each of its strings reworded."""
    if isinstance(value, dict):
        return {key: reworded(item, reword) for key, item in value.items()}
    if isinstance(value, list):
        return [reworded(item, reword) for item in value]
    return reword(value) if isinstance(value, str) else value
