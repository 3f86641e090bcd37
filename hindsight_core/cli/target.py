"""The options that say which store, and whose memory in it, a command works on."""

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from hindsight_core.cli.options import Command, variable, with_options
from hindsight_core.cli.output import warn, whose
from hindsight_core.engine import Engine
from hindsight_core.kind import MemoryFilter
from hindsight_core.memory import Memory
from hindsight_core.model.checks import check_name, check_optional_name
from hindsight_core.model.errors import NotFoundError, StoreError
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.settings import arguments_from_env

_MOST_SCOPES = 10
_FILE = click.Path(dir_okay=False, path_type=Path)
_STORE_OPTIONS = [
    click.option("--db", metavar="PATH|URL", help="A SQLite file or a postgresql:// URL. Default: from the settings."),
    click.option("--config", type=_FILE, help="A TOML file of settings."),
    click.option("--env-file", type=_FILE, is_eager=True, help="A file of variables. Default: .env, if it is there."),
]
_SCOPE_OPTIONS = [
    click.option("--user", metavar="ID", help="Whose memory."),
    click.option("--agent", metavar="ID", help="With which agent."),
    click.option(
        "--shared", type=click.Choice(["agents", "everyone"]), help="What all of the user's agents share, or everyone."
    ),
]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Erase without asking.")


@dataclass(frozen=True, slots=True)
class Target:
    db: str | None = field(default=None, repr=False)
    config: Path | None = None
    env_file: Path | None = None
    user: str | None = None
    agent: str | None = None
    shared: str | None = None

    def __post_init__(self) -> None:
        check_optional_name("--user", self.user)
        check_optional_name("--agent", self.agent)
        if self.shared and (self.agent or (self.user and self.shared == "everyone")):
            raise click.UsageError(f"Leave out {'--agent' if self.agent else '--user'} with --shared {self.shared}.")

    @property
    def scope(self) -> Scope:
        user = EVERY if self.shared == "everyone" else self.user or self._default("HINDSIGHT_USER")
        return Scope(user, EVERY if self.shared else self.agent or self._default("HINDSIGHT_AGENT"))

    @property
    def named(self) -> tuple[str | None, str | None]:
        """The user and the agent that the command line itself names."""
        return self.scope if self.shared else (self.user, self.agent)

    def open(self, *, create: bool = False) -> closing[Engine]:
        arguments = arguments_from_env(self.env_file, self.config, {"location": self.db})
        if not create and (path := missing_file(arguments["location"])):
            raise StoreError(f"There is no store at {path}. Check --db, or make one with `hindsight-memory import`.")
        return closing(Engine(**arguments))

    @contextmanager
    def memory(self, *, is_sweeping: bool = False) -> Iterator[Memory]:
        """With no agent named, that of the user's only one. A sweeping erasure never guesses, and refuses instead."""
        with self.open() as engine:
            scope = self.scope
            if not engine.journal.table.newest(scope, MemoryFilter(), 1) and scope not in (stored := engine.scopes()):
                scope = self._instead_of(scope, stored, is_sweeping)
            yield Memory(engine, scope)

    def warn_if_new(self, engine: Engine) -> None:
        """What is written for the default agent would not reach the agents that the user has."""
        scope = self.scope
        if self.user and scope.agent_id == "default" and not self.agent:
            agents = [each for each in engine.scopes(scope.user_id) if each.agent_id != EVERY]
            if agents and scope not in agents:
                listed = "; ".join(map(_flags, agents[:_MOST_SCOPES]))
                warn(f"Records that name no agent go to the agent 'default'. This user's memory is under: {listed}.")

    @staticmethod
    def whose(memory: Memory) -> str:
        return whose(Scope(memory.user_id, memory.agent_id))

    def _instead_of(self, empty: Scope, stored: list[Scope], is_sweeping: bool) -> Scope:
        users = [scope for scope in stored if scope.user_id == empty.user_id]
        agents = [scope for scope in users if scope.agent_id != EVERY]
        is_open = not (self.agent or self.shared or variable("HINDSIGHT_AGENT", self.env_file))
        if len(agents) == 1 and is_open and not is_sweeping:
            warn(f"Using {whose(agents[0])}, their only one.")
            return agents[0]
        if others := users or stored:
            listed = "; ".join(map(_flags, others[:_MOST_SCOPES])) + "; …" * (len(others) > _MOST_SCOPES)
            problem = f"Nothing is stored for {whose(empty)}. There is memory under: {listed}."
            if is_sweeping and (users or not self.user):
                raise NotFoundError(f"{problem} Name one, or for all users by age, use `prune --older-than`.")
            warn(problem)
        return empty

    def _default(self, name: str) -> str:
        return check_name(name, variable(name, self.env_file) or "default")


def _flags(scope: Scope) -> str:
    user = "" if scope.user_id == EVERY else f"--user {shlex.quote(scope.user_id)} "
    shared = "--shared agents" if user else "--shared everyone"
    return user + (shared if scope.agent_id == EVERY else f"--agent {shlex.quote(scope.agent_id)}")


def missing_file(location: object) -> Path | None:
    """A mistyped path must not become a new, empty store."""
    path = Path(str(location)).expanduser().absolute()
    return None if "://" in str(location) or path.exists() else path


def in_store(command: Command) -> Command:
    """Gives the command a `Target` as its first argument."""
    return _with_target(command, _STORE_OPTIONS)


def in_scope(command: Command) -> Command:
    return _with_target(command, _SCOPE_OPTIONS + _STORE_OPTIONS)


def _with_target(command: Command, options: list[Any]) -> Command:
    @wraps(command)
    def run(**given: Any) -> None:
        command(Target(**{f.name: given.pop(f.name) for f in fields(Target) if f.name in given}), **given)

    return with_options(run, options)
