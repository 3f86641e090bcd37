"""Finds the lasting statements in a user's message, with no LLM and no embedder."""

from hindsight_core.semantic.profile.statements.finder import Sort, Statement, find_statements

__all__ = ["Sort", "Statement", "find_statements"]
