"""A peer used as an agent's memory: it searches with the request, and its best hits fill the prompt's budget."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.contenders import Contender, Item, LangGraphInMemory, Mem0
from hindsight_core.text.sizes import estimate_tokens, one_line

# More lines than 1,000 tokens can hold.
_HITS = 200
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


class Said(NamedTuple):
    speaker: str
    text: str
    at: datetime


class _Mem0WithoutThreshold(Mem0):
    """Its default would leave some of the budget unused."""

    threshold = 0.0


PEERS: dict[str, type[Contender]] = {"InMemoryStore": LangGraphInMemory, "mem0": _Mem0WithoutThreshold}


class PeerMemory:
    def __init__(self, peer: Contender, max_tokens: int) -> None:
        self._peer, self._max_tokens = peer, max_tokens
        self._dates: dict[str, datetime] = {}

    def store(self, turns: Iterable[Said]) -> None:
        """A text that comes again only gets the new date, so that repeats do not crowd the prompt."""
        dates = {f"{speaker}: {text}": at for speaker, text, at in turns}
        self._peer.add([Item("user", text, text) for text in dates if text not in self._dates])
        self._dates |= dates

    def prompt(self, request: str) -> str:
        """A hit that is too long for the room left gives way to the next."""
        prompt = ""
        for text in self._peer.search("user", request, _HITS):
            line = f"{self._dates[text]:%Y-%m-%d} {one_line(text)}"
            if estimate_tokens(longer := f"{prompt}\n{line}".lstrip()) <= self._max_tokens:
                prompt = longer
        return prompt


@contextmanager
def open_peer(name: str, embedder: Any, max_tokens: int) -> Iterator[PeerMemory]:
    with tempfile.TemporaryDirectory() as folder:
        yield PeerMemory(PEERS[name](Path(folder), embedder, one_user=True), max_tokens)


def _users_turns(turns: Sequence[Said]) -> list[Said]:
    return [turn for turn in turns if turn.speaker not in ("assistant", "tool")]


def _users_sentences(turns: Sequence[Said]) -> list[Said]:
    return [
        turn._replace(text=sentence)
        for turn in _users_turns(turns)
        for sentence in _SENTENCE_END.split(turn.text)
        if sentence.strip()
    ]


CHAT_PARTS = {"all-turns": list, "user-turns": _users_turns, "user-sentences": _users_sentences}
