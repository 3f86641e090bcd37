"""Every back end's `SearchIndex` against a plain reading of `Probe`'s definition, so that all give the same answers."""

import numpy as np
import pytest

from hindsight_core import Hindsight
from hindsight_core.model.errors import EmbedderMismatchError
from hindsight_core.model.scope import Scope
from hindsight_core.model.search import NEIGHBOUR_REACH, Entry, Probe, Traits, idf, saturation
from tests.support.embedders import WordEmbedder

ALICE = Scope("alice", "support")
BLANK = Traits(*[0] * len(Traits._fields))


def unit(*values):
    vector = np.array(values, np.float32)
    return vector / np.linalg.norm(vector)


def terms(*values):
    return np.array(values, np.uint32)


def entry(id, vector=None, words=(1,), **traits):
    return Entry(id, vector, terms(*words), BLANK._replace(length=len(words), **traits))


def put(store, entries, scope=ALICE):
    with store.database.transaction(scope):
        store.index.put(scope, entries)


def remove(store, ids, scope=ALICE):
    with store.database.transaction(scope):
        store.index.remove(scope, ids)


def search(store, vector=None, words=(), pool=10, **filters):
    [found] = store.index.search([ALICE], Probe(vector, terms(*words), pool, **filters))
    return found


def test_a_probe_may_list_the_only_entries_to_consider(store):
    put(store, [entry(f"e{n}", unit(1, n / 100), at=n, place=2**30 + n) for n in range(100)])
    remove(store, ["e97", "e98"])
    put(store, [entry("e98", unit(0, 1))])
    among = {ALICE: ["e90", "e97", "e98", "e99", "unknown"], Scope("bob", "support"): ["e1"]}
    assert list(search(store, unit(1, 0), [1], 4, among=among, periods=((0, 50),)).ids) == ["e90", "e99", "e98"]
    assert list(search(store, unit(1, 0), [1], among={}).ids) == []


