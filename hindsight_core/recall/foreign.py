"""Queries in a language that the embedder does not know. To an English model any two German sentences are alike."""

import logging
from dataclasses import replace

import numpy as np

from hindsight_core.recall.query import Query
from hindsight_core.text.languages import foreign_language, small_terms
from hindsight_core.text.scripts import is_chinese, main_script

_log = logging.getLogger("hindsight")


def past_small_words(query: Query) -> Query:
    """Only English stop words are left out of the index. "Der" and "ist" say as little."""
    if not (small := small_terms(foreign_language(query.text))):
        return query
    telling = query.telling & np.array([term not in small for term in query.terms], bool)
    return replace(query, telling=telling) if telling.any() else query


def is_beyond_embedder(query: Query) -> bool:
    return not query.calibration.is_multilingual and foreign_language(query.text) is not None


def by_keyword_if_foreign(query: Query) -> Query:
    return replace(query, vector=None) if is_beyond_embedder(query) else query


class LanguageHint:
    def __init__(self) -> None:
        self._is_given = False

    def consider(self, query: Query) -> None:
        if self._is_given or query.calibration.is_multilingual:
            return
        # Chinese has a keyword search of its own, which does nearly as well.
        is_unread = main_script(query.text) not in query.calibration.scripts and not is_chinese(query.text)
        if language := "another script" if is_unread else foreign_language(query.text):
            self._is_given = True
            _log.warning(
                "A query is in %s, and the embedder is not multilingual, so it finds only memories that share a word "
                "with it. To recall by meaning, pass embedder=MultilingualEmbedder() (from hindsight_core.providers) "
                "or set EMBEDDING_MODEL=multilingual, and run `hindsight-memory reembed`.",
                language,
            )
