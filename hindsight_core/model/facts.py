"""The records of the graph."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Fact:
    id: str
    subject: str
    relation: str
    object: str
    confidence: float = 1
    score: float = 0
