"""Reads a shell line as simple commands, and says of each which program it runs and what it is for."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import dropwhile
from posixpath import basename

_MOST_COMMANDS = 40
_HEREDOC = re.compile(r"<<-?\s*(['\"]?)(\w+)\1([^\n]*)\n.*?(?:^\s*\2\s*$|\Z)", re.DOTALL | re.MULTILINE)
_HERE = "<<…"
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)|(?P<joint>&&|\|\||[;\n])|(?P<pipe>\|&?)"""
    r"""|(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\$\([^()]*+\)|\\.|&(?!&)|[^\s;|&])++""",
    re.DOTALL,
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_REDIRECTION = re.compile(r"[12&]?>>?(?:&\d)?")
_INTERPRETER = re.compile(r"(?:python|pypy|py|node|ruby|perl|php|bash|sh|zsh|tsx|ts-node|Rscript)[\d.]*\Z")
_TEST_RUNNER = re.compile(r"(?:\b|_|py|unit|run|doc|vi|c)tests?(?:\b|_)|\b(?:tox|nox|jest|mocha|rspec|phpunit)\b")
_DESTRUCTIVE = re.compile(
    r"^(?:rm|rmdir|shred|dd|mkfs\S*|truncate|kill|pkill|killall|dropdb|reboot|shutdown)\b"
    r"|^git (?:reset --hard|clean|checkout (?:-- |\.$)|restore|branch -D|stash (?:drop|clear))"
    r"| (?:uninstall|prune|destroy|purge|delete|-delete|rm|rmi|flushall|flushdb)(?: |$)"
    r"|\b(?:drop|truncate) (?:table|database)",
    re.IGNORECASE,
)
_FORCING = re.compile(
    r" (?:--force(?:-with-lease)?|--no-verify|--insecure|--break-system-packages|--no-check-certificate)(?: |$)"
    r"|^git push.* -f\b|^curl.* -k\b|^chmod (?:-R )?777|\| ?(?:sudo )?(?:ba)?sh\b"
)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WRAPPERS = _names("sudo env time nohup nice exec xvfb-run npx bunx uvx timeout do then else if ! ( {")
_SHELLS = _names("bash sh zsh")
_RUNNERS = _names("uv poetry pipenv pdm hatch bundle pnpm conda")
_WITH_SUBCOMMANDS = _names(
    "git npm yarn pnpm bun pip uv poetry conda cargo go docker docker-compose kubectl helm terraform make apt apt-get "
    "brew gh aws gcloud az dotnet mvn gradle systemctl service bundle rails composer alembic manage.py"
)
_SEARCHES = _names("grep egrep fgrep zgrep rg ag ack diff cmp test [ [[ which type command pgrep lsof")
_LOOKS = _SEARCHES | _names(
    "ls ll cat nl head tail less more find fd tree pwd wc stat file du df ps echo printf printenv whoami id uname date "
    "sed awk sort uniq cut jq xxd od whereis man readlink realpath journalctl dmesg sleep true exit set done fi for"
)
_LOOKING_SUBCOMMANDS = _names("status log logs diff show blame grep list ls ps freeze info view get describe help")
_LISTING_SUBCOMMANDS = _names("branch tag remote run")
_SETTINGS = _names("cd pushd export source . unset")
_PRINTING_SUBCOMMANDS = _names("log logs diff show blame grep view")
_EDITORS = _names("tee patch ed vi vim nano apply_patch")


