"""The steps that did a task, without its dead ends, and with the values that would differ next time marked."""

import re
from collections.abc import Iterable, Mapping, Sequence
from posixpath import basename
from typing import Any, NamedTuple

from hindsight_core.episodic.calls.call import GENERAL, Call, Recovery
from hindsight_core.episodic.calls.commands import Command, unquoted
from hindsight_core.episodic.calls.retries import http, shell, sql
from hindsight_core.episodic.calls.route import route_of
from hindsight_core.episodic.calls.sorts import delegates, keeps_a_plan
from hindsight_core.episodic.calls.values import CLOSE, MARKED, OPEN, marked, values_in
from hindsight_core.episodic.records import Episode
from hindsight_core.model.plain import as_text
from hindsight_core.text.sizes import clip, one_line

MOST_STEPS = 20

_MOST_CALLS = 200
_MOST_CHARS = 700
_STEP_CHARS = 240
_VALUE_CHARS = 24
_MOST_ARGUMENTS = 4
_PIECE = re.compile(rf"({MARKED.pattern}|[\w.@-]+)")
_ADMITS_FAILURE = re.compile(r"could(?: not|n['’]t)|can(?:not|['’]t)|unable|failed|nothing to|无法|失败", re.IGNORECASE)
_NO_SUCH_WAY = re.compile(r"not found|missing|\bno (?:such|rule|targets?)\b|not a \w+ command", re.IGNORECASE)
_ASKS_TO_DESTROY = re.compile(
    r"\b(?:delet|remov|clean|clear|drop|reset|wip|purg|prun|kill|stop|uninstall|discard|rebuild|restart|forc)|删|清",
    re.I,
)
_BY_LINE = re.compile(r"""-i\S* ['"]?\d""")
_WRITING_SQL = re.compile(r"\s*(?:insert|update|delete|create|alter|drop|truncate|begin|commit)\b", re.IGNORECASE)
_DESTROYING_SQL = re.compile(r"\s*(?:delete|drop|truncate)\b", re.IGNORECASE)


class Move(NamedTuple):
    call: Call
    words: str
    command: Command | None = None


def procedure_of(task: Episode, calls: Sequence[Call], found: Sequence[Recovery]) -> list[str]:
    """None of it, unless the whole can be told: half of a procedure misleads."""
    is_stuck = task.status != "success" and (_has_open_failure(task, calls, found) or (calls and calls[-1].has_failed))
    if task.status not in ("success", "unknown") or is_stuck or len(calls) > _MOST_CALLS:
        return []
    if any(delegates(call.step.arguments) or call.gives_orders for call in calls):
        return []
    request = task.request or ""
    route = route_of(calls)
    moves = [move for call in calls if call.has_worked for move in _moves(call, route)]
    moves = _without_scratch(_without_dead_ends(moves, calls, found, request), calls)
    acting = _last_of_each(_without_undone(_without_drafts([move for move in moves if not _is_look(move)])))
    if len(acting) > MOST_STEPS or sum(len(move.words) for move in acting) > _MOST_CHARS:
        acting = [move for move in acting if not _is_edit(move)]
    # A question may be answered by one look, if that showed something.
    acting = acting or [
        m for m in moves[-1:] if m.command and _is_an_inquiry(m.command, calls) and m.call.output.strip()
    ]
    if not all(move.words for move in acting) or all(move.call.sort == "edit" for move in acting):
        return []
    steps = [_worded(move, request, calls) for move in _on_their_lines(acting)]
    steps = [step for at, step in enumerate(steps) if not (step.startswith("edit ") and step in steps[:at])]
    return steps if len(steps) <= MOST_STEPS and sum(map(len, steps)) <= _MOST_CHARS else []


def asks_to_destroy(request: str) -> bool:
    return bool(_ASKS_TO_DESTROY.search(request))


def shape_of(steps: Iterable[str]) -> tuple[str, ...]:
    """Equal for procedures that differ only in their marked values."""
    return tuple(MARKED.sub(OPEN, step) for step in steps)


def merged(latest: Sequence[str], earlier: Iterable[Sequence[str]]) -> list[str]:
    """The latest steps, in which a word is marked too if it alone, or with one more, was another in an earlier run."""
    steps = [_PIECE.split(step) for step in latest]
    for run in earlier:
        others = [_PIECE.split(step) for step in run]
        if [step[::2] for step in steps] != [step[::2] for step in others]:
            continue
        for step, other in zip(steps, others, strict=True):
            if step[1] in ("enter", "click"):
                continue  # An element by another name is another element.
            differing = [at for at in range(1, len(step), 2) if step[at] != other[at] and OPEN not in step[at]]
            # The first words name the program or the tool. Where they differ, the way has changed.
            for at in differing if len(differing) <= 2 and min(differing, default=0) > 3 else ():
                step[at] = f"{OPEN}{step[at]}{CLOSE}"
    return ["".join(step) for step in steps]


