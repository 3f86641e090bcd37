"""Lets an erasure, by any process, reach a turn that is under way and has stored nothing yet.

Each scope that has had a turn has a property: a random generation, which goes when the scope does and so leaves no
trace of it, and the scope's latest filtered erasures, with their labels hashed.
"""

import math
import time
import uuid
from collections.abc import Callable

from hindsight_core.kind import MemoryFilter
from hindsight_core.model.scope import Scope
from hindsight_core.stores.database import Json
from hindsight_core.stores.properties import PropertyTable
from hindsight_core.text.terms import hash_label

ErasureTest = Callable[[str | None, str | None], bool]
"""Whether a running task of this session and type would have been erased."""

_KEPT_FILTERS = 50


class Erasures(PropertyTable):
    def watch(self, scope: Scope) -> ErasureTest:
        """For a turn that begins now."""
        name, began = _name(scope), time.time()
        while (then := self.get(name)) is None:
            self._database.execute(
                "INSERT INTO properties (name, value) VALUES (?, ?) ON CONFLICT (name) DO NOTHING",
                [name, Json({"generation": uuid.uuid4().hex, "filters": []})],
            )
        known = {id for id, *_ in then["filters"]}

        def is_erased(session_id: str | None, task_type: str | None) -> bool:
            now = self.get(name)
            if now is None or now["generation"] != then["generation"]:
                return True
            return any(
                session in (0, hash_label(session_id)) and its_type in (0, hash_label(task_type))
                for id, session, its_type, since, before in now["filters"]
                if id not in known and (since or began) <= began < (before or math.inf)
            )

        return is_erased

    def note(self, scope: Scope, matching: MemoryFilter) -> None:
        """Within the transaction that erases what matches."""
        if matching.is_everything:
            self._database.execute("DELETE FROM properties WHERE name = ?", [_name(scope)])
        elif (
            matching.kind in (None, "task")
            and matching.status in (None, "running")
            and not matching.where
            and (now := self.get(_name(scope)))
        ):
            labels = hash_label(matching.session_id), hash_label(matching.task_type)
            times = (limit and limit.timestamp() for limit in (matching.since, matching.before))
            filters = [*now["filters"], [uuid.uuid4().hex, *labels, *times]][-_KEPT_FILTERS:]
            self.set(_name(scope), now | {"filters": filters})

    def note_user(self, user_id: str) -> None:
        self._database.execute("DELETE FROM properties WHERE name LIKE ?", [f"erasures {hash_label(user_id)} %"])


def _name(scope: Scope) -> str:
    return f"erasures {hash_label(scope.user_id)} {hash_label(scope.agent_id)}"
