"""Retries of shell commands: a near copy that worked, past the looking around in between."""

import re
from collections.abc import Sequence
from dataclasses import replace
from posixpath import basename

from hindsight_core.episodic.calls.call import Call, Change, Fix, Recovery
from hindsight_core.episodic.calls.commands import Command, unquoted
from hindsight_core.episodic.calls.output import (
    has_failing_tests,
    is_missing_program,
    is_of_the_setting,
    is_work_in_progress,
)
from hindsight_core.episodic.calls.retries.sequel import (
    MOST_EDITS,
    Sequel,
    edit_of,
    edits,
    is_spelt_alike,
    mentions,
    setting_changes,
    waited,
)
from hindsight_core.episodic.calls.sorts import delegates
from hindsight_core.episodic.calls.values import marked, named_in
from hindsight_core.text.terms import STOP_WORDS

_EXAMPLE_CHARS = 120
_MOST_STEPS_FIRST = 3
_COSMETIC = re.compile(r"-[vqs]+|--(?:verbose|quiet|no-color|tb=\w+)|2>&1")
_NARROWING = re.compile(r"-[kmx]|--(?:deselect|ignore|co|collect-only|skip|exclude|grep|dry-run|passWithNoTests)\b.*")
_TESTS_RAN = re.compile(
    r"\b\d+ (?:passed|passing)|^Ran \d+ tests?|^ok\b|^OK\b|# pass \d|[Tt]ests? (?:run|passed)", re.M
)
_INSTALLING = re.compile(r"(?<![\w:-])(?:install|add|sync|ci|venv|activate)(?![\w:/-])")
_REVERTING = ("git stash", "git checkout", "git restore", "git reset", "git revert")
_FILE_TOOLS = ("rm", "rmdir", "mv", "cp", "mkdir", "touch")
_MASKING = re.compile(r"\|\| ?(?:true|:|echo)|2> ?/dev/null|--dry-run|\| ?(?:head|grep|wc)\b|(?<!&)&\s*$")
_GENERATED = re.compile(r"(?<![\w.])(?=(?:[a-z]*\d){3})(?=\d*[a-z])[a-z\d]{7,}(?![\w.])")
_SCRIPT_RUNNERS = {"npm", "pnpm", "yarn", "bun"}
_RIVALS = _SCRIPT_RUNNERS, {"pip", "uv", "poetry", "conda", "pipenv", "pdm"}
_SYNONYMS = (
    {"test", "tests", "check", "spec", "unit", "verify"},
    {"start", "dev", "serve"},
    {"build", "compile", "bundle", "dist", "all"},
)
_WORD = re.compile(r"[A-Za-z][\w.-]+\w")
_COMMON = STOP_WORDS | {"file", "directory", "found", "error", "module", "named", "command", "python", "git", "tests"}


def shell_recovery(sequel: Sequel) -> Recovery | None:
    call, cause = sequel.failed, sequel.failed.cause
    command = _culprit(call)
    if command is None or cause.startswith(("syntax error near", "unexpected EOF")):
        return None
    is_plain = _is_plain(command, cause)
    written = {basename(path) for each in (*sequel.earlier, call) for path in written_by(each)}
    if "command not found" in cause and written_by(call) and not mentions(cause, command.program):
        return None  # A backtick in the text that it wrote.
    if _awaits_its_module(sequel):
        return None
    is_own = command.is_inline or command.program in written
    # Once the task has changed files, a failure may be its own doing.
    is_doubtful = (
        is_work_in_progress(call.output, cause)
        or is_plain
        or ((is_own or bool(written)) and not is_of_the_setting(cause))
    )
    retry, fix = _Search(sequel, command, written, is_doubtful).run()
    if is_doubtful and not (fix and (fix.changes or fix.called_first)):
        return None
    if is_plain and not (fix and fix.changes and all(_is_a_flag(change) for change in fix.changes)):
        return None
    if is_own and is_doubtful and not is_of_the_setting(cause):
        return None
    subject = (command.interpreter or command.name) if is_own else command.name
    return Recovery(call, cause, subject or "shell", retry, fix, " ".join(_words(call, command)))


def written_by(call: Call) -> list[str]:
    if call.sort == "edit":
        return [call.text]
    return [unquoted(path) for command in call.commands if command.is_edit for path in command.written]


