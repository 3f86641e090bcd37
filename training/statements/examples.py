"""The training sentences, and the variations of them that each pass of training sees.

Each line of `sentences/<language>.tsv` has a label, a tab and a sentence. The labels are o (a standing order), h
(health or diet), p (a preference), c (a circumstance) and n (nothing lasting). A change or an ending has the label of
what it changes. Models wrote and labelled every line.
"""

import random
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from hindsight_core.semantic.profile.statements.classifier import LABELS, tokens
from training.statements.frames import Frames

INITIALS = [label[0] for label in LABELS]
NONE = LABELS.index("none")
# How many sentences a pass makes from each language's frames, and in what proportion of labels.
FRAMED = {"en": 5000, "zh": 1000}
FRAMED_LABELS = "oohppppcc" + "n" * 18
JOINED_SHARE, OPENED_SHARE, CARELESS_SHARE, NONSENSE_SHARE = 0.2, 0.2, 0.15, 0.04
# So many remarks gain a word from a lasting sentence, which teaches that no word decides alone.
BORROWING_SHARE = 0.4
# The commonest words carry the grammar, so they fill no frame.
GRAMMAR_WORDS = 400


class Example(NamedTuple):
    language: str
    label: int
    text: str


def read_examples() -> list[Example]:
    return [
        Example(path.stem, INITIALS.index(label), text)
        for path in sorted(Path(__file__).parent.glob("sentences/*.tsv"))
        for label, text in (line.split("\t") for line in path.read_text("utf-8").splitlines())
    ]


class Variations:
    def __init__(self, examples: list[Example], words: list[str], chance: random.Random) -> None:
        self._examples, self._chance = examples, chance
        seen = Counter(unit for example in examples for run, word in tokens(example.text) for unit in run or [word])
        grammar = {word for word, _ in seen.most_common(GRAMMAR_WORDS)}
        self._words = [word for word in words if word not in grammar]
        self._frames = {
            "en": Frames("en", [word for word in self._words if word.isascii()]),
            "zh": Frames("zh", [word for word in self._words if len(word) > 1 and min(word) >= "\u4e00"]),
        }
        self._remarks, self._lasting_words = defaultdict(list), defaultdict(list)
        for language, label, text in examples:
            if label == NONE:
                self._remarks[language].append(text)
            else:
                self._lasting_words[language] += text.strip(".").split()[1:] or [text[-2:]]

    def draw(self) -> list[tuple[int, str]]:
        """The labels and sentences of one pass."""
        chance = self._chance
        framed = [
            Example(language, INITIALS.index(initial), self._frames[language].fill(initial, chance))
            for language, count in FRAMED.items()
            for initial in chance.choices(FRAMED_LABELS, k=count)
        ]
        drawn = [(example.label, self._varied(example)) for example in self._examples + framed]
        # What the network cannot read should count as nothing lasting.
        for _ in range(int(len(drawn) * NONSENSE_SHARE)):
            drawn.append((NONE, " ".join(chance.choices(self._words, k=chance.randint(1, 20)))))
        chance.shuffle(drawn)
        return drawn

    def _varied(self, example: Example) -> str:
        """Perhaps run together with a remark that does not last, led into, or typed carelessly."""
        chance, (language, _, text) = self._chance, example
        if example.label == NONE and " " in text and chance.random() < BORROWING_SHARE:
            words = text.split()
            words.insert(chance.randrange(1, len(words) + 1), chance.choice(self._lasting_words[language]))
            text = " ".join(words)
        if chance.random() < JOINED_SHARE:
            first, second = chance.sample([text, chance.choice(self._remarks[language])], 2)
            text = f"{first.rstrip('.!?。！？')}, {second}"
        if language in self._frames and chance.random() < OPENED_SHARE:
            text = f"{self._frames[language].fill('opener', chance)} {text}"
        if chance.random() < CARELESS_SHARE:
            text = text.translate(str.maketrans("", "", "',，?？"))
        return text