def describe_steps(steps: Sequence[str], *, chinese: bool = False, basis: str = "") -> str:
    varies = any(OPEN in step for step in steps)
    notes = [basis] * bool(basis) + [("«»内的值因次而异" if chinese else "«» marks what varies")] * varies
    heading = ("有效的步骤" if chinese else "steps that worked") + (f" ({'; '.join(notes)})" if notes else "")
    numbered = (f"({number}) {step}" for number, step in enumerate(steps, 1))
    return f"{heading}: {' '.join(numbered) if len(steps) > 1 else steps[0]}"


def _has_open_failure(task: Episode, calls: Sequence[Call], found: Sequence[Recovery]) -> bool:
    return any(each.retry is None and not _was_got_around(each, task, calls) for each in found)


def _was_got_around(failure: Recovery, task: Episode, calls: Sequence[Call]) -> bool:
    """A dead link was, if the browser went on, and so was a way that does not exist here, if another was taken."""
    failed = failure.failed
    later = [call for call in calls if call.number > failed.number and call.has_worked and call.sort == failed.sort]
    if failed.sort != "shell":
        return failed.has_failed and failed.sort in ("sql", "browser") and bool(later)
    is_done_otherwise = any(shell.does_work(command) for call in later for command in call.commands)
    return (
        is_done_otherwise and bool(_NO_SUCH_WAY.search(failure.cause)) and not _ADMITS_FAILURE.search(task.answer or "")
    )


