"""The words in which a recalled episode is shown: those that bear on the query, and for a task what came of it."""

import math
import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

from hindsight_core.episodic.calls.envelopes import without_envelope
from hindsight_core.episodic.calls.pages import page_words
from hindsight_core.episodic.records import Episode, Procedure
from hindsight_core.episodic.results import Result, references_in
from hindsight_core.episodic.speakers import is_by_model
from hindsight_core.episodic.summary import answered, without_greeting
from hindsight_core.text.addressing import addresses_assistant
from hindsight_core.text.citations import without_citations
from hindsight_core.text.excerpts import GAP, Excerpts, Focus, may_hold
from hindsight_core.text.scripts import is_chinese
from hindsight_core.text.sizes import one_line
from hindsight_core.text.terms import is_telling, terms_of
from hindsight_core.text.utterances import is_filler, is_non_answer


class Room(NamedTuple):
    """In tokens: for the wording that every prompt has, and for the one that a roomy prompt has."""

    least: int
    most: int


HIT = Room(62, 100)
BESIDE = Room(30, 50)
_WHOLE = Room(100, 220)
"""For what was written to be remembered."""
_TASK_SHARE = 0.65
"""Of the room, what a task's request may take, and its answer likewise."""
_RESULT_TOKENS = 35
_LONGEST_RECEIPT = 600
_MOST_RESULTS_READ = 3
_MOST_REFERENCES = 3

_LABEL = re.compile(r"\[[^\]]*\] ")
_IN_THE_STEPS = re.compile(r"\A → [^;；]*|; lesson: .{1,80} worked (?:with|after) .*")
# As the summaries of earlier releases have it.
_UNKNOWN = re.compile("; outcome unknown|；结果未知")
_ANSWERED = re.compile("(?:[,;] answered: |[，；]答复：)")


def wordings(
    episode: Episode, focus: Focus, room: Room, results: Sequence[Result] = (), procedure: Procedure | None = None
) -> tuple[str, str]:
    """The shorter and the fuller."""
    if episode.kind == "task":
        return _of_task(episode, focus, room, results, procedure)
    if episode.kind == "practice":
        return episode.text, episode.text
    if episode.kind != "turn":
        room = _WHOLE
    text = Excerpts(without_citations(episode.text) if is_by_model(episode) else episode.text, focus)
    return text.within(room.least), text.within(room.most)


def _of_task(
    task: Episode, focus: Focus, room: Room, results: Sequence[Result], procedure: Procedure | None
) -> tuple[str, str]:
    """Its summary, in which the openings of the request and the answer give way to their parts that match."""
    chinese = is_chinese(task.request or "")
    summary = _UNKNOWN.sub("", task.text)
    if task.answer:
        summary = _without_answer(summary, task.answer)
    label, rest = _around_request(summary, task.request or "")
    request = Excerpts(without_greeting(task.request or ""), focus)
    # Where the outcome is unknown, even "Done." tells something.
    is_told = task.status != "unknown"
    says_nothing = not task.answer or (is_told and is_filler(task.answer)) or is_non_answer(task.answer)
    answer = None if says_nothing else Excerpts(without_citations(task.answer or ""), _with_references(focus, task))

    def worded(tokens: int, steps: Procedure | None) -> str:
        if label is not None:
            text = label + request.within(tokens).rstrip(".。") + (_IN_THE_STEPS.sub("", rest) if steps else rest)
        elif _missing(focus, summary).keys() & terms_of(asked := request.within(tokens)):
            text = summary + ("；请求：" if chinese else "; asked: ") + asked
        else:
            text = summary
        text += ("；" if chinese else "; ") + steps.words if steps else ""
        return text + (("；答复：" if chinese else "; answered: ") + answer.within(tokens) if answer else "")

    least = worded(int(_TASK_SHARE * room.least), procedure if procedure and procedure.is_essential else None)
    most = worded(int(_TASK_SHARE * room.most), procedure)
    if (result := _telling_result(task, least, focus, results)) and not addresses_assistant(result.text):
        returned = f"；{result.tool} 返回：{result.text}" if chinese else f"; {result.tool} returned: {result.text}"
        return least.rstrip(".。") + returned, most.rstrip(".。") + returned
    return least, most


def _without_answer(summary: str, answer: str) -> str:
    if not (mark := _ANSWERED.search(summary)):
        return summary
    head, rest, quoted = summary[: mark.start()], summary[mark.end() :], answered(answer)
    if rest.startswith(quoted):
        return head + rest.removeprefix(quoted)
    return head if quoted.startswith(rest.rstrip(GAP)) else summary


def _around_request(summary: str, request: str) -> tuple[str | None, str]:
    """What stands before and after the request in a derived summary. None before it in one that a model wrote."""
    label = found[0] if (found := _LABEL.match(summary)) else ""
    body, request = summary[len(label) :], one_line(without_greeting(request[: 4 * len(summary)])).rstrip(".。")
    shared = commonprefix([body, request])  # noqa: RUF071
    rest = body[len(shared) :]
    is_quoted = rest.startswith(GAP) or (shared == request and (not rest or rest.startswith((" →", ";", "；"))))
    return (label, rest.removeprefix(GAP)) if shared and is_quoted else (None, "")


def _with_references(focus: Focus, task: Episode) -> Focus:
    """A reference in an answer is worth showing, whatever was asked."""
    weight = max(focus.values(), default=1) / 2
    references = references_in(task.answer or "")
    return dict.fromkeys(terms_of(" ".join(references)), weight) | dict(focus) if references else focus


def _missing(focus: Focus, shown: str) -> dict[str, float]:
    told = set(terms_of(shown))
    return {term: weight for term, weight in focus.items() if term not in told and is_telling(term)}


def _telling_result(task: Episode, shown: str, focus: Focus, results: Sequence[Result]) -> Result | None:
    """The part of a result that holds what the query seeks and `shown` lacks, or else the last one's new reference."""
    results = [Result(tool, words) for tool, text in results if (words := page_words(without_envelope(text)))]
    if not results:
        return None
    missing = _missing(focus, shown)
    likely = [result for result in results if may_hold(result.text, missing)][:_MOST_RESULTS_READ]
    sought = {term: weight if term in missing else weight / 4 for term, weight in focus.items()}
    parts = [Result(tool, Excerpts(text, sought).within(_RESULT_TOKENS)) for tool, text in likely]
    # An exact sum, so that a tie stays one in whatever order the set gives its terms.
    gains = [math.fsum(missing[term] for term in missing.keys() & terms_of(part.text)) for part in parts]
    if any(gains):
        return parts[gains.index(max(gains))]
    tool, text = results[0]
    if task.status in ("success", "unknown") and len(text) <= _LONGEST_RECEIPT:
        new = [reference for reference in references_in(text) if reference not in shown][:_MOST_REFERENCES]
        if new and not set(references_in(text)) & (set(references_in(shown)) - set(references_in(task.request or ""))):
            return Result(tool, Excerpts(text, dict.fromkeys(terms_of(" ".join(new)), 1)).within(_RESULT_TOKENS))
    return None
