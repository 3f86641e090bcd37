"""Makes sentences from frames, so that the same subjects turn up under every label and only the wording decides.

Each line of `frames/<language>.tsv` has a name, a tab and a frame. `{a|b}` is a choice, `<name>` is any frame of that
name, and `<word>` is any word of the language. The frames named after a label make whole sentences.
"""

import random
import re
from collections import defaultdict
from pathlib import Path

_CHOICE = re.compile(r"\{([^{}]*)\}")
_SLOT = re.compile(r"<(\w+)>")


class Frames:
    def __init__(self, language: str, words: list[str]) -> None:
        self._frames = defaultdict(list, word=words)
        for line in (Path(__file__).parent / "frames" / f"{language}.tsv").read_text("utf-8").splitlines():
            name, frame = line.split("\t")
            self._frames[name].append(frame)

    def fill(self, name: str, chance: random.Random) -> str:
        text, choices = chance.choice(self._frames[name]), 1
        while choices:
            text, choices = _CHOICE.subn(lambda choice: chance.choice(choice[1].split("|")), text)
        return _SLOT.sub(lambda slot: self.fill(slot[1], chance), text)
