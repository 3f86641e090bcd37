"""Reads a program's output: whether it tells of a failure, which line names the cause, and what sort of cause it is."""

import re
from collections.abc import Sequence
from itertools import pairwise

_LAST_LINES = 6
_LONGEST_LINE = 400

_EXCEPTION = re.compile(
    r"(?:E {2,}|Uncaught |Caused by: |Exception in thread \S+ |(?:PHP )?Fatal error: +)?"
    r"(?:[\w.]+\.)?(?:[A-Z]\w*)?(?:Error|Exception|Exit|Interrupt|NotFound|DoesNotExist)(?: \[\w+\])?(?::|$)"
    r"|(?:\w+\.)+[A-Z]\w+: "
)
_FRAME = re.compile(r'Traceback \(most recent|\s+File "[^"]+", line \d|\s+at \S.*(?:\d\)?|\.java:\d+\))$|\s*\^+$')
_LABELLED = re.compile(
    r"(?:[\w./-]{1,60}: )?(?:error|fatal|fatal error|panic|parse error)(?:\[\w+\]| \w*\d+(?: \(\w+\))?)?[:!]"
    r"|npm (?:ERR!|error) |E: |\[(?:ERROR|FATAL)\] |(?:\w+ ){1,3}error(?:, treated as error)?:|thread '.*' .*panicked"
    r"|warning, treated as error|error (?-i:(?=[A-Z]))|error (?:from server|loading|response)|×",
    re.IGNORECASE,
)
_DIAGNOSTIC = re.compile(
    r"\S+\.\w+(?::\d+(?::\d+)?|\(\d+,\d+\)):? (?:- )?(?:(?:fatal )?error\b|[A-Z]{1,4}\d{3,4}\b|undefined|cannot|syntax)"
    r"|error\[E\d+\]|error: could not compile|Found [1-9]\d* errors?\b|✖ [1-9]\d* problems?|\[ERROR\] \S+\.java"
)
_TESTS_FAILED = re.compile(
    r"(?<![\w.])[1-9]\d* (?:tests? )?(?:failed|failing|failures?|exceptions?)\b(?! to\b)"
    r"|^FAILED \(failures|^-*\s?FAIL\b"
    r"|test result: FAILED|Failures: [1-9]|^not ok \d|^# fail [1-9]|^(?:E +)?AssertionError|^FAILED \S+::"
)
_GAVE_UP = re.compile(
    r"(?<![\w.])[1-9]\d* errors? (?:in \d|during|generated)|^FAILED\b|\bBUILD FAIL|^make(?:\[\d+\])?: \*\*\*"
    r"|finished with problems|^Segmentation fault|^Killed$|^Aborted\b|\(core dumped\)|^[Uu]sage: |no tests ran"
    r"|^\W*(?:command )?timed out|^Node\.js v\d|^exit status [1-9]|returned non-zero exit|^Exception occurred"
    r"|^Command (?:failed|timed out)|^(?:Failed|Unable|Could not|Cannot) (?:to )?[a-z]+\b|^ ! \[(?:remote )?rejected"
    r"|FullyQualifiedErrorId|^CONFLICT \(|^The full traceback"
)
_COMPLAINT = re.compile(
    r"(?P<program>[\w./+-]{1,80}) ?:(?:\(\S+\):)? .*?(?:[Nn]o such |not found|[Pp]ermission denied"
    r"|cannot |can't |[Cc]ould not "
    r"|unable to |invalid |illegal |unrecognized |unknown |syntax error|No module named|missing |not permitted"
    r"|(?:[Ii]s|[Nn]ot) a directory|File exists|unterminated|unexpected |refused|not a git|-e expression|\(\d+\) "
    r"|is not |not in \w+ format|does not |undefined reference|parse error)"
)
_MISSING_PROGRAM = re.compile(
    r"command not found|: not found$|is not recognized as|No module named [\w.]+$|executable file not found"
    r"|Missing script|No rule to make target|is not a \w+ command|[Uu]nknown command|no such (?:sub)?command"
)
_OF_THE_SETTING = re.compile(
    rf"{_MISSING_PROGRAM.pattern}|No module named|Cannot find (?:module|package)|cannot open shared object"
    r"|(?i:permission denied|operation not permitted|connection refused|could not connect|cannot connect"
    r"|address already in use"
    r"|(?:unrecognized|unknown|invalid|illegal|no such|bad) (?:option|argument|flag|switch)|environment variable"
    r"|externally.managed|authentication|unauthorized|credentials|not logged in|no space left|read-only file system"
    r"|could not resolve|no matching distribution|are required:|requires python|not configured|\.lock\b|is locked)"
    r"|KeyError: '[A-Z][A-Z\d_]+'|\b[A-Z][A-Z\d]*_[A-Z\d_]+\b.{0,20}(?:not set|unset|missing|required|must be|unbound)"
    r"|Couldn't import|undefined reference|executable not found|location not found|ImproperlyConfigured"
    r"|EACCES|ECONNREFUSED|EADDRINUSE|\.h: No such file"
)
_OF_THE_CODE = re.compile(
    r"\b(?:Assertion|Attribute|Name|Type|Syntax|Indentation|Tab|Index|Key|Value|UnboundLocal|ZeroDivision|Recursion"
    r"|NotImplemented|Reference|Range|Import)Error\b|NullPointerException|panicked|^panic:"
)
_SUCCEEDED = re.compile(r"OK(?: \(.*\))?\Z|\W*\d+ passed(?!.*(?:failed|error))")
_FRAMING = re.compile(r"\A\s*[│╷╵|] ?")
_NOISE = re.compile(
    r"\W*\Z|Node\.js v|.*(?:Error is not recoverable|Exiting with failure|Child returned|ld returned)"
    r"|npm (?:ERR!|error) (?:code|errno|syscall|path|A complete log)|.*[:!]\s*$|.*\b[Ww]arning:"
)
_AS_A_CHILD = re.compile(r"(?: \(child\)|\[\d\])(?=: )")
_CUT_SHORT = re.compile(r"\W*output truncated\b", re.IGNORECASE)
_PREFIX = re.compile(
    r"\A(?:E {2,}|npm (?:ERR!|error) |(?:\S*/)?-?(?:ba|z|da)?sh: (?:-c: )?(?:line \d+: |\d+: )?"
    r"|\S*python[\d.]*(?:\.exe)?: )"
)


