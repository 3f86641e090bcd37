import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from hindsight_core import Hindsight, HindsightError, StoreError
from hindsight_core.stores.sqlite import schema


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def newer_file(path):
    Hindsight(path).close()
    sql(path, "PRAGMA user_version = 999")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("a shopping list\n" * 20), "not a Hindsight database"),
        (lambda path: path.write_text("x"), "not a Hindsight database"),
        (lambda path: sql(path, "CREATE TABLE orders (id)"), "not a Hindsight database"),
        (newer_file, "version 999.*Upgrade"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path, make, cause):
    path = tmp_path / "file.db"
    make(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=cause):
        Hindsight(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("location", ["", ":memory:", "mysql://app:swordfish@db/x", 7, "."])
def test_a_bad_location_is_refused(location):
    with pytest.raises(HindsightError, match="path") as error:
        Hindsight(location)
    assert "swordfish" not in str(error.value)


def test_an_old_sqlite_is_refused_on_opening(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(StoreError, match=r"SQLite 3\.34\.1.*needs 3\.35.*Upgrade"):
        Hindsight(tmp_path / "memory.db")
    assert list(tmp_path.iterdir()) == []


def test_a_read_only_folder_is_named():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # Root may write anywhere.
        try:
            with pytest.raises(StoreError, match="read-only"):
                Hindsight(Path(folder) / "memory.db")
        finally:
            os.seteuid(user)


def test_an_older_file_is_migrated_whole_or_not_at_all(tmp_path, embedder, monkeypatch):
    path = tmp_path / "memory.db"
    with Hindsight(path, embedder=embedder) as hindsight:
        hindsight.scope().remember("a note", id="note")
    scripts = schema.migrations("hindsight_core.stores.sqlite")

    monkeypatch.setattr(schema, "migrations", lambda _: [*scripts, "CREATE TABLE later (id);\nNONSENSE;\n"])
    with pytest.raises(StoreError):
        Hindsight(path)
    monkeypatch.setattr(schema, "migrations", lambda _: [*scripts, "CREATE TABLE later (id);\n"])
    with Hindsight(path, embedder=embedder) as hindsight:
        assert hindsight.scope().get("note").text == "a note"
    assert sql(path, "PRAGMA user_version") == [(len(scripts) + 1,)]
