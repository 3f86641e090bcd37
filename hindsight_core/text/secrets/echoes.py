"""Finds secrets that were recognised in one place wherever else they turn up, as in a tool's error."""

import json
from collections.abc import Iterator
from urllib.parse import quote

from hindsight_core.text.secrets.names import word_set
from hindsight_core.text.secrets.values import Span, is_ordinary_word

_SHORTEST = 6
# A longer secret is looked for in pieces, which bounds the work at each place and finds it when cut short too.
_PIECE_CHARS = 64
_FEW = 50
# Default passwords. They protect nothing, and blanking them would ruin every other sentence that has the word.
_EVERYDAY = word_set(
    """
    password passwd secret changeme default example sample testing admin administrator manager system server service
    master public private welcome letmein qwerty database postgres postgresql mariadb mongodb oracle sqlite elastic
    elasticsearch rabbitmq cassandra clickhouse influxdb grafana jenkins docker ubuntu debian vagrant raspberry airflow
    keycloak wordpress django python tomcat minioadmin localhost develop developer development production staging
    backup support monitor operator
    """
)


class Echoes:
    """It holds the secrets themselves, so it is never stored. Threads may share it."""

    def __init__(self) -> None:
        self._pieces: set[str] = set()
        self._lengths: dict[str, set[int]] = {}

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def add(self, secret: str) -> None:
        if len(secret) < _SHORTEST or secret.lower() in _EVERYDAY or (secret.isalpha() and _is_short_word(secret)):
            return
        for form in {secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")}:
            for start in range(0, len(form), _PIECE_CHARS):
                piece = form[start : start + _PIECE_CHARS] if start + _PIECE_CHARS < len(form) else form[-_PIECE_CHARS:]
                self._pieces.add(piece)
                self._lengths.setdefault(piece[:_SHORTEST], set()).add(len(piece))

    def find(self, text: str) -> Iterator[Span]:
        for start in self._starts(text):
            for length in tuple(self._lengths[text[start : start + _SHORTEST]]):
                piece = text[start : start + length]
                if piece in self._pieces and not _is_part_of_a_word(text, start, piece):
                    yield start, start + len(piece)

    def _starts(self, text: str) -> Iterator[int]:
        if len(self._lengths) > _FEW:
            yield from (at for at in range(len(text)) if text[at : at + _SHORTEST] in self._lengths)
            return
        for opening in list(self._lengths):
            at = -1
            while (at := text.find(opening, at + 1)) >= 0:
                yield at


def _is_short_word(secret: str) -> bool:
    return len(secret) < 12 and is_ordinary_word(secret)


def _is_part_of_a_word(text: str, start: int, piece: str) -> bool:
    """A PIN inside a longer number, or a word inside a longer word, is chance."""
    around = text[max(start - 1, 0) : start] + text[start + len(piece) : start + len(piece) + 1]
    is_alike = str.isdigit if piece.isdigit() else str.isalpha
    return len(piece) < 12 and is_alike(piece) and any(is_alike(other) and other.isascii() for other in around)