def does_work(command: Command) -> bool:
    return command.acts and not (command.is_destructive or command.program in _FILE_TOOLS or command.name in _REVERTING)


def attempts_in(call: Call) -> list[str]:
    return [" ".join(_words(call, command)) for command in call.commands if not (command.is_edit or command.is_setting)]


class _Search:
    def __init__(self, sequel: Sequel, command: Command, written: set[str], is_doubtful: bool) -> None:
        self._sequel = sequel
        self._call = sequel.failed
        self._command = command
        self._written = set(written)
        self._is_doubtful = is_doubtful
        self._is_missing = is_missing_program(sequel.failed.cause)
        self._between: list[Command] = []
        """What was done since it last failed so."""
        self._has_edited = False
        self._moved_on: tuple[list[Change], list[Command]] | None = None
        """What had been changed and done when it first failed for quite another reason."""

    def run(self) -> tuple[Call | None, Fix | None]:
        for later in self._sequel.later:
            self._has_edited |= later.sort == "edit" or delegates(later.step.arguments)
            self._written.update(map(basename, written_by(later)))
            for command in later.commands:
                changes = self._changes(later, command)
                if changes is None:
                    self._note(later, command)
                elif self._got_past(later, command):
                    return later, self._fix(later, command, changes)
                elif later.has_failed and later.cause == self._call.cause and not changes:
                    self._between, self._moved_on = [], None
                elif not self._moved_on and (changes or self._between) and self._fails_otherwise(later):
                    self._moved_on = changes, list(self._between)
        return None, None

    def _fails_otherwise(self, later: Call) -> bool:
        """A missing program is often missed again in other words."""
        is_another = later.has_failed and _named_in(later.cause).isdisjoint(
            _named_in(self._call.cause) - {self._command.program}
        )
        return is_another and not self._is_missing and not is_missing_program(later.cause)

    def _note(self, call: Call, command: Command) -> None:
        is_script = command.is_inline or command.program in self._written
        self._has_edited |= command.is_edit or command.name in _REVERTING or (is_script and self._is_doubtful)
        is_of_the_script = self._command.program in map(basename, command.written)
        if call.has_worked and not (
            command.is_look or is_script or is_of_the_script or command.name == self._command.name
        ):
            self._between.append(command)
        elif call.has_worked and command.name == self._command.name and _INSTALLING.search(command.text):
            self._between += [command] * self._bears(command, self._call.cause)

    def _got_past(self, later: Call, command: Command) -> bool:
        """A runner that was found and ran the tests has done its part, whatever the tests say."""
        if self._is_missing and command.is_test and self._command.is_test and command.program not in _SCRIPT_RUNNERS:
            return has_failing_tests(later.output) or (later.has_worked and bool(_TESTS_RAN.search(later.output)))
        return later.has_worked and set(_MASKING.findall(later.text)) <= set(_MASKING.findall(self._call.text))

    def _changes(self, later: Call, new: Command) -> list[Change] | None:
        """None if it is no retry."""
        old = self._command
        if new.is_edit != old.is_edit or new.is_setting or (new.is_look and not old.is_look):
            return None
        before, after = _words(self._call, old), _words(later, new)
        if before == after:
            return []
        launch = [edit_of(a, b)] if (a := _launch(before, old)) != (b := _launch(after, new)) else []
        if old.name != new.name:
            return launch if self._stands_in(later, new) else None
        if launch and old.interpreter != new.interpreter and self._is_missing:
            return launch
        found = edits(before, after)
        if len(found) <= MOST_EDITS and all(self._is_a_cure(later, new, *edit) for edit in found):
            return [_in_context(before, after, *edit) for edit in found if self._counts(before, *edit)]
        if launch and is_of_the_setting(self._call.cause):
            before, after = a.split(" "), b.split(" ")
            return [_in_context(before, after, *edit) for edit in edits(before, after)]
        return None

    def _stands_in(self, later: Call, new: Command) -> bool:
        """Whether another program, or subcommand, does the job of the one that failed."""
        old, cause = self._command, self._call.cause
        if new.is_destructive or new.is_inline or new.program in self._written:
            return False
        if bool(_INSTALLING.search(old.text)) != bool(_INSTALLING.search(new.text)):
            return False
        objects = [[word for word in each.operands if word not in each.name.split()] for each in (old, new)]
        if new.program == old.program:
            return (
                (self._is_missing or "is not a" in cause) and objects[0] == objects[1] and self._is_its_like(later, new)
            )
        if old.is_test and new.is_test:
            return is_of_the_setting(cause)
        is_rival = any({old.program, new.program} <= family for family in _RIVALS)
        if not (is_rival or is_of_the_setting(cause) or mentions(self._call.output, new.program)):
            return False
        if _INSTALLING.search(old.text):
            return objects[0] == objects[1] or old.run[-2:] == new.run[-2:]
        is_same_job = old.operands == new.operands or (objects[0] == objects[1] != []) or old.run[-2:] == new.run[-2:]
        return is_same_job and (bool(old.operands) or is_spelt_alike(old.name, new.name))

    def _is_its_like(self, later: Call, new: Command) -> bool:
        """A script or target with a like name, or the one that the agent looked up and ended on."""
        old, other = (each.name.rpartition(" ")[2] for each in (self._command, new))
        words = {*re.split(r"[:_-]", other)}
        if old in words or is_spelt_alike(old, other) or any(old in same and same & words for same in _SYNONYMS):
            return True
        is_last = later is self._sequel.calls[-1] and later.number < self._sequel.next_turn and not self._between
        is_known = any(words & same for same in (*_SYNONYMS, {"clean", "lint", "docs", "format"}))
        return is_last and not is_known and self._sequel.has_shown(other, later)

    def _is_a_cure(self, later: Call, retry: Command, old: range, new: range) -> bool:
        """Doing the same to something else is not, and nor is running fewer tests."""
        before, after = _words(self._call, self._command), _words(later, retry)
        added = [after[at] for at in new if at >= _arguments_at(after, retry)]
        if self._command.is_test and any(_NARROWING.fullmatch(word) for word in added):
            return False
        if self._command.is_test and not old and added and not added[0].startswith("-"):
            return self._is_missing or "required" in self._call.cause
        own = _arguments_at(before, self._command)
        for at in old:
            word = unquoted(before[at])
            is_a_flags_value = before[at - 1].startswith("-") and not (self._command.is_destructive or retry.is_inline)
            if at < own or word.startswith("-") or (is_a_flags_value and not self._is_doubtful):
                continue
            is_respelt = any(word in each for each in added) and bool(_INSTALLING.search(self._command.text))
            if self._command.is_inline or not (is_respelt or mentions(self._call.cause, word.partition("==")[0])):
                return False
            if self._command.is_destructive or not all(self._may_replace(later, word, each) for each in added[:1]):
                return False
            if not added and len(before) - len(old) <= own + self._command.name.count(" "):
                return False
        return True

    def _may_replace(self, later: Call, old: str, new: str) -> bool:
        """The new name must be like the old, or have been looked up. A name such as a pod's will not last."""
        new = unquoted(new)
        if self._sequel.is_another_errand(later, old, new) or _GENERATED.search(new):
            return False
        if is_spelt_alike(basename(old), basename(new)) or basename(old).partition(".")[0] in new:
            return True
        return not self._is_doubtful and (self._command.program == "git" or self._sequel.has_shown(new, later))

    def _counts(self, before: Sequence[str], old: range, new: range) -> bool:
        """A flag that was only dropped counts if the error names it."""
        return bool(new) or not self._is_doubtful or any(mentions(self._call.cause, before[at]) for at in old)

    def _fix(self, later: Call, command: Command, changes: list[Change]) -> Fix | None:
        if (command.is_forcing, command.is_destructive) > (self._command.is_forcing, self._command.is_destructive):
            return None
        between = self._between
        if self._moved_on and all(change in changes for change in self._moved_on[0]):
            changes, between = self._moved_on  # The rest was for the next error.
        own, changes = _words(later, command), [*changes, *setting_changes(self._call, later)]
        done = [each for each in between if not (each.is_setting and each.words[-1] in own)]
        told = " ".join([self._call.cause, *(change.after or "" for change in changes if not self._is_missing)])
        is_replaced = self._is_missing and command.program != self._command.program
        first = [each for each in done if self._bears(each, told) and not is_replaced]
        if not (first or changes):
            first = [each for each in done if not each.is_edit]
            if self._has_edited or any(each.is_destructive for each in first):
                return None
        if (self._is_doubtful and self._has_edited) or len(first) > _MOST_STEPS_FIRST:
            return None
        if any(each.is_forcing or "<<" in each.text or len(each.text) > _EXAMPLE_CHARS for each in first):
            return None
        whole = " && ".join([*(each.text for each in _settings(later, command)), " ".join(command.words)])
        example = (
            whole
            if any(not each.path for each in changes)
            and not (command.is_inline or command.is_edit)
            and command.program not in self._written
            else ""
        )
        asked = named_in(self._sequel.request, command)
        changes = [replace(each, after=each.after and marked(each.after, asked)) for each in changes]
        example = marked(example, asked)
        return Fix(
            tuple(changes),
            tuple(dict.fromkeys(f"`{each.text}`" for each in first)),
            waited(self._call, later),
            example if len(example) <= _EXAMPLE_CHARS else "",
            is_general=True,
        )

    def _bears(self, command: Command, told: str) -> bool:
        """Whether it names something that the error does. What destroys must name just that."""
        if command.is_destructive:
            return bool(command.operands) and all(mentions(told, basename(each)) for each in command.operands[-1:])
        named = _named_in(told)
        if _INSTALLING.search(command.text):
            return any(name in operand.lower() for name in named for operand in command.operands)
        return not (self._is_missing or command.name == "git commit") and not named.isdisjoint(
            _WORD.findall(command.text.lower())
        )