@dataclass(frozen=True)
class Command:
    """One command of a line, with any pipeline that follows it. Words keep their quotes."""

    words: tuple[str, ...]
    piped: tuple[str, ...] = ()

    @cached_property
    def text(self) -> str:
        return " ".join((*self.words, *self.piped))

    @cached_property
    def run(self) -> tuple[str, ...]:
        """From the program on, past variables and wrappers such as `sudo` and `uv run`, and without redirections."""
        words = list(dropwhile(_is_preamble, self.words))
        if len(words) > 2 and words[0] in _RUNNERS and words[1] in ("run", "exec"):
            words = list(dropwhile(lambda word: word.startswith("-"), words[2:]))
        ends = (at for at, word in enumerate(words) if _REDIRECTION.match(word) or word in (_HERE, "&"))
        return tuple(words[: next(ends, None)])

    @cached_property
    def _program_at(self) -> int:
        """An interpreter's module or script is the program."""
        if not (self.run and _INTERPRETER.match(basename(self.run[0]))) or {"-c", "-e"} & set(self.run[1:3]):
            return 0
        return next((at for at, word in enumerate(self.run) if at and not word.startswith("-")), 0)

    @property
    def interpreter(self) -> str:
        return _plain_name(self.run[0]) if self.run and _INTERPRETER.match(basename(self.run[0])) else ""

    @cached_property
    def program(self) -> str:
        return _plain_name(self.run[self._program_at]) if self.run else ""

    @cached_property
    def arguments(self) -> tuple[str, ...]:
        return self.run[self._program_at + 1 :]

    @property
    def after_program(self) -> tuple[str, ...]:
        """Its arguments and redirections."""
        return self.words[self.words.index(self.run[0]) + self._program_at + 1 :] if self.run else ()

    @cached_property
    def operands(self) -> tuple[str, ...]:
        return tuple(word for word in self.arguments if not word.startswith("-"))

    @cached_property
    def name(self) -> str:
        """The program with its subcommand: "git push", "npm run build"."""
        if self.program not in _WITH_SUBCOMMANDS:
            return self.program
        verbs = [word for word in self.operands[:2] if re.fullmatch(r"[a-z][\w:-]*", word)]
        return " ".join([self.program, *verbs[: 1 + (verbs[:1] in (["run"], ["compose"]))]])

    @cached_property
    def written(self) -> tuple[str, ...]:
        """The files that it writes text to."""
        words = (*self.words, *self.piped)
        if self.program in ("sed", "perl") and any(re.match(r"-\w?i", word) for word in self.arguments):
            return self.operands[-1:]
        if "tee" in words:
            return tuple(word for word in words[words.index("tee") + 1 :] if not word.startswith("-"))[:1]
        targets = (
            word.lstrip(">") or following
            for word, following in zip(words, (*words[1:], ""), strict=True)
            if word.startswith(">") and not word.startswith(">&")
        )
        return tuple(target for target in targets if target and target != "/dev/null")

    @cached_property
    def is_inline(self) -> bool:
        """Whether it runs code that was written for the occasion."""
        return self.interpreter == self.program != "" and (len(self.run) > 1 or _HERE in self.words)

    @cached_property
    def is_edit(self) -> bool:
        is_patching = self.program in _EDITORS or self.name == "git apply"
        return is_patching or (bool(self.written) and (self.program in _LOOKS or self.program == "perl"))

    @cached_property
    def is_setting(self) -> bool:
        """Whether it only prepares the shell for the commands after it."""
        return self.program in _SETTINGS or not self.run or self.name in ("conda activate", "nvm use")

    @cached_property
    def is_look(self) -> bool:
        """Whether it only reads."""
        if self.is_edit or self.is_destructive or "-exec" in self.words or self._feeds_a_program:
            return False
        if self.prints_text or {"--help", "--version"} & set(self.arguments):
            return True
        verb = self.name.partition(" ")[2]
        is_listing = verb in _LISTING_SUBCOMMANDS and len(self.operands) == 1 and self.program in ("git", "npm")
        return is_listing or (verb in _LOOKING_SUBCOMMANDS and self.name != "go get")

    @property
    def acts(self) -> bool:
        return not (self.is_look or self.is_edit or self.is_setting)

    @property
    def _feeds_a_program(self) -> bool:
        after = self.piped[self.piped.index("xargs") + 1 :] if "xargs" in self.piped else ()
        return next((word for word in after if word[0].isalpha()), "echo") not in _LOOKS - {"sed"}

    @cached_property
    def prints_text(self) -> bool:
        """Whether what it prints is a file's, a log's or someone else's, and so may say anything."""
        if self.program == "ssh" or self.name.endswith(" exec"):
            remote = " ".join(map(unquoted, self.operands[self.name.count(" ") + 1 :]))
            return remote.partition(" ")[0] in _LOOKS
        is_of_a_service = self.program in _WITH_SUBCOMMANDS and not _PRINTING_SUBCOMMANDS.isdisjoint(self.operands[:1])
        return (
            self.program in _LOOKS
            or is_of_a_service
            or (self.program == "gh" and "view" in self.operands[:2])
            or self.name.endswith(" logs")
        )

    @property
    def is_search(self) -> bool:
        """Whether exit code 1 is only its way of saying no."""
        last = self.piped[len(self.piped) - self.piped[::-1].index("|") :] if "|" in self.piped else ()
        program = next((word for word in last if word != "xargs" and not word.startswith("-")), self.program)
        return program in _SEARCHES or self.name in ("git grep", "git diff")

    @property
    def is_test(self) -> bool:
        return not self.is_inline and bool(_TEST_RUNNER.search(self.name))

    @cached_property
    def is_destructive(self) -> bool:
        return self.program not in ("echo", "grep", "sed", "cat") and bool(_DESTRUCTIVE.search(" ".join(self.run)))

    @property
    def is_forcing(self) -> bool:
        """Whether it overrides a safeguard."""
        return bool(_FORCING.search(" ".join((*self.run, *self.piped))))


@lru_cache(maxsize=256)
def commands_in(line: str) -> tuple[Command, ...]:
    found = tuple(_split(_HEREDOC.sub(rf" {_HERE} \3", line).replace("\\\n", " ")))[:_MOST_COMMANDS]
    if len(found) == 1 and len(run := found[0].run) == 3 and run[1] in ("-c", "-lc") and basename(run[0]) in _SHELLS:
        with suppress(ValueError):
            [inner] = shlex.split(run[2])
            return commands_in(inner)
    return found


def unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


def _split(line: str) -> Iterator[Command]:
    words: list[str] = []
    piped: list[str] = []
    for token in _TOKEN.finditer(line + "\n"):
        if token["joint"]:
            if words:
                yield Command(tuple(words), tuple(piped))
            words, piped = [], []
        elif not token["comment"]:
            (piped if piped or token["pipe"] else words).append(token[0])


def _is_preamble(word: str) -> bool:
    return word in _WRAPPERS or word.startswith("-") or word.rstrip("sm").isdigit() or bool(_ASSIGNMENT.match(word))


def _plain_name(word: str) -> str:
    """`/usr/bin/python3` is `python`. `bin/test` is not `test`."""
    word = unquoted(word).lstrip("(").removeprefix("./")
    name = basename(word)
    return word if name == "test" and not word.startswith("/") else re.sub(r"\A(python|pip)[\d.]+\Z", r"\1", name)
