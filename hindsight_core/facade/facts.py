"""`Memory`'s methods for facts."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import islice

from hindsight_core.facade.scoped import Scoped
from hindsight_core.model.checks import (
    check_count,
    check_flag,
    check_list,
    check_optional_name,
    check_text,
    time_or_now,
)
from hindsight_core.model.errors import InvalidInputError, NotFoundError
from hindsight_core.model.facts import ExtractionFailure, Fact, FactInput
from hindsight_core.semantic.fact_options import MAX_HOPS
from hindsight_core.semantic.facts.intake import MAX_ENTITY_CHARS, Claim, claim_of
from hindsight_core.semantic.facts.listing import fact_near, listed


class FactMemory(Scoped):
    def add_fact(
        self,
        subject: str,
        relation: str,
        object: str,
        *,
        id: str | None = None,
        valid_from: datetime | None = None,
        valid_to: datetime | None = None,
        confidence: float = 1,
        sources: Iterable[str] | None = None,
        at: datetime | None = None,
    ) -> Fact:
        """Store a fact. Saying it again adds to its dates and sources; writing an `id` again replaces that fact.

        `sources` are the ids of episodes: once all of them are forgotten, so is the fact. `at` is when it was said.
        """
        given = {"subject": subject, "relation": relation, "object": object, "id": id, "at": at}
        given_too = {"valid_from": valid_from, "valid_to": valid_to, "confidence": confidence, "sources": sources}
        return self._add([claim_of({**given, **given_too}, datetime.now(UTC))])[0]

    def add_facts(self, facts: Iterable[FactInput]) -> list[Fact]:
        """Store all of the facts or none. Each is (subject, relation, object) or a dict of `add_fact`'s arguments."""
        items = check_list("facts", facts, "(subject, relation, object) tuples or dicts")
        now, claims = datetime.now(UTC), []
        for position, item in enumerate(items):
            try:
                # A later value in the list closes an earlier one.
                claims.append(claim_of(item, now + timedelta(microseconds=position)))
            except InvalidInputError as error:
                raise InvalidInputError(f"facts[{position}]: {error}") from None
        return self._add(claims)

    def get_fact(self, id: str) -> Fact:
        """One fact of this scope, whether or not it still holds."""
        for stored in self._engine.facts.graph.table.get(self._scope, [check_text("id", id)]):
            return fact_near(stored, datetime.now(UTC))
        raise NotFoundError(f"There is no fact {id[:200]!r} in this scope. Check the id, the user and the agent.")

    def facts(
        self,
        *,
        about: str | None = None,
        hops: int = 1,
        relation: str | None = None,
        as_of: datetime | None = None,
        history: bool = False,
        limit: int | None = None,
    ) -> list[Fact]:
        """This scope's facts that hold now, or `as_of` a time, newest first. `history` lists those of all times.

        `about` keeps those within `hops` of an entity, nearest first.
        """
        if check_flag("history", history) and as_of is not None:
            raise InvalidInputError("history lists the facts of all times, and as_of those of one. Pass only one.")
        found = listed(
            self._engine.facts.graph,
            self._scope,
            None if about is None else check_text("about", about, MAX_ENTITY_CHARS),
            check_count("hops", hops, 1, MAX_HOPS),
            check_optional_name("relation", relation),
            None if history else time_or_now("as_of", as_of),
        )
        return list(islice(found, None if limit is None else check_count("limit", limit, 1, sys.maxsize)))

    def add_alias(self, alias: str, entity: str) -> None:
        """Make two names one entity, in queries and in this scope's facts, old and new."""
        self._engine.facts.graph.add_alias(self._scope, alias, entity)

    def remove_alias(self, alias: str) -> None:
        """Erase an alias. The facts that were written with it are an entity of their own again."""
        if not self._engine.facts.graph.remove_alias(self._scope, check_text("alias", alias, MAX_ENTITY_CHARS)):
            raise NotFoundError(f"There is no alias {alias[:200]!r} in this scope. See aliases() for those there are.")
        self._engine.finish_erasure()

    def aliases(self) -> dict[str, str]:
        """This scope's aliases, each with its entity."""
        return self._engine.facts.graph.aliases(self._scope)

    def extraction_failures(self) -> list[ExtractionFailure]:
        """The episodes on which the extractor failed, or gave a malformed answer."""
        return self._engine.facts.extraction.queue.failures(self._scope)

    def retry_extraction(self) -> list[ExtractionFailure]:
        """Extract from those episodes again now, and return the failures that are left."""
        self._engine.background.wait()
        self._engine.facts.extraction.retry(self._scope)
        return self.extraction_failures()

    def _add(self, claims: list[Claim]) -> list[Fact]:
        stored = self._engine.facts.graph.add(self._scope, claims)
        return [
            fact_near(item, claim.statements[0].valid_from or claim.statements[0].at)
            for item, claim in zip(stored, claims, strict=True)
        ]
