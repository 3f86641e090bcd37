"""What was said around an episode in its session: what it answers, what it led to, and whether it was corrected."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from hindsight_core.episodic.records import Episode, EpisodeHit, Key, key_of
from hindsight_core.episodic.speakers import is_by_model, users_words
from hindsight_core.episodic.table import EpisodeTable
from hindsight_core.model.scope import Scope
from hindsight_core.recall.context import leans_on
from hindsight_core.text.utterances import agrees, asks, corrects, is_filler, is_non_answer, subject_terms

_BEFORE, _AFTER = 4, 8
_MOST_OUTCOMES = 3
_LONGEST_ECHO = 200
_READ_CHARS = 600
_BARE_ANSWER = re.compile(r"[!-~]{1,60}(?: [!-~]{0,3}\d[!-~]{0,20})?|\w{1,4}\W?")


def words_of(episode: Episode) -> str:
    """What its author said: for a task, the request."""
    return (episode.request or "") if episode.kind == "task" else episode.text


def is_reply(episode: Episode) -> bool:
    return episode.kind == "turn" and is_by_model(episode)


def says_nothing(reply: str | None) -> bool:
    return not reply or is_filler(reply) or is_non_answer(reply)


@dataclass(frozen=True)
class Exchange:
    """An episode among its neighbours, in order. A task is a request and its reply in one."""

    episodes: Sequence[Episode]
    at: int

    @property
    def own(self) -> Episode:
        return self.episodes[self.at]

    def around(self, episode: Episode) -> "Exchange":
        return Exchange(self.episodes, self.episodes.index(episode))

    @property
    def request(self) -> Episode | None:
        """For a reply, what it replies to."""
        before = self.episodes[self.at - 1] if self.at else None
        return before if before and before.kind == "turn" and self._replies(self.at) else None

    @property
    def reply(self) -> Episode | None:
        after = self.at + 1
        is_there = self.own.kind == "turn" and after < len(self.episodes) and self._replies(after)
        return self.episodes[after] if is_there else None

    @property
    def is_echo(self) -> bool:
        """A reply that only says back what it was told: "Got it, you like spicy food"."""
        if not (is_reply(self.own) and len(self.own.text) <= _LONGEST_ECHO and (request := self.request)):
            return False
        said, told = subject_terms(self.own.text), subject_terms(request.text[:_READ_CHARS])
        return bool(said) and said <= told and not asks(request.text) and agrees(self.own.text)

    @cached_property
    def correction(self) -> Episode | None:
        """The user's message that says that this reply, or the reply to this request, was wrong."""
        after = self.at + (2 if self.reply else 1)
        return self.episodes[after] if after < len(self.episodes) and self._corrects(after) else None

    def background(self) -> list[Episode]:
        """What it cannot be understood without, nearest first."""
        at = self.at
        needed: list[Episode] = []
        if request := self.request:
            at -= 1
            asked = _subject(request)
            if len(asked - _subject(self.own)) <= len(asked) // 3 <= 1 and not self._leans(at):
                return []  # The reply has the words of its question.
            needed.append(request)
        if self._leans(at):
            needed.append(self.episodes[at - 1])
            while at and (self._replies(at) or self._leans(at)):
                at -= 1
            if self.episodes[at] not in needed:
                needed.append(self.episodes[at])
        return [episode for episode in needed if episode is request or not is_filler(words_of(episode))]

    def outcome(self) -> list[Episode]:
        """What it led to, latest first: how a question was settled, the task that was done, or a correction."""
        told: list[Episode] = []
        for at in range(self.at + 1, len(self.episodes)):
            episode = self.episodes[at]
            if is_reply(episode):
                if told and not says_nothing(episode.text):
                    told.append(episode)
            elif not self._follows_up(at):
                told += self._revisiting(at)
                break
            elif episode.kind == "task" or not is_filler(episode.text) or self._is_asked(at):
                # "No, leave it" is read with the question that it answers.
                before = self.episodes[at - 1]
                is_answered = self._is_asked(at) or (self._corrects(at) and not is_filler(self._reply_before(at)))
                if is_answered and before is not self.own and before not in told:
                    told.append(before)
                told.append(episode)
        last = told[-_MOST_OUTCOMES:]
        kept = [e for at, e in enumerate(self.episodes) if e in last or (e in told and self._is_decisive(at))]
        return kept[::-1]

    def _revisiting(self, start: int) -> list[Episode]:
        """After a task and some talk of other things, the next task may come back to it: "Cancel it after all"."""
        tasks = [at for at in range(start, len(self.episodes)) if self.episodes[at].kind == "task"]
        return [self.episodes[at] for at in tasks[:1] if self.own.kind == "task" and self._leans(at)]

    def _is_decisive(self, at: int) -> bool:
        return self.episodes[at].kind == "task" or self._corrects(at)

    def _replies(self, at: int) -> bool:
        """Between people, only an answer to a question counts."""
        episode, before = self.episodes[at], self.episodes[max(at - 1, 0)]
        if not at or is_reply(before) or is_reply(episode):
            return bool(at) and not is_reply(before)
        is_chat = episode.kind == before.kind == "turn" and episode.speaker != before.speaker
        return is_chat and asks(before.text)

    def _reply_before(self, at: int) -> str:
        before = self.episodes[at - 1] if at else None
        return "" if before is None else before.text if is_reply(before) else before.answer or ""

    def _is_asked(self, at: int) -> bool:
        return asks(reply := self._reply_before(at)) and not is_filler(reply)

    def _corrects(self, at: int) -> bool:
        episode, reply = self.episodes[at], self._reply_before(at)
        return bool(reply) and not is_reply(episode) and corrects(words_of(episode), reply)

    def _leans(self, at: int) -> bool:
        episode, reply = self.episodes[at], self._reply_before(at)
        return bool(reply) and not is_reply(episode) and (self._corrects(at) or leans_on(words_of(episode), reply))

    def _follows_up(self, at: int) -> bool:
        episode = self.episodes[at]
        if self._corrects(at) or (self._is_asked(at) and agrees(words_of(episode))):
            return True
        if episode.kind == "task":
            is_on_offer = self._is_asked(at) and bool(_subject(episode) & _subject(self.episodes[at - 1]))
            # As a day that was offered, or an address that was wanted, with no question mark.
            is_bare = is_reply(self.episodes[at - 1]) and _BARE_ANSWER.fullmatch(words_of(episode)) is not None
            return is_on_offer or is_bare or self._leans(at) or agrees(words_of(episode))
        # A further question adds to an answer, and leaves it standing.
        return self._leans(at) and not asks(episode.text)


