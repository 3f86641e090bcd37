"""Whether a later note, turn or task changes what an earlier one says. A link removes nothing: both are shown."""

import re
from collections.abc import Set
from functools import cached_property

from hindsight_core.episodic.exchanges import is_reply, words_of
from hindsight_core.episodic.records import Episode
from hindsight_core.episodic.results import references_in
from hindsight_core.episodic.speakers import named_speaker
from hindsight_core.text.excerpts import Focus, best_sentence
from hindsight_core.text.scripts import count_unspaced
from hindsight_core.text.terms import terms_of
from hindsight_core.text.utterances import asks, before_revision, revises, subject_terms

_SAID = ("note", "turn", "task")
_FEW_TERMS = 3
# Shares of the shorter statement's terms, where the later says that something has changed, and of the longer's.
_SAME_MATTER_REVISED = 0.4
_SAME_MATTER = 0.6
_NAME = re.compile(r"\b[A-Z][a-z]+(?=['’]s\b)|(?<=[a-z] )[A-Z][a-z]+\b")


class Claim:
    """The sentence of an episode that bears most on the query."""

    def __init__(self, episode: Episode, focus: Focus) -> None:
        self.episode = episode
        self._focus = focus

    @cached_property
    def text(self) -> str:
        return best_sentence(words_of(self.episode), self._focus)

    @cached_property
    def terms(self) -> set[str]:
        return subject_terms(self.text)

    @cached_property
    def revises(self) -> bool:
        return revises(self.text)

    @property
    def may_change(self) -> bool:
        """A model's word changes nothing: it may be repeating what is out of date."""
        return self.episode.kind in _SAID and not is_reply(self.episode)

    def changes(self, earlier: "Claim") -> bool:
        """Whether this, which `may_change` others, is the later word on what `earlier` says."""
        old, new = earlier.episode, self.episode
        if new.at <= old.at or old.kind not in _SAID or not (is_reply(old) or named_speaker(old) == named_speaker(new)):
            return False
        # With no word of change, two like tasks are only two errands.
        if not self.revises and ("task" in (old.kind, new.kind) or is_reply(old)):
            return False
        shared = self.terms & earlier.terms
        if not shared:
            return False
        if self.revises:
            fewest = min(_words(self.terms), _words(earlier.terms))
            is_short_and_sought = fewest <= _FEW_TERMS and not shared.isdisjoint(self._focus)
            # "The deadline has moved" says what it is about. "We moved to Berlin" does not.
            changed = subject_terms(before_revision(self.text))
            is_same_matter = changed <= shared if changed else is_short_and_sought
            is_same_matter |= len(shared) >= max(2, min(_SAME_MATTER_REVISED * fewest, 4))
        else:
            # The same words around another value.
            is_same_matter = (
                len(shared) >= max(2, _SAME_MATTER * max(len(self.terms), len(earlier.terms)))
                and self.terms != earlier.terms
                and earlier.terms & self._focus.keys() <= self.terms
                and not asks(self.text)
            )
        return is_same_matter and not self._is_of_another(earlier, shared)

    def _is_of_another(self, earlier: "Claim", shared: set[str]) -> bool:
        """Order 1042 is not order 1041, and Bob's number is not Ann's."""
        old, new = (set(references_in(claim.text)) for claim in (earlier, self))
        if old and new and not old & new and self._focus.keys() & terms_of(" ".join(old)):
            return True
        return bool(self._leading_names(shared) and earlier._leading_names(shared))

    def _leading_names(self, shared: set[str]) -> list[str]:
        """Those that stand before the last shared word, and so say whom or what the sentence is about."""
        names = (name for name in _NAME.finditer(self.text) if not shared.intersection(terms_of(name[0])))
        return [name[0] for name in names if shared.intersection(terms_of(self.text[name.end() :]))]


def _words(terms: Set[str]) -> float:
    """Pairs of Chinese characters overlap, so two of them make a word."""
    return sum(0.5 if count_unspaced(term) else 1 for term in terms)
