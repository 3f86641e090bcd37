"""Boils several users' rows of a lesson down to one that another user may see."""

from collections import Counter
from collections.abc import Sequence

from hindsight_core.episodic.error_signature import BLANK
from hindsight_core.episodic.occasions import MOST_OCCASIONS, occasions_among
from hindsight_core.model.scope import EVERY, Scope
from hindsight_core.semantic.lessons.anonymity import public_path, public_wording
from hindsight_core.semantic.lessons.corrections import CORRECTION
from hindsight_core.semantic.lessons.digest import Fix, is_unchecked, only_remedies, pack_terms, remedies, worded
from hindsight_core.semantic.lessons.table import LessonRow


def shared_lessons(rows: Sequence[LessonRow], min_users: int) -> list[LessonRow]:
    """Each row is one user's. Rows with the same id have the same tool and wording."""
    groups: dict[str, list[LessonRow]] = {}
    for row in sorted(rows, key=lambda row: (-row.standing, row.scope)):
        if row.digest.get("sort") != CORRECTION and not is_unchecked(row):
            groups.setdefault(row.id, []).append(row)
    return [_shared(group, min_users) for group in groups.values() if len(group) >= min_users]


def is_shared(row: LessonRow) -> bool:
    return row.scope.user_id == EVERY != row.scope.agent_id


def _shared(rows: Sequence[LessonRow], min_users: int) -> LessonRow:
    best = rows[0]
    wording = public_wording(best.digest["wording"], best.tool)
    place: dict[str, str] = {key: best.digest[key] for key in ("sort", "site") if key in best.digest}
    if subject := best.digest.get("subject"):
        # A site is shown only to someone who has named it.
        place["subject"] = subject if place["site"] else public_wording(subject, best.tool)
    return best._replace(
        scope=Scope(EVERY, best.scope.agent_id),
        failures=sum(row.failures for row in rows),
        terms=pack_terms(best.tool, wording),
        digest={
            "wording": wording,
            "error": wording,
            "fix": (_shared_way if subject else _shared_fix)(rows, min_users),
            # One outage that hits many users is still one occasion.
            "occasions": occasions_among(at for row in rows for at in row.digest["occasions"])[:MOST_OCCASIONS],
            "first_at": min(row.digest["first_at"] for row in rows),
            "types": [None],
            "tasks": len(rows),
            **place,
        },
    )


def _shared_way(rows: Sequence[LessonRow], min_users: int) -> Fix | None:
    """Part of a command is of no use with blanks in it, so it is shared whole or not at all."""
    ways = Counter(row.digest["fix"]["words"] for row in rows if row.digest["fix"])
    for words, users in ways.most_common(1):
        if users >= min_users and public_wording(plain := words.replace("→", ">"), rows[0].tool) == plain:
            return {"changes": [], "first": [], "waited": 0, "words": words}
    return None


def _shared_fix(rows: Sequence[LessonRow], min_users: int) -> Fix | None:
    """An argument's name can be a user's data too, as a key of a dict, so it also needs enough users."""
    fixes = [row.digest["fix"] for row in rows if row.digest["fix"]]
    counts = Counter(remedy for fix in fixes for remedy in remedies(fix))
    common = {remedy for remedy, count in counts.items() if count >= min_users}
    if not common:
        return None
    fix = only_remedies(max(fixes, key=lambda fix: len(remedies(fix) & common)), common)
    wording, tool = rows[0].digest["wording"], rows[0].tool
    public = {public_path(path, wording, tool): after and BLANK for path, _, after in fix["changes"]}
    changes = [[path, None, after] for path, after in public.items()]
    return worded(fix | {"changes": changes})
