"""Blanks whatever in a lesson could be a name.

No rule can tell a name in lower case or in any script, so it goes the other way: what is not a known word is blanked.
"""

import re
from functools import lru_cache
from http import HTTPStatus
from itertools import groupby

from hindsight_core.episodic.error_signature import BLANK
from hindsight_core.semantic.lessons.vocabulary import UNSPACED_WORDS, is_also_a_name, is_known
from hindsight_core.text.scripts import UNSPACED
from hindsight_core.text.secrets.names import words_of

_MARKS = r"\s!-/:-@\[-`{-~…，。；：、（）！？“”‘’「」"
_LETTERS = f"[^{_MARKS}{UNSPACED}]+"
_WORD = re.compile(
    f"(?P<known>{'|'.join(UNSPACED_WORDS)}|\\[REDACTED\\]|\\b[A-Z]{{3}}-\\d{{5}}(?=:))"
    f"|[{UNSPACED}]|@?{_LETTERS}(?:[_.@/+'’-]+{_LETTERS})*"
)
# One known character between unknown ones is part of the name.
_BLANKS = re.compile(f"{BLANK}(?:(?:[ ,.'’·-]*|[{UNSPACED}]){BLANK})+")
_CLAUSE_START = re.compile(r"""(?:\A|[:.!?;(\[-])[\s"']*\Z""")
_STATUS_CODES = frozenset(str(status.value) for status in HTTPStatus)
_PARAMETER = re.compile("[a-z_][A-Za-z0-9_]*")


@lru_cache(maxsize=2_048)
def public_wording(wording: str, tool: str) -> str:
    """The words of the tool's own name count as known."""
    own = set(words_of(tool))
    words = list(_WORD.finditer(wording))
    hidden = [not (word["known"] or _is_plain(word[0], own)) for word in words]
    # "Will Smith", "12 Park Lane": a known word beside an unknown one, or beside another such, is part of the name.
    for run in _runs_like_names(words, hidden):
        capitals = [words[place][0] for place in run if words[place][0].istitle() and not _starts_clause(words[place])]
        is_in_a_sentence = run[0] > 0 and words[run[0] - 1][0].islower() and not words[run[0]][0].isdigit()
        is_name = any(hidden[place] for place in run) or any(map(is_also_a_name, capitals))
        is_name |= is_in_a_sentence and len(capitals) > 1
        if is_name and not _is_status(wording, words[run[0]]):
            for place in run:
                hidden[place] = True
    kept, copied_to = [], 0
    for word, is_hidden in zip(words, hidden, strict=True):
        if is_hidden:
            kept.append(wording[copied_to : word.start()] + BLANK)
            copied_to = word.end()
    return _BLANKS.sub(BLANK, "".join(kept) + wording[copied_to:])


def public_path(path: str, wording: str, tool: str) -> str:
    """A parameter's name is the developer's. A key inside an argument may be a user's, as may any odd-looking name."""
    parameter, _, inner = path.partition(".")
    hidden = set(words_of(wording)) - set(words_of(public_wording(wording, tool)))
    if not (_PARAMETER.fullmatch(parameter) and hidden.isdisjoint(words_of(parameter))):
        parameter = public_wording(parameter, tool)
    keys = [key if public_wording(key, tool) == key else BLANK for key in inner.split(".") if inner]
    return _BLANKS.sub(BLANK, ".".join([parameter, *keys]))


def _is_plain(word: str, own: set[str]) -> bool:
    if not word.isascii():
        return is_known(word)
    if word in _STATUS_CODES:
        return True
    parts = words_of(word)
    if "@" in word or not parts or (len(word) == 1 and word not in "aAI"):
        return False
    is_joined_name = len(parts) > 1 and all(map(is_also_a_name, parts)) and "'" not in word
    return not is_joined_name and all(part in own or is_known(part) for part in parts)


def _runs_like_names(words: list[re.Match[str]], hidden: list[bool]) -> list[list[int]]:
    """The places of neighbouring words of which each is unknown, a number, capitalised in mid-clause or also a name."""

    def is_like_a_name(place: int) -> bool:
        word = words[place]
        if word["known"] or not (hidden[place] or word[0].isascii()):
            return False
        is_capitalised = word[0].istitle() and not _starts_clause(word)
        return hidden[place] or word[0].isdigit() or is_capitalised or is_also_a_name(word[0])

    runs: list[list[int]] = []
    for is_alike, places in groupby(range(len(words)), is_like_a_name):
        for number, place in enumerate(places if is_alike else ()):
            if number == 0 or words[place].string[words[place - 1].end() : words[place].start()] != " ":
                runs.append([])
            runs[-1].append(place)
    return runs


def _starts_clause(word: re.Match[str]) -> bool:
    return bool(_CLAUSE_START.search(word.string[: word.start()]))


def _is_status(wording: str, word: re.Match[str]) -> bool:
    """Such as "425 Too Early"."""
    return word[0] in _STATUS_CODES and wording.startswith(HTTPStatus(int(word[0])).phrase, word.end() + 1)
