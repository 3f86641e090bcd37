"""When two names are one entity."""

import re
import unicodedata
from hashlib import blake2b

from hindsight_core.text.scripts import UNSPACED, count_unspaced

# A word keeps the signs that tell C from C++ and C#. Unspaced characters and symbols each stand alone.
_WORD = re.compile(
    f"[{UNSPACED}]|(?:[^\\W_{UNSPACED}]|[\u0900-\u0dff])+(?:\\+\\+?(?!\\w)|#(?!\\w))?|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_ACCENTS = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
# Postgres cannot index much longer keys.
_LONGEST_KEY = 150
_THIRD_PERSON = {"am": "is", "are": "is", "have": "has"}

FIRST_PERSON = frozenset(["i", "me", "my", "mine", "myself", "我"])
THE_USER = FIRST_PERSON - {"mine"} | {"user", "the user", "用 户"}
"""The keys that stand for the scope's user."""


def fold(text: str) -> str:
    """Without differences of case, width, accent or spacing."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    return " ".join(text.casefold().split())


def words_of(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def key_of(name: str) -> str:
    """The name's words, folded, with one space between each two."""
    key = " ".join(words_of(name)) or fold(name)
    return key if len(key) <= _LONGEST_KEY else digest(key)


def third_person(relation_key: str) -> str:
    verb, space, rest = relation_key.partition(" ")
    return _THIRD_PERSON.get(verb, verb + "s") + space + rest


def topic_of(subject: str) -> str | None:
    """The key of "Friday night" for "Friday night failures", but nothing for a name such as "New York Times"."""
    if count_unspaced(subject[-1:]):
        topic = subject.rpartition("的")[0] or (subject[:-2] if len(subject) >= 4 else "")
    else:
        topic, _, last = subject.replace("_", " ").rpartition(" ")
        if not (last.isalpha() and last.islower()):
            return None
    return key_of(topic) if topic.strip() else None


def digest(*parts: str) -> str:
    return blake2b("\n".join(parts).encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()
