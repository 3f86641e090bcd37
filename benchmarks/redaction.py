"""How many secrets redaction misses, and how much ordinary text it changes, on the sets in `redaction_sets/`.

A line is one item: `⏎` is a line break, and `json ` starts a tool's structured arguments. `«a32»` stands for 32
generated characters (see ALPHABETS), `«pw»` for a password and `«word»` for a made-up word. A secret is missed if any
six characters of it in a row are left. A hash of each line sets two fifths aside, whose failures are never printed.

With FILES, it also reports how many of their distinct lines are changed. Choose files that hold no secrets.
"""

import argparse
import hashlib
import json
import random
import re
import string
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hindsight_core.model.plain import as_text
from hindsight_core.text.redaction import redact, redact_value

SETS = Path(__file__).with_name("redaction_sets")
ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "U": string.ascii_uppercase + "234567",
}
DRAWS = 5
_TELLING_CHARS = 6


class Item(NamedTuple):
    value: Any
    generated: list[str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--part", choices=["tuning", "held-out"], help="only this part")
    parser.add_argument("--failures", action="store_true", help="print those of the tuning part, and of FILES")
    arguments = parser.parse_args()
    for part in [arguments.part] if arguments.part else ["tuning", "held-out"]:
        for name, verb, fails in ("secrets", "missed", is_missed), ("ordinary", "changed", is_changed):
            drawn = list(items(name, part))
            failed = [item for item in drawn if fails(item)]
            print(
                f"{part}, {name}: {len(failed) / len(drawn):.1%} {verb} ({len(drawn) // DRAWS} lines × {DRAWS} draws)"
            )
            if arguments.failures and part == "tuning":
                print(*dict.fromkeys(f"  {redact_value(item.value)!r}" for item in failed), sep="\n")
    lines = {line.strip() for file in arguments.files for line in file.read_text("utf-8", "replace").splitlines()}
    if lines:
        changed = sorted(line for line in lines if redact(line) != line)
        print(f"files: {len(changed):,} of {len(lines):,} distinct lines changed ({len(changed) / len(lines):.3%})")
        if arguments.failures:
            print(*(f"  {line[:200]}" for line in changed), sep="\n")


def items(name: str, part: str) -> Iterator[Item]:
    for line in (SETS / f"{name}.txt").read_text("utf-8").splitlines():
        is_held_out = hashlib.sha256(line.encode()).digest()[0] % 5 < 2
        if not line.startswith("## ") and is_held_out == (part == "held-out"):
            yield from (_filled(line, random.Random(f"{draw} {line}")) for draw in range(DRAWS))


def is_missed(item: Item) -> bool:
    left = as_text(redact_value(item.value))
    return any(
        secret[start : start + _TELLING_CHARS] in left
        for secret in item.generated
        for start in range(max(len(secret) - _TELLING_CHARS, 0) + 1)
    )


def is_changed(item: Item) -> bool:
    return bool(redact_value(item.value) != item.value)


def _filled(line: str, chance: random.Random) -> Item:
    pieces = re.split("«(.*?)»", line.replace("⏎", "\n"))
    pieces[1::2] = generated = [_generate(sort, chance) for sort in pieces[1::2]]
    text = "".join(pieces)
    return Item(json.loads(text.removeprefix("json ")) if text.startswith("json ") else text, generated)


def _generate(sort: str, chance: random.Random) -> str:
    def word() -> str:
        return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(chance.randint(3, 5)))

    if sort == "word":
        return word()
    if sort == "uuid":
        return str(uuid.UUID(int=chance.getrandbits(128), version=4))
    if sort == "pw":
        scrambled = chance.choice(string.ascii_letters) + "".join(chance.choices(ALPHABETS["a"] + "!@#$%^*_-+", k=13))
        numbered = f"{word()}{chance.randint(1, 9999)}"
        return chance.choice([word(), numbered, f"{numbered.title()}!", f"{word()}-{word()}-{word()}", scrambled])
    first = chance.choice("123456789") if sort[0] == "d" else chance.choice(ALPHABETS[sort[0]])
    return first + "".join(chance.choices(ALPHABETS[sort[0]], k=int(sort[1:]) - 1))


if __name__ == "__main__":
    main()
