"""The summariser that needs no language model."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

from hindsight_core.model.messages import Message, call_arguments, content_text
from hindsight_core.model.plain import as_text, leaves_of
from hindsight_core.text.inert import inert_line
from hindsight_core.text.sizes import clip, one_line
from hindsight_core.working.condensers.sections import NAME_SECTIONS, OUTCOME, Sections, parse, write
from hindsight_core.working.condensers.span import Span
from hindsight_core.working.groups import Group
from hindsight_core.working.identifiers import is_guessable, is_place, may_have_names, names_in

_REQUEST_CHARS = 400
_ANSWER_CHARS = 200
_STATE_CHARS = 400
_RULE_CHARS = 200
_RESULT_CHARS = 100
_ERROR_CHARS = 160
_CALL_CHARS = 160
_NAMES_FROM_A_RESULT = 100
_ALWAYS_READ = 300
_USUAL_LINE_TOKENS = 30

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？；])|\n")
_RULE = re.compile(
    r"\b(?:never|always|must|mustn['’]?t|(?<!\bi )(?:do not|don['’]?t)|should not|shouldn['’]?t|make sure|avoid"
    r"|only use|use only|from now on|remember|important|prefer\w*|allerg\w+|deadline|budget|at most|at least"
    r"|no more than|no later than|under no"
    # What lifts or changes a rule must be kept wherever the rule is.
    r"|ignore (?:my|that|what)|forget (?:my|that|what|about)|no longer|any ?more|scratch that|i meant|after all"
    r"|changed my mind|(?:switch|go|change) back|you (?:can|may) [^.?!]{0,60}(?:now|again)"
    r"|(?:fine|okay|ok) (?:now|again))\b|不再|不用再|改回|换回|说错了"
    r"|不要|不能|不得|不许|必须|务必|禁止|一定要|千万|只能|只用|记住|过敏|预算"
)
_EXIT_STATUS = re.compile(r"exit(?:ed)?(?: with)? (?:code|status):? ?[1-9]", re.IGNORECASE)
_COMPLAINT = re.compile(r"error|fail|exception|cannot|not found|denied|错误|失败", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ExtractiveSummarizingCondenser:
    """Keeps the user's requests and constraints, what was done and what failed, and the names in play."""

    def summarize(self, span: Span) -> str:
        return write(extract(parse(span.previous), span.messages), span.max_tokens)