def _named_in(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)} - _COMMON


def _culprit(call: Call) -> Command | None:
    """The command that the error names, or else the last that does something."""
    commands = call.commands
    named = [each for each in commands if each.program and re.match(rf"{re.escape(each.program)}\b", call.cause)]
    acting = [each for each in commands if each.acts]
    running = [each for each in acting if each.program not in _FILE_TOOLS]
    return next(reversed(named or running or acting or commands), None)


def _awaits_its_module(sequel: Sequel) -> bool:
    """Whether the module that is missing is one that the task goes on to write, as when the tests come first."""
    cause = sequel.failed.cause
    names = {basename(path).partition(".")[0] for later in sequel.later for path in written_by(later)}
    return "module" in cause.lower() and any(re.search(rf"[./']{re.escape(name)}'", cause) for name in names if name)


def _is_plain(command: Command, cause: str) -> bool:
    """Looking for what is not there and tidying up twice are part of the work. Only a flag that it needs is news."""
    is_basic = command.is_edit or command.is_setting or command.program in _FILE_TOOLS
    is_basic |= command.is_look and (" " not in command.name or cause.startswith("exit code"))
    return is_basic and ("expression" in cause or not is_of_the_setting(cause))


def _is_a_flag(change: Change) -> bool:
    return change.before is None and bool(re.fullmatch(r"-(?!\w*f)[\w-]+|''", change.after or ""))


def _words(call: Call, command: Command) -> list[str]:
    """With the settings that come before it on its line, and without what only changes how much it prints."""
    settings = [word for each in _settings(call, command) for word in (*each.words, "&&")]
    return [word for word in (*settings, *command.words) if not _COSMETIC.fullmatch(word)]


def _settings(call: Call, command: Command) -> list[Command]:
    return [each for each in call.commands[: call.commands.index(command)] if each.is_setting]


def _arguments_at(words: Sequence[str], command: Command) -> int:
    """Where in its `_words` the program's own arguments begin."""
    return len(words) - sum(not _COSMETIC.fullmatch(word) for word in command.after_program)


def _launch(words: Sequence[str], command: Command) -> str:
    """Up to the end of the program's name."""
    return " ".join([*words[: _arguments_at(words, command)], *command.name.split()[1:]])


def _in_context(before: Sequence[str], after: Sequence[str], old: range, new: range) -> Change:
    """One word for another is easier to place with the word before it."""
    lead = before[old.start - 1 : old.start] if len(old) == len(new) == 1 and old.start else []
    lead = [] if lead == ["&&"] else lead
    return edit_of(" ".join([*lead, *before[old.start : old.stop]]), " ".join([*lead, *after[new.start : new.stop]]))
