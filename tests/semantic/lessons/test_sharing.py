from itertools import count, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core import Hindsight, InvalidInputError, LessonOptions, NotFoundError
from tests.support.lessons import day, fail, in_one_commit, lines_of, recover
from tests.support.runs import run

NAMES = ["a-b", "a_b", "a-bc", "%", "A-B", "a-b ", "default", "*", "a\x00", "'; --"]


def prompt_of(memory):
    return memory.recall("secret refund", tools=["refund"], top_k=50, max_tokens=20_000).to_prompt()


def write(memory, mark):
    memory.remember(f"secret refund note{mark}")
    memory.add_fact("secret", "is", f"fact{mark}")
    fail(memory, error=f"lesson{mark}", request=f"secret refund task{mark}", id="same-id-everywhere")


def sees(prompt, mark):
    return [f"{sort}{mark}" in prompt for sort in ("note", "fact", "lesson", "task")]


def test_shared_layers_reach_those_they_are_for(hindsight):
    write(hindsight.shared_by_agents("alice"), "hers")
    write(hindsight.shared_by_everyone(), "ours")
    hers, his = (prompt_of(hindsight.scope(name, "any")) for name in ("alice", "bob"))
    assert all(sees(hers, "hers") + sees(hers, "ours") + sees(his, "ours"))
    assert not any(sees(his, "hers") + sees(prompt_of(hindsight.shared_by_everyone()), "hers"))


def test_a_scope_cannot_change_what_is_shared(hindsight, memory):
    shared = hindsight.shared_by_everyone()
    note, fact = shared.remember("The office closes at six"), shared.add_fact("office", "closes at", "six")
    for id in note.id, fact.id:
        with pytest.raises(NotFoundError):
            memory.forget(id)
    with pytest.raises(InvalidInputError, match="shared_by_everyone"):
        memory.feedback(fact.id, helpful=False)
    for _ in range(2):
        memory.feedback(note.id, helpful=False)
    memory.forget_where(kind="note")
    assert memory.recall("office closes").episodes == []
    assert [hit.id for hit in hindsight.scope("bob").recall("office closes").episodes] == [note.id]


@pytest.fixture
def sharing(location, embedder):
    with Hindsight(location, embedder=embedder, lessons=LessonOptions(share_across_users=True)) as hindsight:
        yield hindsight


def meet(hindsight, name, at):
    change = {"card": "gold-card", "notes": {name: "mine"}}
    recover(hindsight.scope(name, "shop"), at, "card 4411 of ann@example.org is locked", f"Refund {name}", change)


def test_lessons_are_shared_once_enough_users_met_the_wording_and_without_values(sharing, hindsight):
    newcomer = sharing.scope("dan", "shop")
    for number, name in enumerate(["ann", "ann", "ann", "bob"]):
        meet(sharing, name, day(number))
    fail(sharing.scope("ann", "shop"), error="Ann Lee owes money")
    assert prompt_of(newcomer) == ""
    meet(sharing, "cat", day(3))
    [lesson] = newcomer.recall("x", tools=["refund"]).lessons
    assert lines_of(prompt_of(newcomer)) == [
        '- refund: "card … of … is locked" (4 occasions); worked with card=…, notes=…'
    ]
    assert lesson.is_shared
    assert not any(value in repr(lesson) for value in ("4411", "ann", "gold", "mine"))
    assert newcomer.recall("ann").lessons == []
    assert prompt_of(sharing.scope("dan", "other")) == prompt_of(hindsight.scope("dan", "shop")) == ""
    newcomer.feedback(lesson.id, helpful=True)
    sharing.forget_user("cat")
    assert prompt_of(newcomer) == ""


