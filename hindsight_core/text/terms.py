"""Splits text into search terms: stems, identifiers, and CJK characters and bigrams.

Stored entries hold these terms' hashes, so a change here needs a migration that rebuilds the index.
"""

import re
import zlib
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from hindsight_core import forks
from hindsight_core.model.search import Terms
from hindsight_core.text.scripts import UNSPACED
from hindsight_core.text.unicode import normalized

try:
    from Stemmer import Stemmer
except ImportError:  # The same stems in pure Python, for a Python that PyStemmer has no wheel for
    from snowballstemmer import stemmer as Stemmer

# Vowel signs of Indic scripts are marks, which \w leaves out.
_LETTER = f"(?:[^\\W_{UNSPACED}]|[\u0900-\u0dff])"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_PIECE = re.compile(f"[{UNSPACED}]+|{_LETTER}+(?:[_.@/-]{_LETTER}+)*|[{_EMOJI}]")
_ASCII_PIECE = re.compile("[A-Za-z0-9]+(?:[_.@/-][A-Za-z0-9]+)*")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_JOINT = re.compile("[_.@/-]|(?<=[a-z])(?=[A-Z])")
_ACCENTS = re.compile("[\u0300-\u036f]")
_CHINESE_PARTICLES = frozenset("的了吗呢吧啊呀哦嗯哇哈嘿是在和也都就很我你他她它们这那么个")
_CHINESE_STOP_WORDS = re.compile("为什么|什么|怎么样|怎么|如何|哪些|哪里|多少|可以|需要|一下|一个|一些")
_VAGUE_BIGRAM = re.compile(
    "[的了吗呢吧]|[一这那哪几][次个些种样]|时间|时候|问题|东西|事情|知道|觉得|应该|已经|还是|或者|因为|所以|如果|但是|没有|不是"
    "|进行|使用|通过|关于|方法|之后|之前|以后|非常|帮我|请问|我想|我要|任务|成功|失败|结果"
)
_LONGEST_CACHED = 64

_stemmer = Stemmer("english")
_stemmer_lock = forks.Lock()

STOP_WORDS = frozenset(
    """
    a about above after again all also am an and any are as at be because been before being between both but by can
    could d did didn do does doesn doing don during each for from further had has have having he her here hers herself
    him himself his how i if in into is isn it its itself just ll m me might more most my myself no nor not of on once
    only or other our ours ourselves over own please re s same shall she should so some such t than that the their
    theirs them themselves then there these they this those through to too until us ve very was wasn we were what when
    where which while who whom whose why will with would you your yours yourself
    """.split()  # noqa: SIM905
)

_IRREGULAR = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
    child:children choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven eat:ate,eaten
    fall:fell,fallen feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten
    get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard hold:held keep:kept know:knew,known
    lose:lost make:made man:men meet:met pay:paid person:people ride:rode,ridden run:ran say:said see:saw,seen
    sell:sold send:sent sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
    steal:stole,stolen swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth
    understand:understood wake:woke wear:wore,worn win:won woman:women write:wrote,written
"""
BASE_FORMS = {
    form: base for base, forms in (item.split(":") for item in _IRREGULAR.split()) for form in forms.split(",")
}


def terms_of(text: str, *, or_any: bool = True) -> list[str]:
    """The terms in order, with repeats. With `or_any`, a text of only stop words or symbols yields those."""
    if text.isascii():
        pieces = _ASCII_PIECE.findall(text)
    else:
        text = normalized("NFKC", text)
        pieces = _PIECE.findall(_CHINESE_STOP_WORDS.sub(" ", text))
    terms: list[str] = []
    for piece in pieces:
        terms += _cached_terms(piece) if len(piece) <= _LONGEST_CACHED else _piece_terms(piece)
    return terms if terms or not or_any else [piece.casefold() for piece in pieces] or text.split()


def is_lone_character(term: str) -> bool:
    return len(term) == 1 and bool(_UNSPACED.match(term))


def is_telling(term: str) -> bool:
    """Whether two texts that share this term are likely to share a topic."""
    return term.isascii() or not (is_lone_character(term) or _VAGUE_BIGRAM.search(term))


def hash_term(term: str) -> int:
    return zlib.crc32(term.encode("utf-8", "surrogatepass"))


def hash_terms(terms: Iterable[str]) -> Terms:
    return np.fromiter(map(hash_term, terms), dtype=np.uint32)


def short_hash(*parts: str) -> str:
    """Stored ids and keys are made of it."""
    return blake2b("\n".join(parts).encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()


def hash_label(label: str | None) -> int:
    """A positive 63-bit hash, or 0 for no label."""
    if label is None:
        return 0
    return int.from_bytes(blake2b(label.encode("utf-8", "surrogatepass"), digest_size=8).digest()) >> 1 or 1


def _piece_terms(piece: str) -> tuple[str, ...]:
    if _UNSPACED.match(piece):
        characters = [character for character in piece if character not in _CHINESE_PARTICLES]
        pairs = [piece[start : start + 2] for start in range(len(piece) - 1)]
        return (*characters, *(pair for pair in pairs if not _CHINESE_PARTICLES.issuperset(pair)))
    words = [_fold(word) for word in _JOINT.split(piece)]
    stems = [_stem(word) for word in words if word not in STOP_WORDS]
    return (*stems, _stem(_fold(piece))) if len(words) > 1 else tuple(stems)


_cached_terms = lru_cache(maxsize=50_000)(_piece_terms)


def _fold(word: str) -> str:
    return word.lower() if word.isascii() else _ACCENTS.sub("", normalized("NFD", word.casefold()))


def _stem(word: str) -> str:
    if not (word.isascii() and word.isalpha()):
        return word
    with _stemmer_lock:
        return str(_stemmer.stemWord(BASE_FORMS.get(word, word)))
