"""What a message does in a conversation, told from its words: it asks, corrects, or only keeps the talk going.

English and Chinese are covered best. The commonest forms of a few other languages are known too.
"""

import re

from hindsight_core.text.terms import is_telling, terms_of

_WORD = re.compile(r"[^\W_]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_SIGNED_WORD = re.compile(r"\w+|[^\w\s.,!。，！]")
_LONGEST_FILLER = 120
_LONGEST_NON_ANSWER = 300
_OPENING_CHARS = 200

_COURTESIES = frozenset(
    """
    absolutely acknowledged ah alright anytime appreciate appreciated awesome bye certainly cheers cool course done
    else exactly excellent fine glad good goodbye got gotcha great ha haha hello hey hi hm hmm indeed k lol mind nice
    no nope note noted oh ok okay perfect please pleasure problem remember right sense sorry sounds sure thank thanks
    thx understand understood welcome worries wow yeah yep yes yup
    acuerdo adiós anotado bien claro cuenta entendido favor genial gracias hola nada perfecto sí vale
    accord bonjour compris merci non noté oui parfait rien salut
    bitte danke gern gerne gut hallo ja klar nein notiert prima super verstanden
    capito certo ciao grazie obrigada obrigado olá prego sim
    да ладно нет понял поняла понятно пожалуйста привет спасибо хорошо
    """.split()  # noqa: SIM905
)
_GLUE = frozenset(
    """
    a about all am and anything apologies are at by can could do for happy have help how i in is it just keep know
    let ll lot m made makes me much my need not now of re s so that the then there this to today ve very way what
    will with you your
    alles beaucoup c d de dank en est lo muchas muy por qué schön sehr tendré très vielen
    """.split()  # noqa: SIM905
)
_UNSPACED_COURTESY = re.compile(
    "不客气|不用谢|没问题|没关系|对不起|明白|知道了|记住|记下|收到|了解|谢谢|多谢|感谢|抱歉|你好|您好|再见|可以|当然|麻烦"
    "|ありがとう(?:ございます)?|わかりました|承知しました|はい|[好嗯哦行对是哈]"
)
_UNSPACED_GLUE = re.compile("已经|[我你您的了啦吧呀啊会请]")
_NON_ANSWER = re.compile(
    r"\bI(?:['’]m| am) (?:not (?:sure|certain|aware)|unsure|unable to (?:find|recall|tell))"
    r"|\bI (?:do not|don['’]t|cannot|can['’]t|could not|couldn['’]t) (?:know|recall|remember|tell|say"
    r"|(?:have|find|see) (?:\w+ ){0,2}(?:information|info|record|access|details|memory|idea))"
    r"|\bI have no (?:idea|information|record|memory|way)|\byou (?:haven['’]t|have not|never) (?:told|mentioned)"
    r"|^(?:not sure|no idea)\b|\bno (?:lo )?sé\b|\bno estoy segur|\bje ne sais pas|\bweiß (?:ich |es |das )?nicht"
    r"|(?:^|我|[，,])(?:也|还|并)?(?:不太?(?:确定|清楚|知道|记得)|无法(?:确定|回答)|没有.{0,8}(?:信息|记录))",
    re.IGNORECASE,
)
_ANSWERS_ANYWAY = re.compile(r"\d|\b(?:but|however|though|pero|mais|aber)\b|但|不过", re.IGNORECASE)
_QUESTION_OPENING = re.compile(
    r"\W*(?:wh(?:at|ich|o|ose|ere|y)|(?:when|how) (?:do|did|does|is|are|was|can|many|much|long)"
    r"|(?:do|did|does|am|is|are|can|could|would|should) (?:i|you|we|my))\b",
    re.IGNORECASE,
)
_QUESTION_ENDING = re.compile(r"(?:[吗呢]|什么|多少|哪[里儿个]?)\W*\Z")
_CONTRADICTION = re.compile(
    r"\b(?:that|this|it|you)(?:['’]s| is|['’]re| are| was) (?:\w+ )?(?:wrong|incorrect|mistaken|false|outdated"
    r"|out of date|not (?:quite )?(?:right|correct|true))|\b(?:that|this) isn['’]t (?:right|correct|true)"
    r"|^\W*(?:wrong|incorrect|correction|not quite|not true|not really|falsch)\b"
    r"|\byou (?:got (?:it|that) wrong|made a mistake)"
    r"|\bstimmt nicht|\bte equivocas|\bes incorrecto|\bc['’]est faux|不对|[说记搞弄算]错|^错了|更正|不是这样",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"\W*(?:(?:um+|hm+|sorry|wait|oh)\W+)?(?:(?:no|nope|nah|nein|non|não|нет)"
    r"(?:\s*[,.!:;—–-]| (?:it|that|the|i|we|my)\b)"
    r"|actually,? (?:no\b|it|that|the)|i (?:said|meant)\b|it['’]?s (?:actually|not)\b|不是|不[，,]|いいえ|違)",
    re.IGNORECASE,
)
_DECLINING = re.compile(
    r"\b(?:thanks|thank you|i['’]m (?:good|fine|all set)|that['’]s all)\b|不用了|谢谢", re.IGNORECASE
)
_COMMAND = re.compile(
    r"\W*(?:(?:now|please) )?(?:add|book|buy|call|check|convert|create|draft|email|explain|find|list|make|order"
    r"|plan|play|remind|run|schedule|search|send|set|show|summari[sz]e|tell|translate|write) |帮我|给我",
    re.IGNORECASE,
)
_ASSENT = re.compile(
    r"\W*(?:yes|yeah|yep|sure|ok(?:ay)?|go ahead|do it|please do|confirm(?:ed)?|got it|noted|understood"
    r"|i['’]ll (?:remember|keep)|sí|vale|oui|ja)\b|\W*(?:好|是的|对|可以|行|确认|明白|收到|记住)",
    re.IGNORECASE,
)
_REFUSAL = re.compile(r"\W*(?:(?:no|don['’]t)\b|不用|不要)", re.IGNORECASE)
_REVISING_WORDS = frozenset(
    """
    actually adjusted anymore bumped cancel canceled cancelled change changed closed correction decreased delayed
    downgraded dropped extended improved increased instead lowered migrated move moved now nowadays postpone postponed
    pushed raised rebook rebooked reduced relocated rename renamed replace replaced reschedule rescheduled reverted
    revised shifted stopped switch switched update updated upgraded
    agora ahora cambiado cambié cambió changé désormais geändert jetzt maintenant verschoben
    """.split()  # noqa: SIM905
)
_REVISING_PHRASE = re.compile(
    r" (?:no longer|any more|these days|after all|since then|back to|called off|scratch that|ya no|nicht mehr"
    r"|(?:my|our|the) new(?: \w+){1,2} (?:is|are|of)) "
)
_REVISING_UNSPACED = re.compile("不再|现在|改[为成到在了用]|更改|更新|换[成到了]|搬[到去]|取消|推迟|提前|调整|延期")
_EMPHASIS = frozenset(("a", "an", "the", "really", "very", "just", "so", "also", "too", "please", "still"))
_POINTS_BACK = re.compile(
    r"\b(?:it|its|that|those|these|them|they|he|she|him|her|ones?|same|instead|too|either|both|eso|esa|ese|ça|cela)\b"
    r"|\b(?:this|there)\W*\Z|^\W*(?:and|but|or|also|then|what about|how about)\b"
    r"|[它他她]|[这那哪][个些样里种]|^那|呢\W*\Z",
    re.IGNORECASE,
)
# With these alone, a message names no subject.
_GENERAL_TERMS = frozenset(
    terms_of(
        " ".join(_COURTESIES)
        + """
        advice advise ahead another anything best better cheaper cheapest choice choose confirm continue cost detail
        example explain first get give go help idea let long look many mean much next one option pick proceed
        recommend recommendation say second show something suggest suggestion take tell thing think third thought try
        want need like make new know come put reckon time way work
        por qué que cuál me recomiendas harías tú tu quoi conseilles was würdest du empfehlen empfiehlst mir
        你有什么推荐 有什么建议 你觉得 推荐 建议 继续 好的 是的 谢谢 选哪个 哪个好 你会选 还有别的 怎么办 麻烦你 没问题
        """
    )
)


def words_of(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text.casefold())


def subject_terms(text: str) -> set[str]:
    """The terms that say what a message is about. "What would you go for?" has none."""
    terms = set(terms_of(text, or_any=False)) - _GENERAL_TERMS
    return terms if text.isascii() else set(filter(is_telling, terms))


def is_general(term: str) -> bool:
    return term in _GENERAL_TERMS


def is_filler(text: str) -> bool:
    """Courtesy or assent and nothing more, such as "Sure." or "Thanks, got it!"."""
    if len(text) > _LONGEST_FILLER:
        return False
    if not text.isascii():
        text = _UNSPACED_GLUE.sub(" ", _UNSPACED_COURTESY.sub(" ok ", text))
    return (words := set(words_of(text)) - _GLUE) <= _COURTESIES and (
        bool(words) or not words_of(text) or "help" in text
    )


def is_non_answer(text: str) -> bool:
    """A reply that only says that it does not know."""
    return len(text) <= _LONGEST_NON_ANSWER and bool(_NON_ANSWER.search(text)) and not _ANSWERS_ANYWAY.search(text)


def asks(text: str) -> bool:
    """Whether it has a question near its end, or is one without the mark."""
    ending = text[-_OPENING_CHARS:]
    if "?" in ending or "？" in ending or _QUESTION_ENDING.search(ending):
        return True
    return len(text) <= _OPENING_CHARS and not text.endswith((".", "!")) and bool(_QUESTION_OPENING.match(text))


def corrects(text: str, reply: str) -> bool:
    """Whether `text` says that the `reply` before it was wrong. A "no" to a question is only an answer."""
    opening = text[:_OPENING_CHARS]
    if _CONTRADICTION.search(opening):
        return True
    if not _DENIAL.match(opening) or is_filler(text) or _DECLINING.search(opening):
        return False
    _, stated, _ = re.split(r"([.!。！]\s*\S|\Z)", reply[-_OPENING_CHARS:], maxsplit=1)
    # "It is 50. Anything else?" still states something.
    return not asks(reply) or (bool(stated) and any(map(str.isdigit, opening)))


def agrees(text: str) -> bool:
    """Whether it opens by taking up what was just said, with a yes or a no."""
    return says_yes(text) or bool(_REFUSAL.match(text[:_OPENING_CHARS]))


def says_yes(text: str) -> bool:
    return bool(_ASSENT.match(text[:_OPENING_CHARS]))


def revises(sentence: str) -> bool:
    """Whether it has words of change, such as "moved" or "no longer"."""
    words = words_of(sentence)
    if not _REVISING_WORDS.isdisjoint(words) or _REVISING_PHRASE.search(f" {' '.join(words)} "):
        return True
    return not sentence.isascii() and bool(_REVISING_UNSPACED.search(sentence))


def before_revision(sentence: str) -> str:
    """What stands before its first word of change, and so names the thing that changed."""
    word = next((word for word in _WORD.finditer(sentence) if word[0].casefold() in _REVISING_WORDS), None)
    word = word or _REVISING_UNSPACED.search(sentence)
    return sentence[: word.start()] if word else ""


def commands(text: str) -> bool:
    """Whether it opens with one of the verbs that most errands do."""
    return bool(_COMMAND.match(text))


def gist_of(text: str) -> tuple[str, ...]:
    """Equal for texts that differ only in case, stops and emphasis."""
    return tuple(word for word in _SIGNED_WORD.findall(text.casefold()) if word not in _EMPHASIS)


def points_back(text: str) -> bool:
    """Whether it has a word such as "it", which may stand for something said before."""
    return bool(_POINTS_BACK.search(text[:_OPENING_CHARS]))
