"""Tells English from the other languages in Latin script, by the small words that nearly every sentence has."""

import re
from collections.abc import Sequence, Set
from functools import cache
from typing import NamedTuple

from hindsight_core.text.terms import STOP_WORDS, terms_of


class _Words(NamedTuple):
    own: str
    shared: str
    """Those that English text has too, and that so prove nothing by themselves."""


_SMALL_WORDS = {
    "German": _Words(
        """aber alle alles als auch auf aus bei beim bis bitte brauche das dass dein deine dem denn der des diese diesem
        diesen dieser dieses doch dort durch ein eine einem einen einer eines etwas für gibt habe haben hast hatte
        hatten ich ihm ihn ihnen ihr ihre immer ist jeden kann kannst kein keine können mal mein meine meinem
        meinen meiner meines mich mir möchte muss nach nicht noch nur oder ohne schon sehr sein seine seit sich sie sind
        soll über und uns unser unsere unserem unseren unserer viel viele vom von vor wann waren warum welche welchem
        welchen welcher welches wem wenn wer werden wie wir wird wo woher wohin worüber wurde zu zum zur""",
        "am an bin da den die du er es hat im in man mit so um war was wen will",
    ),
    "Spanish": _Words(
        """al algo aquí cada cómo cuál cuáles cuando cuándo cuánta cuántas cuánto cuántos cual cuanto cuantos del desde
        donde dónde el él ella en entre eres es esa ese eso esta está están estas este esto estos estoy fue hace hasta
        hemos hice hicimos la las le les lo los más mi mí mis mucho muy necesito nos nuestra nuestro para pero por
        porque puede puedes puedo que qué quien quién quiero se ser sí sobre su sus también te tenemos tengo tiene
        todo todos tu tus un una unas uno unos ya""",
        "a como con de era ha han hay he me no o si sin son soy y yo",
    ),
    "French": _Words(
        """aux avais avait avec avez avons ce ces cet cette chez combien dans des dois du elle en es est et étais était
        été être faire fait faut il ils je la le les leur mais mes moi ne nos notre nous où ou pas peut peux pourquoi
        qu quand que quel quelle quelles quels qui quoi sa se ses soir sont suis sur très tu un une votre
        vous""",
        "a à ai as au c comment d de j l m ma me mon n on par plus pour s son t ton y",
    ),
    "Italian": _Words(
        """abbiamo agli alla alle anche che chi ci cosa dal dalla degli dei del della delle devo di è fatto gli il la le
        lo mia mie miei mio molto nel nella noi nostra nostro perché più posso qual quale quali quando quanti quanto
        questa questo sei siamo sono su sua sul sulla suo tra tutti un una uno""",
        "a ad ai al come con da dove e era fa ha hai ho i in l ma mi non o per se si",
    ),
    "Portuguese": _Words(
        """ao aos às das é ela ele em essa esse esta está este estou eu fiz fizemos foi há isso mais meu meus minha
        minhas muito na não nas nos nós nossa nosso onde os para pela pelo por porque posso quais qual quando quantas
        quanto quantos que quem são se seu sobre sou sua tem tenho uma você""",
        "a à as com como da de do dos e mas me no o ou um",
    ),
    "Dutch": _Words(
        """aan bij dat deze dit een en geen heb hebben heeft het hij hoe hoeveel ik jij kan maar mij mijn moet naar
        niet nog onze ook uit voor waar waarom wanneer wat welk welke wie wij wordt ze zijn""",
        "ben de die er had in is je me met of om op over te van was we",
    ),
    "Swedish, Danish or Norwegian": _Words(
        """är att av det ett för från gjorde har hur hva hvad hvem hvilken hvor hvordan ikke inte jag jeg meg mig mina
        när når och og på som til vad vem vilken vår""",
        "at de den du en er et for i kan med min mitt om till var vi",
    ),
    "Polish": _Words(
        """ale czy dla gdzie ile jak jaka jaki jakie jest jestem kiedy kto która który mnie moja moje mój mojej mojego
        nie od oraz są się że""",
        "a co do i ma mam mi na o po to w z za",
    ),
    "Turkish": _Words(
        """bana benim bir bu çok daha değil hangi için ile kaç mı mü nasıl neden nedir nerede neresi şu ve""",
        "ben da de mi mu ne o var",
    ),
    "Indonesian": _Words(
        """adalah akan aku apa bagaimana berapa dari dengan di ini itu kami kapan ke kita saya siapa sudah tidak untuk
        yang""",
        "ada dan mana pada",
    ),
}
_OWN = {language: frozenset(words.own.split()) for language, words in _SMALL_WORDS.items()}
_ALL = {language: frozenset(" ".join(words).split()) for language, words in _SMALL_WORDS.items()}
_ANY_OWN = frozenset[str]().union(*_OWN.values())
_WORD = re.compile(r"(?<![\w/@.])[^\W\d_]+(?![\w/@]|\.\w)")
# A name, as in "Los Angeles weather?", would go on in capitals.
_QUESTION = re.compile(r"(\w+) [a-z].*\?")
_SAMPLE_CHARS = 1_000
_LEAST_SMALL_SHARE = 0.12


def foreign_language(text: str) -> str | None:
    """None for English, and for text that is too short to tell, such as "Los Angeles weather"."""
    words = set(_WORD.findall(text[:_SAMPLE_CHARS].lower()))
    if words.isdisjoint(_ANY_OWN):
        return None
    language = max(_ALL, key=lambda name: _evidence(words, name))
    small = len(words & _ALL[language])
    opening = _QUESTION.fullmatch(text[:_SAMPLE_CHARS].strip())
    has_other_sign = not text.isascii() or bool(opening and opening[1].lower() in _OWN[language])
    is_plain = small + has_other_sign > 1 and small >= _LEAST_SMALL_SHARE * len(words)
    return language if is_plain and _lead(words, language) > 0 else None


def likeliest_of(languages: Sequence[str], words: Set[str], hinted: Set[str]) -> str | None:
    """Which of these the words are in, if any. `hinted` are those of which the caller has seen a telling word."""
    if not languages:
        return None
    language = max(languages, key=lambda name: _evidence(words, name) + 2 * (name in hinted))
    if language in hinted:
        return language if _lead(words, language) >= 0 else None
    if any(_evidence(words, other) > _evidence(words, language) for other in _ALL):
        return None
    has_several = _evidence(words, language) > 1
    return language if len(words) == 1 or _lead(words, language) + has_several > 0 else None


def _evidence(words: Set[str], language: str) -> int:
    return len(words & _OWN[language]) + len(words & _ALL[language])


def _lead(words: Set[str], language: str) -> int:
    """How many more of the words are this language's own than are English."""
    return len(words & _OWN[language]) - len((words & STOP_WORDS) - _ALL[language])


def has_english(text: str) -> bool:
    return not STOP_WORDS.isdisjoint(_WORD.findall(text[:_SAMPLE_CHARS].lower()))


def small_words(language: str) -> list[str]:
    return sorted(_ALL[language])


@cache
def small_terms(language: str | None) -> frozenset[str]:
    """The search terms that say nothing of a topic in this language."""
    return frozenset(terms_of(" ".join(_ALL[language])) if language else ())
