"""Tells when the user corrects how a task was done, and which of their words say how to do it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hindsight_core.episodic.calls.call import calls_of
from hindsight_core.episodic.records import Episode, Step
from hindsight_core.model.plain import as_text
from hindsight_core.text.sentences import sentence_spans
from hindsight_core.text.sizes import clip, one_line
from hindsight_core.text.utterances import asks, corrects, subject_terms, words_of

CORRECTION = "correction"

_LONGEST = 600
_RULE_CHARS = 240
_STATEMENT = "Done."
_LASTING = re.compile(
    r"\b(?:always|never(?! ?mind)|next time|from now on|in (?:the )?future|going forward|we (?:only |don['’]t )?use"
    r"|immer|niemals|siempre|nunca|toujours|jamais)\b|以后|总是|一律|永远|下次|我们(?:只|不)?用",
    re.IGNORECASE,
)
_OF_THE_WAY = re.compile(
    r"\b(?:use|instead|should(?:n['’]t)?(?: not)? have|(?:you|we) (?:should|must|need to|have to)"
    r"|(?:don['’]t|do not) (?:ever|run|edit)|stop \w+ing|benutze|usa|utilise)\b|改用|要用|不要用|别用|应该",
    re.IGNORECASE,
)
_REPROACH = re.compile(
    r"\byou should(?:n['’]t)?(?: not)? have\b|\bwhy did you (?:use|run)\b|\bi told you (?:to|not)\b"
    r"|that['’]s not how|不应该",
    re.IGNORECASE,
)
_DID_NOT_WORK = re.compile(
    r"\A\W*(?:\w+,? )?(?:that|it|this) (?:did(?:n['’]t| not)) (?:work|help)|没有?成功", re.IGNORECASE
)
_NEXT_TIME = re.compile(r"\bnext time\b|下次", re.IGNORECASE)
_PROHIBITION = re.compile(r"\b(?:don['’]t|do not|never|stop|instead of|not)\b|不要|别用", re.IGNORECASE)
_OPENING = re.compile(r"\A\W*(?:no|nope|wrong|nein|non|不对|不是|不)\s*[,.!:，。！—–-]+\s*", re.IGNORECASE)


class Correction(NamedTuple):
    rule: str | None
    """None if it only says that the task was done wrongly."""


def may_correct(words: str) -> bool:
    """Cheap, so that the task before is fetched only for these."""
    return len(words) <= _LONGEST and (_objects(words, _STATEMENT) or _states_a_rule(words))


def correction_of(task: Episode, words: str, next_steps: Sequence[Step]) -> Correction | None:
    """`words` are the user's next after the task, which carries its steps. `next_steps` are what they led to."""
    rule = _rule_in(words)
    if _objects(words, task.answer or _STATEMENT):
        # "Nope, uv add" is a rule if that is the program which the agent then turned to.
        programs = [
            {each.program for call in calls_of(steps) for each in call.commands} for steps in (task.steps, next_steps)
        ]
        is_another_way = not (programs[1] - programs[0]).isdisjoint(words_of(words)) and not _DID_NOT_WORK.search(words)
        return Correction(rule or (clip(_OPENING.sub("", one_line(words)), _RULE_CHARS) if is_another_way else None))
    if rule is None:
        return None
    # "No" answers a question, unless a rule follows. With no "no", the rule has to be about what was done.
    done = subject_terms(" ".join(f"{step.name} {as_text(step.arguments)[:_LONGEST]}" for step in task.steps[-20:]))
    is_refusal = corrects(words, _STATEMENT) and _LASTING.search(rule)
    is_against_it = _PROHIBITION.search(rule) and subject_terms(rule) & done
    is_on_the_way = _LASTING.search(rule) and "use" in words_of(rule) and not re.match("i ", rule, re.IGNORECASE)
    is_of_it = words_of(words)[0] == "actually" or subject_terms(rule) & subject_terms(
        (task.request or "")[:_LONGEST]
    ) - {"use"}
    return (
        Correction(rule)
        if is_refusal or is_against_it or (is_on_the_way and is_of_it) or _NEXT_TIME.search(words)
        else None
    )


def _objects(words: str, answer: str) -> bool:
    return corrects(words, answer) or bool(_REPROACH.search(words) or _DID_NOT_WORK.search(words))


def rule_within(request: str) -> str | None:
    """A run that was recorded whole has all of the user's messages as its request, a line or more for each."""
    lines = (line for line in request.splitlines()[1:] if len(line) <= _LONGEST and _LASTING.search(line))
    return next(filter(None, (_rule_in(line) for line in lines if corrects(line, _STATEMENT))), None)


def _states_a_rule(sentence: str) -> bool:
    return bool(_LASTING.search(sentence) or _OF_THE_WAY.search(sentence))


def _rule_in(words: str) -> str | None:
    sentences = (words[start:end] for start, end in sentence_spans(words))
    stated = [each for each in sentences if _states_a_rule(each) and not asks(each)]
    rule = _OPENING.sub("", one_line(" ".join(stated)))
    # "No, use order 1043" puts one value right, and says nothing of next time.
    is_of_a_value = not _LASTING.search(rule) and re.search(r"(?<![\w.-])\d[\d:./-]+(?!\w)|@", rule)
    return clip(rule, _RULE_CHARS) if subject_terms(rule) and not is_of_a_value else None
