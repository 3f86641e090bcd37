"""Where a query touches the graph: the entities that it names, and the facts that it is about without naming them."""

from collections.abc import Collection, Mapping

from hindsight_core.model.graph import Reach
from hindsight_core.recall.facts.paths import Path, appeal, trust
from hindsight_core.recall.facts.region import Link, Region
from hindsight_core.text.terms import terms_of

# The user's own facts need to match less well, since a request is about its user even where it does not say so.
CLOSE_FOR_USER = 0.55
_COVERAGE = 0.5
_MOST_FACTS = 8
_BESIDE_NAMES = 0.02


def starts_of(region: Region, named: Mapping[str, str], user: Collection[str], speaks_of_self: bool) -> list[Path]:
    """`named` has each entity's key with the words that named it; `user` has the keys of the scope's user."""
    name_terms = {key: frozenset(terms_of(words) + terms_of(words.replace(" ", ""))) for key, words in named.items()}
    starts = [Path(1, (), (key,), terms) for key, terms in name_terms.items()]
    rest = set(region.terms).difference(*name_terms.values())
    own = [
        link
        for key in user
        if key not in named
        for side in ("subject", "object")
        for link in region.at(Reach(side, key))
    ]
    relevant = {
        link: 1.0 if speaks_of_self or not named else 0.3 for link in own if _concerns_user(link, speaks_of_self)
    }
    for link in region.links:
        is_about = (link.closeness or 0) >= 1 or len(link.terms) >= _COVERAGE * len(region.terms) > 0
        if link not in relevant and (is_about or (link.closeness is None and link.terms)):
            if not named:
                relevant[link] = 1.0
            elif link.terms & rest or not link.terms:
                relevant[link] = _BESIDE_NAMES
    draws = {link: weight * appeal(link, frozenset()) for link, weight in relevant.items()}
    best = max((draws[link] / weight for link, weight in relevant.items()), default=1)
    for link in sorted(draws, key=lambda link: -draws[link])[: None if not named else _MOST_FACTS]:
        ends = (link.edge.subject_key, link.edge.object_key)
        starts.append(
            Path(trust(link) * draws[link] / best, (link,), ends[::-1] if ends[1] in user else ends, link.terms)
        )
    return starts


def _concerns_user(link: Link, speaks_of_self: bool) -> bool:
    if link.closeness is None:
        # With no way to judge, "I" is taken at its word.
        return speaks_of_self or bool(link.terms)
    return link.closeness >= CLOSE_FOR_USER or (speaks_of_self and bool(link.terms))
