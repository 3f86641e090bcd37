"""`explain` names the reason, and the options that it offers do bring the memory into the prompt."""

from datetime import UTC, datetime, timedelta

import pytest

from hindsight_core import InvalidInputError, NotFoundError
from tests.support.lessons import day, recover


def check(memory, query, id, reason, words=None, **options):
    diagnosis = memory.explain(query, id, **options)
    assert (diagnosis.reason, diagnosis.is_recalled) == (reason, reason == "recalled")
    assert reason in str(diagnosis) and id in str(diagnosis)
    if words:
        assert words not in memory.recall(query, **options).to_prompt()
        assert words in memory.recall(query, **options | diagnosis.options).to_prompt()
        assert all(name in diagnosis.cure for name in diagnosis.options)
    return diagnosis


def test_one_that_is_recalled_has_its_line_and_score(memory):
    memory.remember("The loom deadline is Friday", id="due")
    diagnosis = check(memory, "loom deadline", "due", "recalled")
    assert diagnosis.score == pytest.approx(memory.recall("loom deadline").episodes[0].score)
    assert "<recalled_episodes>" in diagnosis.detail


def test_the_scope(hindsight, memory):
    hindsight.scope("alice", "sales").remember("Hers, with another agent", id="hers")
    hindsight.scope("bob", "support").remember("His own", id="his")
    assert "'sales'" in check(memory, "agent", "hers", "scope").cure
    assert not any(word in repr(check(memory, "own", "his", "scope")) for word in ("bob", "His own"))


def test_the_gate(real_memory):
    real_memory.remember("The trattoria on Pine Street closes at nine", id="late")
    assert "cosine" in check(real_memory, "quarterly tax return", "late", "gate").detail
    assert "0.90" in check(real_memory, "book dinner", "late", "gate", "trattoria", threshold=0.9).detail


def test_the_rank_and_the_budget(memory):
    memory.remember_many({"text": f"loom deadline {word}"} for word in ("red", "green", "blue", "pink", "grey", "teal"))
    memory.remember("Somebody once mentioned a loom deadline at the zebra party", id="far", at=day(0))
    assert check(memory, "loom deadline", "far", "rank", "zebra").options == {"top_k": 7}
    budget = check(memory, "loom deadline", "far", "budget", "zebra", top_k=7, max_tokens=80).options["max_tokens"]
    assert "zebra party" not in memory.recall("loom deadline", top_k=7, max_tokens=budget - 1).to_prompt()


def test_the_filter_the_type_and_the_profile(memory):
    memory.remember("The loom deadline is Friday", id="due", task_type="plan", metadata={"project": "loom"})
    check(memory, "loom deadline", "due", "filter", "Friday", where={"project": "atlas"})
    check(memory, "loom deadline", "due", "type", "Friday", task_type="refund")
    memory.remember("I am allergic to peanuts", id="allergy")
    entry = memory.profile()[-1].id
    check(memory, "book dinner", entry, "recalled")
    check(memory, "book dinner", entry, "profile", "peanuts", profile=False)
    assert check(memory, "book dinner", "allergy", "gate", "peanuts").options == {"profile": True}
    check(memory, "book dinner", "allergy", "recalled", profile=True)


def test_expired_and_replaced(memory):
    memory.remember("The lift is broken", id="lift", expires_at=datetime.now(UTC) - timedelta(hours=1))
    assert "expires_at=None" in check(memory, "lift broken", "lift", "expired").cure
    old = memory.add_fact("Ana", "works at", "Acme", valid_from=day(0))
    new = memory.add_fact("Ana", "works at", "Birch", valid_from=day(5))
    assert new.id in check(memory, "Where does Ana work?", old.id, "replaced", "Acme").detail
    ended = memory.add_fact("Bo", "rents", "a boat", valid_to=day(3))
    check(memory, "What does Bo rent?", ended.id, "expired", "boat")


def test_feedback_the_archive_and_a_lesson(memory):
    for number in range(3):
        recover(memory, day(number), id=f"run-{number}")
    check(memory, "a limerick", memory.lessons()[0].id, "gate", "429", tools=["track"])
    memory.remember("The lift is broken", id="lift")
    for _ in range(2):
        memory.feedback("lift", helpful=False)
    check(memory, "lift broken", "lift", "feedback")
    memory.explain("Refund order", "run-0")
    assert memory.consolidate(now=day(60)).archived == 3  # Explaining marked none as recalled.
    check(memory, "Refund order", "run-0", "archived")


def test_an_unknown_id_or_option_is_named(memory):
    with pytest.raises(NotFoundError, match="'nothing'"):
        memory.explain("dinner", "nothing")
    with pytest.raises(InvalidInputError, match=r"'topk'.*'top_k'"):
        memory.explain("dinner", "nothing", topk=3)
