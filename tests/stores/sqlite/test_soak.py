import shutil
import sqlite3
from contextlib import closing

import pytest

from benchmarks.hash_embedder import HashEmbedder
from benchmarks.soak import soak
from benchmarks.soak_actions import TARGETS, Operation, act
from benchmarks.soak_audit import WRITES, audit
from hindsight_core import Hindsight

MADE = {action: Operation(action, "a-b", f"1x{number}") for number, action in enumerate(WRITES)}
LAPSED = Operation("note", "a-b", "2x0")
OPERATIONS = [
    *MADE.values(),
    LAPSED,
    Operation("turn", "a-b", "2x1"),
    Operation("expire", "a-b", "2x2", LAPSED),
    *(Operation("update", "a-b", f"3x{number}", MADE[action]) for number, action in enumerate(TARGETS["update"])),
]


def acknowledged(*operations):
    return [(state, operation) for operation in operations for state in ("tried", "done")]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("soak") / "memory.db"
    with Hindsight(path, embedder=HashEmbedder()) as hindsight:
        for operation in OPERATIONS:
            act(hindsight, operation)
    assert audit(path, acknowledged(*OPERATIONS)) == []
    return path


@pytest.fixture
def path(sound, tmp_path):
    return shutil.copy(sound, tmp_path / "memory.db")


def test_a_short_soak_loses_doubles_and_leaks_nothing(tmp_path):
    report = soak(tmp_path, kills=10, processes=3, seed=1)
    assert report.faults == []
    assert report.acknowledged.keys() > {*WRITES, *TARGETS}


def test_the_audit_notices_a_lost_write_of_each_kind(path):
    lost = [Operation(action, "a-b", f"4x{number}") for number, action in enumerate(WRITES)]
    assert f"a-b: {len(WRITES)} lost, such as 4x0" in audit(path, acknowledged(*OPERATIONS, *lost))


def test_the_audit_notices_writes_that_were_another_users(path):
    faults = audit(path, acknowledged(*(operation._replace(user="a_b") for operation in OPERATIONS)))
    assert f"a-b: {len(WRITES) + 2} never written by this user, such as 1x0" in faults


def test_the_audit_allows_a_failed_task_only_for_a_turn_that_was_not_acknowledged(path):
    turn = Operation("turn", "a-b", "4x0")
    with Hindsight(path, embedder=HashEmbedder()) as hindsight:
        hindsight.scope("a-b", "chat").task("parcel", session_id=turn.id).abandon()
    assert audit(path, [*acknowledged(*OPERATIONS), ("tried", turn), ("refused", turn)]) == []
    assert "a-b: 1 not one question and one answer, such as 4x0" in audit(path, acknowledged(*OPERATIONS, turn))


@pytest.mark.parametrize("kind", TARGETS["forget"])
def test_the_audit_notices_what_was_not_forgotten(path, kind):
    id = MADE[kind].id
    assert audit(path, acknowledged(*OPERATIONS, Operation("forget", "a-b", "4x0", MADE[kind]))) == [
        f"a-b: 1 back after being forgotten, such as {id}",
        f"seal{id}z was forgotten, and is still in the file",
    ]


@pytest.mark.parametrize("kind", TARGETS["update"])
def test_the_audit_notices_a_lost_update(path, kind):
    what = "with an earlier value" if kind == "item" else "with a wrong history"
    faults = audit(path, acknowledged(*OPERATIONS, Operation("update", "a-b", "4x0", MADE[kind])))
    assert faults == [f"a-b: 1 {what}, such as {MADE[kind].id}"]


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ("UPDATE traces SET session_id = '2x1'", "doubled"),
        ("DELETE FROM search_entries WHERE id = '1x0'", "not recalled"),
        ("UPDATE episodes SET expires_at = NULL", "without their expiry"),
        ("UPDATE episodes SET expires_at = NULL", "shown after expiring"),
        ("UPDATE episodes SET expires_at = at", "expired early"),
        ("DELETE FROM labels", "not found by their metadata"),
        ("DELETE FROM profile_statements", "missing from the profile"),
        ("UPDATE profile_statements SET text = 'I keep bees'", "in the profile, and not said"),
        ("DELETE FROM versions", "with a wrong history"),
        ("UPDATE episodes SET archived_into = 'nothing' WHERE kind = 'task'", "archived into nothing"),
        ("DELETE FROM episodes WHERE kind = 'task' AND agent_id = 'default'", "miscounted"),
        ("DELETE FROM evidence", "without their procedure"),
        ("DELETE FROM episodes WHERE role = 'assistant'", "not one question and one answer"),
        ("UPDATE traces SET additions = replace(additions, 'ownerw', 'ownerx')", "traced with another's memory"),
        ("UPDATE items SET value = replace(value, 'ownerw', 'ownerx')", "shown another's memory"),
        ("UPDATE profile_statements SET text = replace(text, 'ownerw', 'ownerx')", "shown another's memory"),
        ("DELETE FROM episodes WHERE agent_id = 'shelf'", "apart from their notes"),
    ],
)
def test_the_audit_notices_damage(path, damage, fault):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(damage)
    assert f" {fault}, such as " in "\n".join(audit(path, acknowledged(*OPERATIONS)))
