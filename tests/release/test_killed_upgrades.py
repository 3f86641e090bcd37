"""An upgrade from format 4 is killed at each of its moments in turn, and the next opening has to finish it."""

from collections import Counter
from functools import partial

import pytest

from hindsight_core import Hindsight
from hindsight_core.semantic import relearning
from hindsight_core.semantic.profile import reading
from hindsight_core.stores.database import migrations
from tests.release.contents import contents
from tests.release.moments import COMMIT, MIGRATED, kill_at, moments_of
from tests.support.embedders import WordEmbedder


def upgrade(location):
    # It answers to the name of the fixtures' embedder, which each child would take long to load.
    with Hindsight(location, embedder=WordEmbedder(384, "Xenova/all-MiniLM-L6-v2")) as hindsight:
        hindsight.catch_up()


def held(location):
    """Every row of every table, without the two values that no two upgrades share: a time and a random token."""
    tables = contents(location)
    for row in tables["properties"]:
        row["value"] = None if row["name"] == "migrated" else row["value"]
    for row in tables.get("profiles", ()):
        del row["token"]
    return {name: Counter(map(repr, rows)) for name, rows in tables.items()}


@pytest.fixture
def kill_at_each_moment(released, back_end, monkeypatch):
    """Returns what the store held before the upgrade, and after it."""
    # So that even these small scopes are left half done.
    monkeypatch.setattr(relearning, "_BATCH", 4)
    monkeypatch.setattr(reading, "_BATCH", 4)

    def check(name):
        whole = released(name)
        old, moments, new = held(whole), moments_of(partial(upgrade, whole), back_end), held(whole)
        numbers = range(5, len(migrations("hindsight_core.stores.sqlite")) + 1)
        assert {f"{when} migration {number}" for number in numbers for when in ("before", "within")} < {*moments}
        assert moments.count(COMMIT) > 10
        assert not (new["outdated"] or new["unlabelled"])
        for number, moment in enumerate(moments):
            location = released(name)
            kill_at(number, partial(upgrade, location), back_end)
            if number <= moments.index(MIGRATED):
                assert held(location) == old, f"Killed {moment}, it is no longer the store that it was"
            upgrade(location)
            assert held(location) == new, f"Killed {moment} (moment {number}), it ends otherwise"
        return old, new

    return check


def test_it_ends_as_if_it_had_never_been_killed(kill_at_each_moment):
    _, new = kill_at_each_moment("format-4")
    assert new["labels"] and new["profile_statements"]


@pytest.mark.sqlite_only
def test_so_does_one_that_derives_lessons_again(kill_at_each_moment):
    old, new = kill_at_each_moment("format-4-tools")
    assert new["lessons"] != old["lessons"]
