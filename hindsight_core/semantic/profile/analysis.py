"""What the words of a saying show, and which tentative sayings take anything back."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from hindsight_core.model.scope import Scope
from hindsight_core.semantic.profile import topics
from hindsight_core.semantic.profile.records import Saying
from hindsight_core.semantic.profile.statements import REMARK, TENTATIVE, corrects_the_last, names_in, plainly_retracts
from hindsight_core.text.scripts import main_script
from hindsight_core.text.sizes import estimate_tokens
from hindsight_core.text.terms import is_telling, terms_of

_ANALYSED_CHARS = 1_000
_LINE_FRAME_TOKENS = 4
_OWNER = re.compile(r"(?!(?:It|That|There|Here|He|She|Let|What)['’])([A-Z]\w+)['’]s ")
_LEAST_NAMED = 0.4
_JUST_BEFORE = timedelta(minutes=15)


class Analysed(NamedTuple):
    """A saying with what its words show, which is worked out once."""

    saying: Saying
    layer: Scope
    terms: frozenset[str]
    topics: int
    slots: int
    is_change: bool
    is_slip: bool
    """Whether it only corrects what was said just before."""
    names: frozenset[str]
    owner: str
    """Whom it is about, if it begins with a name, as "Ann's number is" does."""
    is_conditional: bool
    script: str
    tokens: int
    updated_at: datetime | None = None
    corrected: frozenset[str] = frozenset()
    """The terms that an update took out of it."""

    @property
    def is_remark(self) -> bool:
        return TENTATIVE < self.saying.confidence < REMARK


def analysed(saying: Saying, layer: Scope) -> Analysed:
    text = saying.text[:_ANALYSED_CHARS]
    terms, lowered = terms_of(text), text.casefold().replace("’", "'")
    is_tentative = saying.confidence == TENTATIVE
    return Analysed(
        saying,
        layer,
        frozenset(filter(is_telling, terms)),
        topics.topics_of(terms),
        topics.slots_of(lowered),
        is_tentative or topics.tells_of_change(lowered),
        is_tentative and corrects_the_last(text),
        topics.subject_of(terms_of(" ".join(names_in(text)))),
        owner[1] if (owner := _OWNER.match(text)) else "",
        saying.kind == "order" and topics.has_condition(lowered),
        main_script(text),
        estimate_tokens(saying.text) + _LINE_FRAME_TOKENS,
    )


def idle_among(said: Sequence[Analysed]) -> list[str]:
    """The ids of the tentative ones that find nothing to take back among those before them."""
    sought = {term for each in said if each.saying.confidence == TENTATIVE for term in each.terms}
    idle: list[str] = []
    rows_by_term: defaultdict[str, list[int]] = defaultdict(list)
    names: set[str] = set()
    slots, last = 0, None
    for row, each in enumerate(said if sought else ()):
        saying = each.saying
        if each.is_remark:
            continue
        if saying.confidence != TENTATIVE:
            slots, last = slots | each.slots, saying
            names |= each.names
            for term in each.terms & sought:
                rows_by_term[term].append(row)
        elif each.is_slip:
            if not (last and last.session_id == saying.session_id and saying.at - last.at < _JUST_BEFORE):
                idle.append(saying.id)
        elif not (slots & each.slots or names & each.terms or _names_one_of(rows_by_term, each)):
            idle.append(saying.id)
    return idle


def _names_one_of(rows_by_term: Mapping[str, list[int]], tentative: Analysed) -> bool:
    if any(name in rows_by_term for name in tentative.names):
        return True
    subject = topics.subject_of(tentative.terms) if plainly_retracts(tentative.saying.text) else frozenset()
    shared = Counter(row for term in subject for row in rows_by_term.get(term, ()))
    # Most pairs of Chinese characters are no words.
    return bool(shared) and (tentative.script == "cjk" or max(shared.values()) >= len(subject) * _LEAST_NAMED)
