"""The records of the graph, and its options."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

from hindsight_core.model.checks import (
    check_count,
    check_flag,
    check_list,
    check_name,
    check_number,
    check_text,
    wrong_type,
)
from hindsight_core.model.display import Displayed
from hindsight_core.model.handles import Handle, may_hold_password
from hindsight_core.model.scope import Scope

Origin = Literal["stated", "user", "extracted", "agent", "lesson", "ending"]
"""Who says so: the application; an extractor, of the user's own words or of any others; an agent's tool; a lesson.

An "ending" says only that the fact stopped holding, at its `valid_to`.
"""
ORIGINS: tuple[Origin, ...] = get_args(Origin)

# The relations of the facts that lessons add.
FAILS_WITH = "can fail with"
FIXED_BY = "is fixed by"

FactInput = Sequence[str] | Mapping[str, Any]
"""(subject, relation, object), or a dict of `add_fact`'s arguments."""
FactExtractor = Callable[[str], Iterable[FactInput] | str]
"""From a text to the facts in it, or to a language model's answer that lists them as JSON."""

MAX_HOPS = 3
SINGLE_VALUED = ("lives in", "works at", "works for", "is married to", "reports to", "is named", "住在", "就职于")


@dataclass(frozen=True, slots=True, kw_only=True)
class Fact:
    """Something that held from `valid_from` until just before `valid_to`. None leaves that end open."""

    id: str
    subject: str
    relation: str
    object: str
    confidence: float = 1
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    sources: tuple[str, ...] = ()
    """The ids of the episodes that it came from."""
    at: datetime | None = field(default=None, repr=False)
    """When it was last stated."""
    score: float = 0
    follows: str | None = field(default=None, repr=False)
    """In a recall, the id of the fact before this one in its chain."""
    scope: Scope | None = field(default=None, repr=False)
    """Where it is stored: the asking scope, or a shared layer, in which an id is ""."""

    @property
    def text(self) -> str:
        return f"{self.subject} {self.relation} {self.object}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    """One time that a fact was said."""

    at: datetime
    source: str | None = None
    origin: Origin = "stated"
    confidence: float = 1
    valid_from: datetime | None = None
    valid_to: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class FactRecord:
    """All that is kept of a fact. Its confidence and the times at which it held are worked out from this."""

    id: str
    subject: str
    relation: str
    object: str
    statements: tuple[Statement, ...]
    helpful: int = 0
    harmful: int = 0

    @property
    def support(self) -> list[Statement]:
        """The statements that say that it held."""
        return [statement for statement in self.statements if statement.origin != "ending"]


@dataclass(frozen=True, slots=True, kw_only=True)
class ExtractionFailure:
    """An episode whose facts could not all be read. The episode itself is kept."""

    episode_id: str
    reason: str
    will_retry: bool
    """True if the extractor failed; False if it answered, and the answer was malformed."""


@dataclass(frozen=True, slots=True)
class Neighbourhood(Displayed):
    """The facts around an entity, nearest first. In Jupyter it is a picture."""

    entity: str
    facts: list[Fact]


@dataclass(frozen=True, slots=True, kw_only=True)
class FactOptions(Handle):
    """How the graph of facts behaves."""

    single_valued: Collection[str] = SINGLE_VALUED
    """The relations for which a new value closes the old one."""
    max_hops: int = MAX_HOPS
    extract: bool = True
    """Whether facts are extracted from new episodes, where there is an `llm` or an `extractor`."""
    extractor: FactExtractor | None = None
    """Used in place of the `llm`."""
    neo4j_url: str | None = field(default=None, repr=False)
    """Such as "bolt://localhost:7687". It may hold the user and password."""
    neo4j_user: str = "neo4j"
    neo4j_password: str | None = field(default=None, repr=False)
    neo4j_database: str | None = None
    neo4j_driver: object = field(default=None, repr=False)
    """A `neo4j.Driver` of your own, in place of the URL. Hindsight does not close it."""
    neo4j_wait_seconds: float = 10
    """How long opening waits for Neo4j, before it warns and goes on without."""

    def __post_init__(self) -> None:
        relations = check_list("single_valued", self.single_valued, "relations")
        object.__setattr__(self, "single_valued", tuple(check_name("Each of single_valued", r) for r in relations))
        check_count("max_hops", self.max_hops, 1, MAX_HOPS)
        check_flag("extract", self.extract)
        if self.extractor is not None and (not callable(self.extractor) or inspect.iscoroutinefunction(self.extractor)):
            raise wrong_type("extractor", "a plain (not async) function from a text to its facts", self.extractor)
        check_name("neo4j_user", self.neo4j_user)
        for name in ("neo4j_url", "neo4j_password", "neo4j_database"):
            if getattr(self, name) is not None:
                check_text(name, getattr(self, name))
        if self.neo4j_driver is not None and not hasattr(self.neo4j_driver, "session"):
            raise wrong_type("neo4j_driver", "a neo4j.Driver", self.neo4j_driver)
        check_number("neo4j_wait_seconds", self.neo4j_wait_seconds, 0, 3_600)

    def _may_be_pickled(self) -> bool:
        return not (self.neo4j_password or self.neo4j_driver or may_hold_password(self.neo4j_url))