def lines_of(output: str) -> list[str]:
    return [_FRAMING.sub("", line[:_LONGEST_LINE]).rstrip() for line in output.splitlines() if line.strip()]


def tells_of_failure(output: str) -> bool:
    """For output that came with no exit code. A program that fails says so last."""
    lines = lines_of(output)
    last = lines[-_LAST_LINES:]
    if last and _SUCCEEDED.match(last[-1]):
        return False
    if any(_TESTS_FAILED.search(line) or _GAVE_UP.search(line) or _DIAGNOSTIC.match(line) for line in last[-3:]):
        return True
    if any(_COMPLAINT.match(line) or _LABELLED.match(line) for line in last[-2:]) or _opens_with_error(lines):
        return True
    return any(map(_FRAME.match, lines)) and any(map(_EXCEPTION.match, last))


def complains(output: str, programs: Sequence[str]) -> bool:
    """For programs that print other people's text: only their own words count, and the shell's."""
    lines = lines_of(output)
    own = {*programs, "bash", "sh", "zsh"}
    found = (_COMPLAINT.match(line) for line in (*lines[:1], *lines[-2:]))
    is_refused = "git" in programs and bool(lines) and lines[0].startswith("fatal: ")
    return is_refused or any(match and match["program"].rpartition("/")[2] in own for match in found)


def cause_in(output: str) -> str:
    """The one line that says most about why. "" if there is no output."""
    lines = lines_of(output)
    telling = [line for line in lines if not _NOISE.match(line)]
    reported = [line for line in map(str.lstrip, telling) if _is_a_report(_AS_A_CHILD.sub("", line))]
    raised = [line for line in lines if _EXCEPTION.match(line) and not line.startswith("Error:")]
    # A pipe breaks because the program at its other end has failed.
    raised = [line for line in raised if not (reported and line.startswith("BrokenPipeError"))]
    choices = [
        raised[-1:],
        [line for line in reported if _OF_THE_SETTING.search(line)],
        [line for line in telling if line.startswith(" ! [")],
        [line for before, line in pairwise(lines) if before.endswith("What went wrong:")],
        reported,
        [line for line in telling if _OF_THE_SETTING.search(line) and not _FRAME.match(line)],
        [line for line in telling if _TESTS_FAILED.search(line)][-1:],
        [line for line in telling if not line.lower().startswith(("hint:", "usage:", " ", "try '"))][-1:],
        lines[-1:],
    ]
    if lines and _CUT_SHORT.match(lines[-1]):
        del choices[-2:]  # Its real last lines are gone.
    return _PREFIX.sub("", next((found[0] for found in choices if found), "")).strip(" =\t")


def is_of_the_setting(cause: str) -> bool:
    """Whether it is about what is installed, set or allowed here, which the next task will meet too."""
    return bool(_OF_THE_SETTING.search(cause))


def is_missing_program(cause: str) -> bool:
    return bool(_MISSING_PROGRAM.search(cause))


def is_work_in_progress(output: str, cause: str) -> bool:
    """Whether it is a failing test, a compiler's complaint or a bug: what a coding task is there to mend."""
    if has_failing_tests(output):
        return True
    is_of_the_code = _OF_THE_CODE.search(cause) or _DIAGNOSTIC.match(cause) or cause.startswith("FAILED")
    return bool(is_of_the_code) and not is_of_the_setting(cause)


def has_failing_tests(output: str) -> bool:
    return any(map(_TESTS_FAILED.search, lines_of(output)[-_LAST_LINES:]))


def _opens_with_error(lines: Sequence[str]) -> bool:
    """Some programs follow their error with advice."""
    opening = [line for line in lines[:2] if line][:1]
    return len(lines) <= 4 * _LAST_LINES and any(_is_a_report(line) and not _NOISE.match(line) for line in opening)


def _is_a_report(line: str) -> bool:
    return bool(_DIAGNOSTIC.match(line) or _LABELLED.match(line) or _COMPLAINT.match(line))