def test_a_users_own_lesson_gains_the_shared_fix(sharing):
    for name in "ann", "bob", "cat":
        meet(sharing, name, day(0))
    memory = sharing.scope("dan", "shop")
    fail(memory, day(0, -1), "card 9 of dan@example.org is locked")
    assert [lesson.text for lesson in memory.recall("x", tools=["refund"]).lessons] == [
        'refund: "card 9 of dan@example.org is locked" (seen once); worked with card=…, notes=…'
    ]


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("record of Maria Gonzalez is sealed", "record of … is sealed"),
        ("record of maria gonzalez is sealed", "record of … is sealed"),
        ("Record of GONZALEZ, MARIA J. is sealed", "Record of …. is sealed"),
        ("record of Мария Гонсалес is sealed", "record of … is sealed"),
        ("record of مريم حداد is sealed", "record of … is sealed"),
        ("record of Bill Price is sealed", "record of … is sealed"),
        ("Will O'Neil-Smith has no access", "… has no access"),
        ("user 'maria_gonzalez' is not allowed", "user '…' is not allowed"),
        ("cannot deliver to 12 Park Lane, Leeds", "cannot deliver to …"),
        ("mailbox maría@correo.example is full", "mailbox … is full"),
        ("张伟的档案已被封存", "…的档案已被封存"),
        ("Die Akte von Jürgen Weiß ist gesperrt", "Die Akte von … ist gesperrt"),
        ("payment method of claus not found", "payment method of … not found"),
        ("429 Too Many Requests", "429 Too Many Requests"),
        ("TimeoutError: the gateway didn't respond", "TimeoutError: the gateway didn't respond"),
        ("Missing required field 'order_id'", "Missing required field 'order_id'"),
    ],
)
def test_a_shared_lesson_keeps_an_errors_words_and_none_of_its_names(sharing, error, shown):
    for name in "ann", "bob", "cat":
        recover(sharing.scope(name, "shop"), error=error)
    assert lines_of(prompt_of(sharing.scope("dan", "shop"))) == [
        f'- refund: "{shown}" (seen once, in 3 calls); worked with delay=…'
    ]
    assert error in sharing.scope("ann", "shop").recall("x", tools=["refund"]).lessons[0].text


def test_a_name_is_in_no_shared_fix_and_finds_no_shared_lesson(sharing):
    for user, person in product(["ann", "bob", "cat"], ["Maria Gonzalez", "Wei Zhang"]):
        before = {"access": {person: "read", "level": 1}}
        after = {"access": {person: "write", "level": 2}, person: True, "cabin": person}
        calls = ("refund", before, f"Error: record of {person} is sealed"), ("refund", after, "done")
        sharing.scope(user, "shop").record_run(run("Refund", *calls))
    newcomer = sharing.scope("dan", "shop")
    [lesson] = newcomer.recall("x", tools=["refund"]).lessons
    assert (lesson.error, lesson.fix) == ("record of … is sealed", "with access.…=…, access.level=…, …=…, …")
    assert newcomer.recall("Maria Gonzalez").lessons == newcomer.recall("Wei Zhang").lessons == []


def flood(memory, at):
    """A thousand errors, each worded like no other."""
    with in_one_commit(memory):
        for first in "abcdefghij":
            calls = [("refund", {}, f"Error: zz{first}{b}{c} broke") for b, c in product("abcdefghij", repeat=2)]
            memory.record_run(run("Refund it", *calls), at=at)


def test_one_users_many_errors_do_not_push_out_what_several_earned(sharing):
    for name in "ann", "bob", "cat":
        recover(sharing.scope(name, "shop"), day(0))
    flood(sharing.scope("eve", "shop"), day(1))
    for name in "dan", "eve":
        found = sharing.scope(name, "shop").recall("Refund it", tools=["refund"], max_tokens=300)
        assert "429 Too Many Requests" in found.to_prompt()


def test_one_off_errors_do_not_hide_a_users_own_repeated_one(memory):
    for number in range(3):
        recover(memory, day(number))
    flood(memory, day(100))
    assert "429 Too Many Requests" in memory.recall("order 1042", tools=["refund"], now=day(100)).to_prompt()


def test_no_scope_recalls_anothers_private_memory(sharing):
    numbers = count()
    scopes = st.tuples(st.sampled_from(NAMES), st.sampled_from([*NAMES[:4], None]))

    def opened(user, agent):
        return sharing.shared_by_agents(user) if agent is None else sharing.scope(user, agent)

    @settings(max_examples=25)
    @given(st.lists(scopes, min_size=2, max_size=5, unique=True))
    def check(writers):
        marks = {scope: "".join(chr(97 + int(digit)) for digit in f"{next(numbers):04}") for scope in writers}
        for scope, mark in marks.items():
            write(opened(*scope), mark)
        for user, agent in [*writers, ("", None)]:
            memory = opened(user, agent) if user else sharing.shared_by_everyone()
            prompt = prompt_of(memory)
            listed = repr([memory.episodes(), memory.facts(), memory.lessons()])
            for scope, mark in marks.items():
                assert sees(prompt, mark) == [scope in ((user, agent), (user, None))] * 4
                assert sees(listed, mark) == [scope == (user, agent)] * 4
        for user in {user for user, _ in writers}:
            sharing.forget_user(user)

    check()
