"""Each process orders a set of words in its own way, which must not decide a tie between excerpts."""

import os
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hindsight_core import Hindsight
from tests.support.embedders import WordEmbedder
from tests.support.lessons import day
from tests.support.tools import record

WORDS = [first + second for first in ("bal", "cor", "dum", "fen", "gip", "hov") for second in ("ak", "om", "ut", "ik")]
PADDING = "Nothing of note happened here at all. " * 12


def print_prompts():
    draw = random.Random(1)
    with TemporaryDirectory() as folder, Hindsight(f"{folder}/memory.db", embedder=WordEmbedder()) as hindsight:
        for number in range(20):
            memory, words = hindsight.scope(user_id=f"results{number}"), draw.sample(WORDS, 6)
            for _ in range(8):
                memory.remember(" ".join(draw.sample(words, 2) + draw.sample(WORDS, 3)), at=day(0))
            calls = [(tool, {}, " ".join(draw.sample(words, 6))) for tool in ("north", "south")]
            record(memory, "Look up the parcel", *calls)
            print(memory.recall(f"Look up the parcel {' '.join(words)}", now=day(2)).to_prompt())

            memory, words = hindsight.scope(user_id=f"changes{number}"), draw.sample(WORDS, 20)
            memory.remember(f"The audit takes {' '.join(words)}.", at=day(0))
            details = (f"{PADDING}See {' '.join(words[at : at + 4])}. " for at in range(4, 20, 4))
            memory.remember(f"The audit of {' '.join(words[:4])} has changed. {''.join(details)}", at=day(1))
            print(memory.recall("audit", now=day(2)).to_prompt())


def test_a_store_gives_the_same_prompts_whatever_the_hash_seed():
    command = [sys.executable, "-c", f"from {__name__} import print_prompts; print_prompts()"]
    first, second = (
        subprocess.check_output(command, cwd=Path(__file__).parents[2], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    )
    assert b"returned: " in first and b"has changed" in first
    assert first == second