class Exchanges:
    """Those of one recall. Each is read once, and many at a time."""

    def __init__(self, table: EpisodeTable) -> None:
        self._table = table
        self._known: dict[Key, Exchange] = {}
        self.positions: dict[Key, int] = {}
        """Of the turns, in their sessions."""

    def of(self, hits: Sequence[EpisodeHit]) -> list[Exchange]:
        self._read({key_of(hit): hit.episode for hit in hits if key_of(hit) not in self._known})
        return [self._known[key_of(hit)] for hit in hits]

    def corrected_among(self, keys: Sequence[Key]) -> set[Key]:
        """Those after which the user said that something was wrong."""
        self._read(stored := self._table.load(keys))
        return {key for key in stored if self._known[key].correction}

    def _read(self, unread: Mapping[Key, Episode]) -> None:
        for scope in {scope for scope, _ in unread}:
            episodes = [episode for (its_scope, _), episode in unread.items() if its_scope == scope]
            talk = [episode for episode in episodes if episode.session_id and episode.kind in ("turn", "task")]
            around = self._table.around(scope, [(episode, *_reach(episode, scope)) for episode in talk])
            for episode in episodes:
                filed = around.get(episode.id, [])
                self.positions |= {(scope, e.id): position for e, position in filed if position is not None}
                ids = [e.id for e, _ in filed]
                is_there = episode.id in ids
                exchange = (
                    Exchange([e for e, _ in filed], ids.index(episode.id)) if is_there else Exchange([episode], 0)
                )
                self._known[scope, episode.id] = exchange


def _reach(episode: Episode, scope: Scope) -> tuple[int, int]:
    """Between people, only a question and its answer are linked."""
    is_between_people = episode.kind == "turn" and not (
        episode.role or episode.parent_id or users_words(episode, scope)
    )
    return (1, 1) if is_between_people and not is_by_model(episode) else (_BEFORE, _AFTER)


def _subject(episode: Episode) -> set[str]:
    return subject_terms(f"{words_of(episode)[:_READ_CHARS]} {(episode.answer or '')[:_READ_CHARS]}")
