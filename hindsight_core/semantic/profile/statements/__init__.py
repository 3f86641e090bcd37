"""Finds the lasting statements in a user's message, with no LLM and no embedder."""

from hindsight_core.semantic.profile.statements.conversation import (
    TENTATIVE,
    corrects_the_last,
    names_in,
    plainly_retracts,
    statements_in,
)
from hindsight_core.semantic.profile.statements.finder import REMARK, Sort, Statement, find_statements

__all__ = [
    "REMARK",
    "TENTATIVE",
    "Sort",
    "Statement",
    "corrects_the_last",
    "find_statements",
    "names_in",
    "plainly_retracts",
    "statements_in",
]