def worth_reading(groups: Sequence[Group], max_tokens: int) -> Sequence[Group]:
    """A summary keeps the start and the end of a long stretch, and from its middle only rules and names.

    So the rest of it need not be redacted or read. No call is taken from the middle: a later one may have undone it.
    """
    if len(groups) <= _ALWAYS_READ:
        return groups
    talk = [group for group in groups if not group.unanswered]
    requests = [group for group in talk if group.role != "assistant"]
    chosen = {
        *_enough(reversed(groups), max_tokens),
        *_enough(requests, max_tokens // 4),
        *_enough(filter(_has_rule, requests), max_tokens // 4),
        *_enough(filter(_has_rule, reversed(requests)), max_tokens // 2),
        *_enough((group for group in reversed(talk) if may_have_names(_text_of(group))), max_tokens),
    }
    return [group for group in groups if group in chosen]


def _enough(groups: Iterable[Group], tokens: float) -> Iterator[Group]:
    """Until their lines would fill so many tokens. What is said again has one line."""
    seen: set[str] = set()
    for group in groups:
        if group.unanswered or (text := _text_of(group)) not in seen:
            seen.add("" if group.unanswered else text)
            tokens -= min(sum(event.tokens for event in group.events), _USUAL_LINE_TOKENS)
            yield group
            if tokens <= 0:
                return


def _has_rule(group: Group) -> bool:
    return _RULE.search(_text_of(group).lower()) is not None


def _text_of(group: Group) -> str:
    return content_text(group.events[0].original.get("content"))


def extract(previous: Sections, messages: Sequence[Message]) -> Sections:
    """The previous sections, carried on through the messages."""
    sections = dict(previous)
    requests = [m["content"] for m in messages if m["role"] in ("user", "system")]
    steps = list(_steps(messages))
    _add(sections, "USER_CONTEXT", (_line(text, _REQUEST_CHARS) for text in requests if text.strip()))
    _add(sections, "CONSTRAINTS", (_line(rule, _RULE_CHARS) for text in requests for rule in _rules(text)))
    _add(sections, "TASK_TRACKING", (line for line, has_failed in steps if not has_failed))
    _add(sections, "FAILURES", (line for line, has_failed in steps if has_failed))
    has_failed_last = {line.partition(OUTCOME)[0]: has_failed for line, has_failed in steps}
    sections["FAILURES"] = [
        line if has_failed_last.get(line.partition(OUTCOME)[0], True) else _overcome(line)
        for line in sections["FAILURES"]
    ]
    said = [m["content"] for m in messages if m["role"] == "assistant" and m["content"].strip()]
    sections["CURRENT_STATE"] = (
        [_line(f"Last said: {said[-1]}", _STATE_CHARS)] if said else sections.get("CURRENT_STATE", [])
    )
    return sections | extract_names(previous, messages)


def extract_names(previous: Sections, messages: Sequence[Message]) -> Sections:
    """Names that the agent or the user chose are likelier to be needed than names that only went past in a result."""
    used: list[str] = []
    seen: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            seen += [name for name in names_in(message["content"]) if not is_guessable(name)][:_NAMES_FROM_A_RESULT]
        else:
            used += names_in(message["content"])
        for call in message.get("tool_calls", ()):
            used += names_in("\n".join(map(str, leaves_of(call_arguments(call)))))
    sections = {name: previous.get(name, []) for name in NAME_SECTIONS}
    _add(sections, "FILES_AND_LINKS", filter(is_place, used))
    _add(sections, "NAMES_USED", filterfalse(is_place, used))
    _add(sections, "NAMES_SEEN", seen)
    # A path also gives its own endings, such as the file's name.
    endings = {place[at + 1 :] for place in sections["FILES_AND_LINKS"] for at, c in enumerate(place) if c == "/"}
    sections["FILES_AND_LINKS"] = [place for place in sections["FILES_AND_LINKS"] if place not in endings]
    listed = {*endings, *sections["FILES_AND_LINKS"], *sections["NAMES_USED"]}
    return sections | {"NAMES_SEEN": [name for name in sections["NAMES_SEEN"] if name not in listed]}


def _add(sections: Sections, name: str, lines: Iterable[str]) -> None:
    """A repeated line moves to the end. So does a repeated call, with its latest result."""
    latest: dict[str, str] = {}
    for line in reversed([*sections.get(name, ()), *lines]):
        latest.setdefault(line.partition(OUTCOME)[0] if name == "TASK_TRACKING" else line, line)
    sections[name] = list(latest.values())[::-1]


def _overcome(failure: str) -> str:
    """Left as it is, it would send the agent back to a problem that is solved."""
    return (
        failure
        if f"{OUTCOME}worked later" in failure
        else failure.replace(OUTCOME, f"{OUTCOME}worked later; first ", 1)
    )


def _line(text: str, max_chars: int) -> str:
    return f"- {clip(inert_line(text[: 4 * max_chars]), max_chars)}"


def _rules(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if _RULE.search(sentence.lower())]


def _steps(messages: Sequence[Message]) -> Iterator[tuple[str, bool]]:
    """A line for each call and each answer to the user, and whether it tells of a failure."""
    waiting: dict[str, str] = {}
    for message in [*messages, {"role": "user"}]:
        if message["role"] == "tool":
            call, text = waiting.pop(message["tool_call_id"], message["name"]), message["content"]
            if message["is_error"] or _EXIT_STATUS.search(text[-200:]):
                yield _line(f"{call} -> failed: {_complaint(text)}", _CALL_CHARS + _ERROR_CHARS), True
            else:
                yield _line(f"{call} -> {clip(one_line(text), _RESULT_CHARS)}", _CALL_CHARS + _RESULT_CHARS), False
            continue
        yield from ((_line(f"{call} -> interrupted", _CALL_CHARS + 20), True) for call in waiting.values())
        waiting = {call["id"]: _call_text(call) for call in message.get("tool_calls", ())}
        if message["role"] == "assistant" and not waiting and message["content"].strip():
            yield _line(f"Said: {message['content']}", _ANSWER_CHARS), False


def _call_text(call: dict[str, Any]) -> str:
    """Short arguments say what was acted on. Those of many lines are its content, and are shown only if alone."""
    arguments = call_arguments(call)
    if isinstance(arguments, dict):
        pairs = [f"{key}={as_text(value)[:_CALL_CHARS]}" for key, value in arguments.items()]
        pairs.sort(key=lambda pair: len(pair) > _CALL_CHARS / 2)
        has_subject = any(isinstance(value, str) and "\n" not in value for value in arguments.values())
        arguments = ", ".join(pair for pair in pairs if not (has_subject and "\n" in pair))
    return f"{call['function']['name']}({clip(one_line(as_text(arguments)), _CALL_CHARS - 20)})"


def _complaint(text: str) -> str:
    lines = text.strip().splitlines()
    telling = lines[-1] if text.startswith("Traceback") else next(filter(_COMPLAINT.search, lines), text)
    return clip(one_line(text if len(text) <= _ERROR_CHARS else telling), _ERROR_CHARS)
