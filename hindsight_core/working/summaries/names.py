"""Picks out of text what an agent may have to repeat exactly: paths, addresses, names from code, and ids."""

import re

_LONGEST = 120
_PIECE = re.compile(r"https?://[^\s\"'<>()\[\]{},\\`]+|[\w.@/~-]+", re.ASCII)
_PATH = re.compile(r"://|/.*\.\w{1,8}$|^[~.]{0,2}/[\w.@-]+/|\w/[\w.@-]+/\w|\w@\w.*\.\w")
_FILE = re.compile(r"[\w.-]*[A-Za-z][\w-]\.[a-z][a-z0-9]{0,3}")
_NAME = re.compile(r"[a-z][A-Z]|[A-Za-z\d]_[A-Za-z\d]|[A-Za-z]-?\d|\d[A-Za-z]|\d{4}")
_MEASURE = re.compile(r"\d{1,3}[A-Za-z]{1,3}")


def names_in(text: str) -> list[str]:
    """Each name once, in order."""
    names = []
    for found in dict.fromkeys(_PIECE.findall(text)):
        piece = found.rstrip(".-:;")
        if not 4 <= len(piece) <= _LONGEST:
            continue
        if _PATH.search(piece):
            names.append(piece)
        elif _FILE.fullmatch(piece) and not _NAME.search(piece.rpartition(".")[2]):
            names.append(piece.lstrip(".-"))
        else:
            words = (word.strip("-") for word in re.split("[./@~]", piece))
            names += [word for word in words if len(word) >= 4 and _NAME.search(word) and not _MEASURE.fullmatch(word)]
    return list(dict.fromkeys(names))
