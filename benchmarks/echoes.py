"""Forgets one memory in each case of a model-labelled set, and counts which later answers lose words with it."""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from hindsight_core import Hindsight, Memory

SETS = Path(__file__).with_name("echo_sets")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=["tuning", "held_out"])
    parser.add_argument("--mistakes", action="store_true", help="print each one")
    arguments = parser.parse_args()
    cases = list(map(json.loads, (SETS / f"{arguments.set}.jsonl").read_text("utf-8").splitlines()))
    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder, "memory.db")) as hindsight:
        for name, users in ("a user for each case", range(len(cases))), ("all cases in one user", ["all"] * len(cases)):
            memories = [hindsight.scope(f"user {user}") for user in users]
            answers = [store(memory, number, cases[number]) for number, memory in enumerate(memories)]
            counts: Counter[tuple[str, str]] = Counter()
            for number, memory in enumerate(memories):
                report = memory.forget(f"{number} user 0", dry_run=True)
                fates = {echo.id: "reported" for echo in report.left} | {echo.id: "cut" for echo in report.removed}
                among = [answers[number]] if len(set(users)) > 1 else answers
                for id, exchange in (pair for each in among for pair in each.items()):
                    sort = "echoes" if exchange["is_echo"] else "near misses"
                    sort = sort if id in answers[number] else "other cases' answers"
                    counts[sort, fate := fates.get(id, "untouched")] += 1
                    if arguments.mistakes and (sort == "echoes") != (fate == "cut"):
                        print(fate, *map(repr, (cases[number]["memory"], exchange["user"], exchange["assistant"])))
            print(name)
            for sort in sorted({sort for sort, _ in counts}):
                of_it = {fate: counts[sort, fate] for fate in ("cut", "reported", "untouched")}
                print(f"  {sum(of_it.values())} {sort}: {', '.join(f'{n} {fate}' for fate, n in of_it.items())}")


def store(memory: Memory, case_number: int, case: dict) -> dict[str, dict]:
    """Returns the exchanges by their answers' ids. Each is a conversation of its own."""
    exchanges = dict(enumerate(case["later"], 1))
    if case["as"] == "turn":
        first = {"user": case["memory"], "assistant": case["reply"], "is_echo": case["reply_is_echo"]}
        exchanges = {0: first} | exchanges
    else:
        memory.remember(case["memory"], id=f"{case_number} user 0")
    for number, exchange in exchanges.items():
        for role in "user", "assistant":
            id, session_id = f"{case_number} {role} {number}", f"{case_number} {number}"
            memory.remember(exchange[role], id=id, speaker=role, session_id=session_id)
    return {f"{case_number} assistant {number}": exchange for number, exchange in exchanges.items()}


if __name__ == "__main__":
    main()