def _moves(call: Call, route: Mapping[int, str]) -> list[Move]:
    if call.sort == "shell":
        settings: list[str] = []
        moves = []
        for command in call.commands:
            if command.is_setting and command is not call.commands[-1]:
                settings.append(command.text)
            elif command.is_edit and ("<<" in command.text or len(command.text) > _STEP_CHARS // 2):
                moves.append(Move(call, f"edit {' '.join(command.written) or 'the files'}", command))
            else:
                text = " && ".join([*settings, command.text])
                is_whole = "<<" not in text and len(text) <= _STEP_CHARS
                moves.append(Move(call, f"`{one_line(text)}`" if is_whole else "", command))
        return moves
    if call.sort == "sql":
        return [Move(call, f"`{text}`" if len(text := one_line(call.text)) <= 2 * _STEP_CHARS else "")]
    if call.sort == "http":
        return [Move(call, clip(http.request_words(call), _STEP_CHARS))]
    if call.sort == "browser":
        return [Move(call, route[call.number])] if call.number in route else []
    if call.sort in ("read", "edit"):
        return [Move(call, f"{call.sort} {call.text}")]
    return [Move(call, "" if call.sort == "code" else f"{call.step.name}({_arguments(call.step.arguments)})")]


def _arguments(arguments: Any) -> str:
    if not isinstance(arguments, dict):
        return "" if arguments is None else "…"
    pairs = [f"{name}={_value(value)}" for name, value in list(arguments.items())[:_MOST_ARGUMENTS]]
    return ", ".join(pairs + ["…"] * (len(arguments) > _MOST_ARGUMENTS))


def _value(value: Any) -> str:
    """Only a switch or a small number is likely to serve again as it is."""
    text = "" if isinstance(value, dict | list) else one_line(as_text(value)[:100])
    if not text or len(text) > _VALUE_CHARS:
        return "…"
    return text if isinstance(value, bool) or re.fullmatch(r"\d", text) else f"{OPEN}{text}{CLOSE}"


def _is_look(move: Move) -> bool:
    if move.command:
        return move.command.is_look or (move.command.is_inline and not move.words)
    sort = move.call.sort
    is_a_thought = sort == "typed" and (move.call.step.result == "" or keeps_a_plan(move.call.step.name))
    return sort == "read" or is_a_thought or (sort == "sql" and sql.is_look(move.call.text))


def _is_edit(move: Move) -> bool:
    return move.command.is_edit if move.command else move.call.sort == "edit"


def _without_dead_ends(moves: list[Move], calls: Sequence[Call], found: Sequence[Recovery], request: str) -> list[Move]:
    """What was tried between a failure and its fix, and was no part of the fix. And harm that nobody asked for."""
    needed = {step for each in found if each.fix for step in each.fix.called_first}
    spans = [
        (each.failed.number, each.retry.number, each.failed.sort)
        for each in found
        if each.retry and each.fix and each.failed.sort in GENERAL
    ]
    unsafe = {each.retry.number for each in found if each.retry and not each.fix and each.failed.sort == "shell"}
    trouble = min((call.number for call in calls if call.has_failed), default=len(calls) and calls[-1].number)
    kept = []
    for move in moves:
        number, command = move.call.number, move.command
        is_harsh = command.is_destructive or command.is_forcing if command else _DESTROYING_SQL.match(move.call.query)
        if move.words not in needed and (command is None or f"`{command.text}`" not in needed):
            if is_harsh and number > trouble and not asks_to_destroy(request):
                if number in unsafe:
                    return []
                continue
            if any(_is_within(move, *span) for span in spans):
                continue
        kept.append(move)
    return kept


def _is_within(move: Move, failed: int, retry: int, sort: str) -> bool:
    if sort == "http":
        return failed < move.call.number < retry and move.words.startswith("GET ")
    if sort == "shell" and move.command and not move.command.is_setting:
        return failed < move.call.number < retry and not _is_edit(move) and not _is_errand(move)
    return False


def _is_errand(move: Move) -> bool:
    """What records or sends work is there for its own sake, and not as a try at a cure."""
    return move.command is not None and move.command.name in ("git add", "git commit", "git tag", "git checkout")


def _without_scratch(moves: list[Move], calls: Sequence[Call]) -> list[Move]:
    """Files that the task wrote and then removed, and scripts that it wrote to run, are gone or of no use next time."""
    written = {basename(path) for call in calls for path in shell.written_by(call)}
    commands = [command for call in calls for command in call.commands]
    removed = {basename(unquoted(word)) for each in commands if each.program == "rm" for word in each.operands}
    made = {basename(word) for each in commands if each.program in ("mkdir", "touch") for word in each.operands}
    scratch = (written | made) & removed | written & {each.program for each in commands if each.interpreter}
    if not scratch:
        return moves
    return [
        m for m in moves if scratch.isdisjoint(re.split(r"[\s/'\"`]+", m.command.text if m.command else m.call.text))
    ]


def _is_an_inquiry(look: Command, calls: Sequence[Call]) -> bool:
    return len(calls) == 1 or (bool(look.piped) and not any(call.has_failed for call in calls))


def _without_undone(moves: list[Move]) -> list[Move]:
    """What was installed and then removed again."""
    installed: dict[tuple[str, ...], Move] = {}
    undone: list[Move] = []
    for move in moves:
        if command := move.command:
            verb, what = command.name.rpartition(" ")[2], (command.program, *command.operands[1:])
            if verb in ("install", "add"):
                installed[what] = move
            elif verb in ("uninstall", "remove", "rm") and what in installed:
                undone += installed.pop(what), move
    return [move for move in moves if not any(move is each for each in undone)]


def _without_drafts(moves: list[Move]) -> list[Move]:
    """Of queries that only read, the last gave the answer."""
    reading = [move for move in moves if move.call.sort == "sql" and not _WRITING_SQL.match(move.call.text)]
    return [move for move in moves if not any(move is draft for draft in reading[:-1])]


def _last_of_each(moves: list[Move]) -> list[Move]:
    """A step that was done again counts where it was done last, and a typed tool once for each run of calls."""
    keys = [move.call.step.name if move.call.sort == "typed" else move.words for move in moves]
    return [
        move
        for at, move in enumerate(moves)
        if move.call.sort == "browser"  # "Next" may have to be clicked twice.
        or keys[at] not in keys[at + 1 : at + (len(keys) if move.command or _is_edit(move) else 2)]
    ]


def _on_their_lines(moves: list[Move]) -> list[Move]:
    """Commands that share a `cd` or an `export` stay one step, which works whether or not the shell keeps its state."""
    joined: list[Move] = []
    for move in moves:
        last = joined[-1] if joined else None
        if last and move.command and last.call is move.call and " && " in last.words and " && " in move.words:
            joined[-1] = last._replace(words=f"{last.words[:-1]} && {one_line(move.command.text)}`")
        else:
            joined.append(move)
    return joined


def _worded(move: Move, request: str, calls: Sequence[Call]) -> str:
    """An edit that takes nothing from the request mended one thing once, and would be wrong to run again."""
    if move.call.sort == "typed":
        return move.words
    words = marked(move.words, values_in(move.words, move.call, move.command, request, calls))
    if move.command and move.command.is_edit and move.command.program in ("sed", "perl"):
        is_general = OPEN in words.rpartition(" ")[0] and "\n" not in request.strip() and not _BY_LINE.search(words)
        return words if is_general else f"edit {' '.join(move.command.written)}"
    return words
