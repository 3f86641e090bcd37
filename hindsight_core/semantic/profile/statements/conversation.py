"""What a message says in the light of those before it: it may be spoken in a role, or take back an earlier one."""

import re
from collections.abc import Callable, Sequence

from hindsight_core.semantic.profile.statements import cues
from hindsight_core.semantic.profile.statements.classifier import shipped_model
from hindsight_core.semantic.profile.statements.finder import REMARK, Statement, find_statements
from hindsight_core.semantic.profile.statements.own_words import masked, own_sentences
from hindsight_core.text.unicode import lowered

TENTATIVE = 0.0
"""The confidence of words that count only if they take back something in the profile, as "Sold the Tesla" may."""

_READ_CHARS = 600
_LONGEST_RETRACTION = 200


def statements_in(message: str, earlier: Callable[[], Sequence[str]]) -> list[Statement]:
    """`earlier` gives the user's recent messages in the conversation, latest first. It is called only at need."""
    # Of ids, codes or an unknown language, the classifier's verdict would be chance.
    if not shipped_model().network.vocabulary.knows_a_word_of(message):
        return []
    opening = lowered(message[:_READ_CHARS])
    if cues.OFF_THE_RECORD.search(opening):
        return []
    # "Forget that I smoke" may take something back, but must not be what tells it.
    found = [
        each
        for each in find_statements(message, with_remarks=True)
        if not cues.ASKS_TO_FORGET.match(lowered(each.text))
    ]
    sure = [statement.text for statement in found if statement.confidence >= REMARK]
    retractions = [text for text in _retractions(message, opening) if not any(_overlap(text, each) for each in sure)]
    found = [statement for statement in found if not any(_overlap(text, statement.text) for text in retractions)]
    if not (found or retractions) or _is_borrowed(opening, before := earlier()):
        return []
    if not (before and any(map(corrects_the_last, retractions)) and find_statements(before[0])):
        retractions = [text for text in retractions if not corrects_the_last(text)]
    found += [Statement(text, "circumstance", TENTATIVE) for text in retractions]
    return sorted(found, key=lambda statement: message.find(statement.text))


def names_in(statement: str) -> list[str]:
    return cues.NAME.findall(statement)


def corrects_the_last(statement: str) -> bool:
    """Whether it means nothing but beside what was said just before."""
    return bool(cues.SLIP.search(lowered(statement)))


def plainly_retracts(statement: str) -> bool:
    """Weaker words of change count only beside a name."""
    return bool(cues.RETRACTS.search(lowered(statement)))


def _retractions(message: str, opening: str) -> list[str]:
    if not _cue_in(opening):
        return []
    readable = masked(message[:_READ_CHARS])
    lower = lowered(readable)
    return [
        message[start:end]
        for start, end in own_sentences(readable)
        if end - start <= _LONGEST_RETRACTION
        and (end < _READ_CHARS or end == len(message))
        and (cue := _cue_in(lower[start:end]))
        and (cue.re is not cues.DRIFTS or names_in(message[start:end]))
        and not cues.UNASSERTED.search(lower, start, start + cue.start())
        and not any(mark in lower[start:end] for mark in "?？")
    ]


def _cue_in(lower: str) -> re.Match[str] | None:
    return cues.RETRACTS.search(lower) or cues.SLIP.search(lower) or cues.DRIFTS.search(lower)


def _overlap(one: str, other: str) -> bool:
    return one in other or other in one


def _is_borrowed(opening: str, earlier: Sequence[str]) -> bool:
    """Whether it is a text that the last message announced, or a turn in a game that has not ended."""
    if _leaves_a_role(opening):
        return False
    for distance, text in enumerate(lowered(message[:_READ_CHARS]) for message in earlier):
        if not distance and cues.ANNOUNCES_TEXT.search(text):
            return True
        if cues.ENDS_A_GAME.search(text):
            return False
        if cues.STARTS_A_GAME.search(text):
            return True
        if _leaves_a_role(text):
            return False
    return False


def _leaves_a_role(text: str) -> bool:
    return any(cue.search(text) for cue in (cues.ENDS_A_GAME, cues.OWN_VOICE_AGAIN, cues.ASKS_AN_ASSISTANT))
