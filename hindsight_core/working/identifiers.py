"""Picks out of text what an agent may have to repeat exactly: paths, addresses, names from code, and ids."""

import re

_SHORTEST, _LONGEST = 4, 120
_PIECE = re.compile(rf"https?://[^\s\"'<>()\[\]{{}},\\`]+|[\w.@/~-]{{{_SHORTEST},}}", re.ASCII)
_PLACE = re.compile(r"://|/.*\.\w{1,8}$|^[~.]{0,2}/[\w.@-]+/|\w/[\w.@-]+/\w|\w@\w.*\.\w")
# Without a folder, only its ending tells `notes.md` from `items.map`.
_FILE = re.compile(
    r"\w\.(?:py|ipynb|[cm]?[jt]sx?|jsonl?|md|rst|txt|ya?ml|toml|ini|cfg|conf|lock|html?|s?css|vue|xml|[ct]sv|sql|db"
    r"|sh|c|h|[ch]pp|cc|cs|go|rs|rb|php|java|kt|swift|pdf|docx?|xlsx?|pptx?|png|jpe?g|svg|zip|gz|com|org|net|io)$"
)
_NAME = re.compile(r"[a-z][A-Z]|[A-Za-z\d]_[A-Za-z\d]|[A-Za-z]-?\d|\d[A-Za-z]|\d{4}|^(?=.*[A-Z]{6}).{6}$")
_QUANTITY = re.compile(r"\d{1,3}[A-Za-z]{1,2}")
_GUESSABLE = re.compile(r"_*[A-Za-z][a-z]*(?:[A-Z][a-z]*|_[a-z]+)|[A-Z]+(?:_[A-Z]+)?|\d{4}|[\d-]{10}T\d\d")
_VERSION = re.compile(r"v?\d+(?:\.\d+){2,3}")
_COLOUR_CODE = re.compile(r"(?:\x1b|\\(?:x1b|033|e|u001b))\[[\d;]*m")
# It starts with the rare character, so that the engine skips to it.
_SIGN_OF_A_NAME = re.compile(
    r"[\d_./@A-Z](?:(?<=\d{4})|(?<=[A-Za-z]\d)|(?<=[A-Za-z]-\d)|(?<=\d)[A-Za-z]{3}|(?<=[a-z][A-Z])|(?<=[A-Z]{6})"
    r"|(?<=\w[_./@])\w[\w.])",
    re.ASCII,
)
_JOINT = re.compile("[./@~]")


def names_in(text: str) -> list[str]:
    """Each name once, in order."""
    names = []
    for found in dict.fromkeys(_PIECE.findall(_COLOUR_CODE.sub(" ", text))):
        piece = found.rstrip(".-:;")
        if len(piece) > _LONGEST:
            continue
        if is_place(piece) or _VERSION.fullmatch(piece):
            names.append(piece)
        else:
            words = (word.strip("-") for word in _JOINT.split(piece))
            names += [w for w in words if len(w) >= _SHORTEST and _NAME.search(w) and not _QUANTITY.fullmatch(w)]
    return list(dict.fromkeys(names))


def may_have_names(text: str) -> bool:
    """Far quicker than `names_in`. It seldom misses one, and passes little else."""
    return _SIGN_OF_A_NAME.search(text) is not None


def is_place(name: str) -> bool:
    """A path, a file, a URL or an e-mail address."""
    return bool(_PLACE.search(name) or _FILE.search(name))


def is_guessable(name: str) -> bool:
    """A model can come up with `created_at`, `toString` or a year again by itself."""
    return bool(_GUESSABLE.fullmatch(name))
