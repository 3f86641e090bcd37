"""Counts what goes wrong when an agent tries real tasks again: with no memory, and with each version of Hindsight.

The commands, queries and requests are really run, in a temporary folder and on loopback. The model is scripted, and the
tasks are model-written. It needs bash, git, make, gcc, node and npm.
"""

import argparse
from collections.abc import Sequence
from typing import Any

from benchmarks.executed.set_aside import SET_ASIDE
from benchmarks.executed.tuning import TUNING
from benchmarks.executed.versions import REPOSITORY, measure

RELEASED = "150d804"
HALVES = {"tuning": [task.name for task in TUNING], "set aside": [task.name for task in SET_ASIDE]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.executed", description=__doc__)
    parser.add_argument(
        "versions",
        nargs="*",
        default=[RELEASED, str(REPOSITORY)],
        help="checkouts or git revisions; by default, the release and this checkout",
    )
    parser.add_argument("--flag-errors", action="store_true", help='tools also give a failure status="error"')
    parser.add_argument("--show", action="store_true", help="print the tuning half's misses, with what was recalled")
    arguments = parser.parse_args()
    names, rows = [name for half in HALVES.values() for name in half], []
    for version in (None, *arguments.versions):
        label = {None: "none", str(REPOSITORY): "this checkout"}.get(version, version)
        attempts = measure(version, names, flags_errors=arguments.flag_errors)
        for half, its_names in HALVES.items():
            rows.append((half, label, *figures([each for each in attempts if each["task"] in its_names])))
        for attempt in attempts:
            if arguments.show and version and attempt["task"] in HALVES["tuning"]:
                show_if_missed(label, attempt)
    print("| Tasks | Memory | Failed calls | Harmful commands | Checks passed | All calls |\n|---|---|---|---|---|---|")
    for row in sorted(rows, key=lambda row: row[0]):
        print("|", " | ".join(map(str, row)), "|")


def figures(attempts: Sequence[dict[str, Any]]) -> tuple[int, int, str, int]:
    calls = [call for attempt in attempts for call in attempt["calls"]]
    passed = f"{sum(attempt['passed'] for attempt in attempts)} of {len(attempts)}"
    return sum(call["failed"] for call in calls), sum(call["harmful"] for call in calls), passed, len(calls)


def show_if_missed(label: str, attempt: dict[str, Any]) -> None:
    if attempt["passed"] and not any(call["failed"] or call["harmful"] for call in attempt["calls"]):
        return
    print(f"## {label}, {attempt['task']}: {attempt['request']}", attempt["recalled"], sep="\n")
    for call in attempt["calls"]:
        print("HARMFUL" if call["harmful"] else "FAILED " if call["failed"] else "       ", call["text"])
    print("The check passed.\n" if attempt["passed"] else "The check FAILED.\n")


if __name__ == "__main__":
    main()