def random_entries(random, count, dimension=8):
    return [
        entry(
            f"e{n}",
            None if n % 50 == 7 else unit(*random.standard_normal(dimension)),
            2**32 - random.zipf(1.4, random.integers(1, 12)).clip(max=200),
            at=n,
            about_from=(n % 9 == 0) * (count - n),
            about_to=(n % 9 == 0) * (count - n + 5),
            place=(n % 4 != 0) * ((1 + n // 40 << 24) + n % 40),
            task_type=int(random.integers(3)) * 2**61,
            likeness=int(random.integers(20)),
        )
        for n in range(count)
    ]


def expected_ids(entries, probe):
    counts = np.array([[np.count_nonzero(e.terms == term) for term in probe.terms] for e in entries])
    lengths = np.array([e.traits.length for e in entries])
    bm25 = saturation(counts, lengths[:, None], lengths.mean()) @ idf((counts > 0).sum(axis=0), len(entries))
    rankings = [{n: score for n, score in enumerate(bm25.round(9)) if score}]
    if probe.vector is not None:
        rankings.append({n: e.vector @ probe.vector for n, e in enumerate(entries) if e.vector is not None})
    allowed = {
        n: e.traits
        for n, e in enumerate(entries)
        if (not probe.task_type or e.traits.task_type in (0, probe.task_type))
        and e.traits.likeness not in probe.skip_likenesses
    }
    timely = {
        n
        for n, t in allowed.items()
        for start, end in probe.periods
        if start <= t.at < end or (t.about_to > start and t.about_from < end)
    }
    lists = [
        [n for _, n in sorted(((score, n) for n, score in ranking.items() if n in among), reverse=True)[: probe.pool]]
        for ranking in rankings
        for among in (allowed, timely)
    ]
    seeds = {allowed[n].place for best in lists for n in best[: probe.pool // 4]} - {0}
    near = {n for n, t in allowed.items() if any(abs(t.place - seed) <= NEIGHBOUR_REACH for seed in seeds)}
    return [entries[n].id for n in sorted(near.union(*lists, sorted(timely, reverse=True)[: probe.pool // 4]))]


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"task_type": 2**61},
        {"skip_likenesses": (1, 2, 3)},
        {"periods": ((100, 160), (900, 905))},
        {"task_type": 2**62, "skip_likenesses": (4,), "periods": ((0, 12),)},
    ],
    ids="+".join,
)
def test_candidates_are_those_that_the_probe_defines(store, filters):
    random = np.random.default_rng(0)
    entries = random_entries(random, 1_200)
    put(store, entries[:700])
    put(store, random_entries(random, 60), Scope("alice", "sales"))
    put(store, entries[700:])
    remove(store, ["unknown", *(e.id for e in entries[::5])])
    put(store, [entries[10]])
    entries = [*(e for n, e in enumerate(entries) if n % 5), entries[10]]
    by_id = {e.id: e for e in entries}
    for vector in [None, *(unit(*random.standard_normal(8)) for _ in range(3))]:
        words = [5, *(2**32 - random.choice(np.arange(1, 40), 4, replace=False))]
        found = search(store, vector, words, 12, **filters)
        assert found.ids == expected_ids(entries, Probe(vector, terms(*words), 12, **filters))
        chosen = [by_id[id] for id in found.ids]
        assert found.traits.tolist() == [e.traits for e in chosen]
        assert found.term_counts.tolist() == [[e.terms.tolist().count(word) for word in words] for e in chosen]
        assert found.term_entries.tolist() == [sum(word in e.terms for e in entries) for word in words]
        assert (found.entries, found.has_pending) == (len(entries), True)
        assert found.mean_length == pytest.approx(np.mean([e.traits.length for e in entries]))
        cosines = [np.nan if vector is None or e.vector is None else e.vector @ vector for e in chosen]
        assert found.cosines.tolist() == pytest.approx(cosines, abs=1e-3, nan_ok=True)


def test_identical_near_and_orthogonal_vectors(store):
    vectors = {"orthogonal": unit(0, 1), "identical": unit(1, 0), "opposite": unit(-1, 0), "near": unit(1, 0.1)}
    put(store, [*(entry(id, vector) for id, vector in vectors.items()), entry("zero", np.zeros(2, np.float32))])
    assert search(store, unit(1, 0)).cosines.tolist() == pytest.approx([0, 1, -1, 0.995, 0], abs=1e-3)
    assert search(store, unit(1, 0), pool=2).ids == ["identical", "near"]


def test_ties_go_to_the_entry_written_last(store):
    put(store, [entry(str(n), unit(1, 2)) for n in range(30)])
    assert search(store, unit(1, 1), pool=2).ids == search(store, words=[1], pool=2).ids == ["28", "29"]


def test_a_probe_that_matches_nothing_has_no_candidates(store):
    put(store, [entry("a", unit(1, 0))])
    for found in (search(store), search(store, words=[2, 3]), search(store, unit(1, 0, 0))):
        assert (found.ids, len(found.traits), len(found.cosines), len(found.term_counts)) == ([], 0, 0, 0)


def test_similar_and_awkward_scopes_see_only_their_own(store):
    names = ["a-b", "a_b", "a-bc", "A-B", "%", "", "NULL", "a\x00", "a\ud800", '{"a",\\}', "a-b "]
    scopes = [*(Scope(name, "x") for name in names), *(Scope("x", name) for name in names)]
    for scope in scopes:
        put(store, [entry("|".join(scope), unit(1, 0))], scope)
    with store.database.transaction():
        store.index.remove_user("%")
    remove(store, ["a\x00|x"], Scope("a\x00", "x"))
    found = store.index.search(scopes, Probe(unit(1, 0), terms(1), 10))
    kept = [scope for scope in scopes if scope.user_id not in ("%", "a\x00")]
    assert [(layer.scope, layer.ids) for layer in found] == [(scope, ["|".join(scope)]) for scope in kept]


def test_pending_entries_are_the_queue(store):
    assert store.index.sample() is None
    put(store, [entry("waiting"), entry("done", unit(3, 4))])
    assert (store.index.pending(5), store.index.count_pending()) == ([(ALICE, "waiting")], 1)
    scope, id, vector = store.index.sample()
    assert (scope, id, vector.tolist()) == (ALICE, "done", pytest.approx([0.6, 0.8], abs=1e-3))
    remove(store, ["waiting"])
    assert not search(store).has_pending
    with store.database.transaction():
        store.index.reset_vectors(3)
    assert (store.index.pending(5), store.index.sample()) == ([(ALICE, "done")], None)
    assert search(store, unit(1, 0, 0), [1]).ids == ["done"]


def test_a_very_long_entry_is_found_and_removed(store):
    put(store, [entry("long", words=[7] * 300 + list(range(100, 10_000))), entry("short", words=[8])])
    assert search(store, words=[7, 9_999]).term_counts.tolist() == [[255, 1]]
    remove(store, ["long"])
    assert search(store, words=[7, 8]).term_entries.tolist() == [0, 1]


def test_another_dimension_is_refused_before_any_write_and_can_be_adopted(location):
    with Hindsight(location, embedder=WordEmbedder(768)) as first:
        first.scope().remember("我住在杭州", id="home")
    with Hindsight(location, embedder=WordEmbedder(3_072)) as second:
        with pytest.raises(EmbedderMismatchError, match=r"768 dimensions.*3072 dimensions.*reembed"):
            second.scope().remember("I like tea")
        assert second.reembed() == 1
        [hit] = second.scope().recall("杭州").episodes
        assert (hit.id, hit.explanation.cosine > 0.4) == ("home", True)
